package openai

import (
	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

// Meter collects the counters of a reply, whichever server's spelling they have.
type Meter struct {
	usage pipeline.Usage
	total pipeline.Tokens
	// These are llama.cpp's timings, where prompt leaves out cached.
	cached, prompt, predicted pipeline.Tokens
}

// ReadUsage reads a usage object.
func (m *Meter) ReadUsage(usage canonical.Value) {
	for key, v := range usage.Members() {
		switch string(key.Text()) {
		case "prompt_tokens", "input_tokens":
			m.usage.Input.Update(v)
		case "completion_tokens", "output_tokens":
			m.usage.Output.Update(v)
		case "total_tokens":
			m.total.Update(v)
		case "prompt_cache_hit_tokens":
			m.usage.CacheRead.Update(v)
		case "prompt_tokens_details", "input_tokens_details":
			m.usage.CacheRead.Update(v.Get("cached_tokens"))
			m.usage.CacheWrite.Update(v.Get("cache_write_tokens"))
			m.usage.CacheWrite.Update(v.Get("cache_creation_input_tokens"))
			m.usage.CacheWrite.Update(v.Get("created_cache_tokens"))
		case "completion_tokens_details", "output_tokens_details":
			m.usage.Reasoning.Update(v.Get("reasoning_tokens"))
		}
	}
}

// ReadTimings reads llama.cpp's timings object.
func (m *Meter) ReadTimings(timings canonical.Value) {
	m.cached.Update(timings.Get("cache_n"))
	m.prompt.Update(timings.Get("prompt_n"))
	m.predicted.Update(timings.Get("predicted_n"))
}

// Usage returns what was read.
func (m *Meter) Usage() pipeline.Usage {
	usage := m.usage
	// Gemini counts thinking in the total alone.
	if rest := m.total.Count - usage.Input.Count - usage.Output.Count; rest > 0 && usage.Input.Known && usage.Output.Known {
		usage.Output.Count += rest
		if !usage.Reasoning.Known {
			usage.Reasoning = pipeline.Tokens{Count: rest, Known: true}
		}
	}
	if !usage.CacheRead.Known {
		usage.CacheRead = m.cached
	}
	if !usage.Input.Known && m.prompt.Known && m.cached.Known {
		usage.Input = pipeline.Tokens{Count: m.prompt.Count + m.cached.Count, Known: true}
	}
	if !usage.Output.Known {
		usage.Output = m.predicted
	}
	return usage
}
