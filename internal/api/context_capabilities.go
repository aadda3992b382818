package api

// GatewayMembers are the capabilities that concern the gateway and its checks.
type GatewayMembers struct{}
