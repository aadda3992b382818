package core

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pcgateway/pcgateway/internal/config"
	"github.com/pcgateway/pcgateway/internal/core/keys"
	"github.com/pcgateway/pcgateway/internal/core/privacy"
	"github.com/pcgateway/pcgateway/internal/textfile"
)

// credentialHeader matches the names of a profile's headers that carry a key.
var credentialHeader = regexp.MustCompile(`(?i)(?:auth|authorization|api-?key|subscription-key|token|secret)$`)

// PrivacyOptions gathers cfg's policy, which also guards the keys and the owner's token.
func PrivacyOptions(cfg *config.Config, ring *keys.Ring, ownerToken string) (privacy.Options, error) {
	key := ring.Stable("privacy")
	options := privacy.Options{
		Detectors: cfg.Privacy.Detectors, OnMatch: cfg.Privacy.OnMatch, Rules: cfg.Privacy.Rules, Allow: cfg.Privacy.Allow,
		Observe: cfg.Gateway.PrivacyMode == "observe",
		Key:     key[:], Credentials: append(ring.Secrets(), ownerToken),
	}
	for _, value := range cfg.Privacy.ForbiddenValues {
		options.ForbiddenValues = append(options.ForbiddenValues, value.Reveal())
	}
	for _, path := range cfg.Privacy.ForbiddenValuesFiles {
		text, err := textfile.Read(string(path))
		if err != nil {
			return options, fmt.Errorf("privacy.forbidden_values_files: %w", err)
		}
		for line := range strings.Lines(text) {
			if value := strings.TrimSpace(line); value != "" {
				options.ForbiddenValues = append(options.ForbiddenValues, value)
			}
		}
	}
	for _, path := range cfg.Privacy.RuleFiles {
		options.RuleFiles = append(options.RuleFiles, string(path))
	}
	if words := strings.Fields(cfg.Keys.Reveal()); len(words) == 1 { // a single secret that the keys are derived from
		options.Credentials = append(options.Credentials, words[0])
	}
	for _, principal := range cfg.Auth.Principals {
		options.Credentials = append(options.Credentials, principal.Token.Reveal())
	}
	for _, profile := range cfg.Gateway.Profiles {
		options.Credentials = append(options.Credentials, profile.Credential.Reveal())
		for name, value := range profile.Headers {
			if words := strings.Fields(value.Reveal()); len(words) > 0 && credentialHeader.MatchString(name) {
				options.Credentials = append(options.Credentials, words[len(words)-1]) // without a scheme such as Bearer
			}
		}
	}
	options.Credentials = slices.DeleteFunc(options.Credentials, func(credential string) bool { return credential == "" })
	slices.Sort(options.Credentials) // the policy's revision must not follow a map's order
	return options, nil
}
