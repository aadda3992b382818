package openai

import (
	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// RenderCache sets OpenAI's routing key and lifetime, unless the client did.
// It adds no breakpoint: the implicit one already ends at the last message.
func RenderCache(root canonical.Value, rendering *pipeline.Rendering) {
	hints := rendering.Cache
	if hints.RoutingKey != "" && !root.Get("prompt_cache_key").IsSet() {
		rendering.Set(root, "prompt_cache_key", `"`, hints.RoutingKey, `"`)
	}
	if hints.TTL == "" || root.Get("prompt_cache_retention").IsSet() || root.Get("prompt_cache_options").IsSet() {
		return
	}
	if hints.TTL == "in_memory" || hints.TTL == "24h" {
		rendering.Set(root, "prompt_cache_retention", `"`, hints.TTL, `"`)
	} else {
		rendering.Set(root, "prompt_cache_options", `{"ttl":"`, string(canonical.AppendEscaped(nil, hints.TTL)), `"}`)
	}
}
