// Package agents is what the gateway knows of each supported coding agent.
package agents

import (
	"net/http"

	"github.com/pcgateway/pcgateway/stages"
)

// Known returns the built-in table, the most distinctive headers first.
func Known() []stages.Agent {
	return []stages.Agent{
		{
			Name:           "claude",
			SessionHeaders: []string{"x-claude-code-session-id"}, SubagentHeader: "x-claude-code-agent-id",
			AuxiliaryWithoutTools: true,
			SyntheticPrefixes:     []string{"<system-reminder>"},
			RefusalStatus:         http.StatusConflict, OverflowStatus: http.StatusBadRequest,
		},
		{
			Name:            "codex",
			SessionHeaders:  []string{"thread-id"},
			AuxiliaryHeader: "x-codex-turn-metadata", AuxiliaryContains: []string{`"compaction"`},
			SyntheticPrefixes: []string{"# AGENTS.md instructions", "<environment_context>", "<turn_aborted>"},
			RefusalStatus:     http.StatusBadRequest, OverflowStatus: http.StatusOK,
		},
		{
			Name:                  "opencode",
			SessionHeaders:        []string{"x-opencode-session-id", "x-session-id"},
			AuxiliaryWithoutTools: true,
			SyntheticPrefixes:     []string{"<system-reminder>"},
			RefusalStatus:         http.StatusBadRequest,
		},
		{
			Name:           "pi",
			SessionHeaders: []string{"session_id"},
			RefusalStatus:  http.StatusBadRequest,
			RetryWords:     []string{"429", "500", "502", "503", "504", "timeout", "terminated"},
		},
	}
}
