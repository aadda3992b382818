package core

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pcgateway/pcgateway/internal/config"
	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/privacy"
	"github.com/pcgateway/pcgateway/internal/textfile"
)

// settings are what a reload replaces. A call reads them once.
type settings struct {
	gateway config.Gateway
	policy  *privacy.Policy
}

// Gateway returns the gateway's settings now in force. Do not modify them.
func (c *Core) Gateway() *config.Gateway { return &c.settings.Load().gateway }

// Reload applies cfg's principals, profiles and privacy policy to every later
// check, also of calls in flight. After an error all of the old ones stand.
func (c *Core) Reload(cfg *config.Config) error {
	token, err := ownerToken(filepath.Join(string(cfg.DataDir), TokenFile))
	if err != nil {
		return err
	}
	accounts := []access.Account{{Principal: access.Owner(c.firstScope), Token: access.DigestOf(token)}}
	for _, principal := range cfg.Auth.Principals {
		account, err := accountOf(principal)
		if err != nil {
			return fmt.Errorf("auth.principals: %s: %w", principal.ID, err)
		}
		accounts = append(accounts, account)
	}
	options, err := PrivacyOptions(cfg)
	if err != nil {
		return err
	}
	key := c.ring.Stable("privacy")
	options.Key, options.Credentials = key[:], append(options.Credentials, token)
	policy, err := privacy.Compile(options)
	if err != nil {
		return err
	}
	if err := c.Directory.Replace(accounts...); err != nil {
		return fmt.Errorf("auth.principals: %w", err)
	}
	c.settings.Store(&settings{cfg.Gateway, policy})
	return nil
}

// Forbidden returns the enforced rule, if any, that matches text.
func (c *Core) Forbidden(text string) (rule string, found bool) {
	finding, found := privacy.Refusal(c.settings.Load().policy.ScanText(text))
	return finding.Rule, found
}

func accountOf(p config.Principal) (account access.Account, err error) {
	account.Principal = access.Principal{
		ID: p.ID, ScopeID: p.ScopeID, Scopes: slices.Clone(p.Scopes), Profiles: slices.Clone(p.Profiles), MaxInflight: p.MaxInflight,
	}
	if account.Roles, err = access.ParseRoles(p.Roles...); err != nil {
		return account, err
	}
	if p.TokenSHA256 != "" {
		account.Token, err = access.ParseDigest(p.TokenSHA256)
	} else {
		account.Token = access.DigestOf(p.Token.Reveal())
	}
	return account, err
}

// credentialHeader matches the names of a profile's headers that carry a key.
var credentialHeader = regexp.MustCompile(`(?i)(?:auth|authorization|api-?key|subscription-key|token|secret)$`)

// PrivacyOptions gathers cfg's policy, but for the key and the owner's token.
func PrivacyOptions(cfg *config.Config) (privacy.Options, error) {
	options := privacy.Options{
		Detectors: cfg.Privacy.Detectors, OnMatch: cfg.Privacy.OnMatch, Rules: cfg.Privacy.Rules, Allow: cfg.Privacy.Allow,
		Observe: cfg.Gateway.PrivacyMode == "observe",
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
