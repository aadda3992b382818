package stages

import (
	"log/slog"
	"time"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/replay"
)

// Options are what a Gateway keeps for its lifetime.
type Options struct {
	Core corebridge.Core
	// BeforeSend and BeforeRelease are users' stages, run in order.
	BeforeSend, BeforeRelease []pipeline.Stage
	// Observe, if set, gets one event for each call, which it must not keep.
	Observe func(*pipeline.Event)
	Logger  *slog.Logger
}

// Settings are what a reload may change. A call keeps those that it began with.
type Settings struct {
	Deployment, Node string
	// Enhance is false when every call is check_only.
	Enhance  bool
	Rules    replay.Rules
	Limits   Limits
	Profiles []Profile
	// Agents are tried in order.
	Agents []Agent
}

// Limits bound one call, one conversation and the whole process.
type Limits struct {
	RequestBytes, ResponseBytes int
	// BufferedBytes bounds the bodies held at once. Admission stops at half.
	BufferedBytes int
	Inflight      int

	BlockBytes                  int
	ContextBlocks, ContextBytes int

	Heartbeat, UpstreamTimeout time.Duration
	// ClientTimeout is how long the delivery of a reply may take.
	ClientTimeout time.Duration
}

// Profile is an approved target.
type Profile struct {
	// Alias is what clients put in "model". It may end in *.
	Alias     string
	Protocols []string
	// Model, if set, replaces the client's name.
	Model    string
	Upstream pipeline.Upstream
	// Endpoint identifies the provider and account. An epoch pins it.
	Endpoint string

	Cache          pipeline.CacheAdapter
	CacheTTL       string
	CacheMinTokens int
	// ContextWindow, MaxOutput and MaxInflight are unlimited at 0.
	ContextWindow, MaxOutput, MaxInflight int

	Unchecked pipeline.Unchecked
	// Observe relays a stream live, and checks replies only to report.
	Observe bool
}
