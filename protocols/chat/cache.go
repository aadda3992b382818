package chat

import (
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
	"github.com/pcgateway/pcgateway/protocols/internal/openai"
)

// Render implements [pipeline.Protocol].
func (Protocol) Render(request *pipeline.Request, rendering *pipeline.Rendering) {
	switch rendering.Cache.Adapter {
	case pipeline.CacheOpenAI:
		openai.RenderCache(request.Root, rendering)
	case pipeline.CacheAnthropic, pipeline.CacheDashScope:
		renderBreakpoints(request, rendering)
	default:
	}
}

// renderBreakpoints marks the end of the history, and that of the leading
// instructions if the client marked nothing.
func renderBreakpoints(request *pipeline.Request, rendering *pipeline.Rendering) {
	if request.Root.Get("cache_control").IsSet() {
		return
	}
	breakpoints := pipeline.Breakpoints{Rendering: rendering}
	for tool := range request.Root.Get("tools").Elements() {
		breakpoints.Count(tool)
		breakpoints.Count(tool.Get("function"))
	}
	last, marked := -1, -1
	for n, message := range request.Messages {
		content := message.Value.Get("content")
		if breakpoints.Count(message.Value)+breakpoints.Count(content)+breakpoints.Count(message.Value.Get("tool_calls")) > 0 {
			marked = n
		}
		if pipeline.BreakpointPlace(content).Exists() {
			last = n
		}
	}
	if last <= marked {
		return
	}
	content := func(n int) canonical.Value { return request.Messages[n].Value.Get("content") }
	history := slices.IndexFunc(request.Messages, func(m pipeline.Message) bool { return m.Role != pipeline.Instruction })
	if breakpoints.None() && 0 < history && history <= last {
		breakpoints.Mark(content(history - 1))
	}
	breakpoints.Mark(content(last))
}
