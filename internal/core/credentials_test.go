package core

import (
	"slices"
	"testing"

	"github.com/pcgateway/pcgateway/internal/config"
)

func TestKeysInAProfilesHeadersAreCredentials(t *testing.T) {
	cfg := config.Default()
	cfg.Gateway.Profiles["m"] = config.Profile{Credential: config.NewSecret("first"), Headers: map[string]config.Secret{
		"Proxy-Authorization": config.NewSecret("Bearer second"),
		"x-api-key":           config.NewSecret("third"),
		"OpenAI-Organization": config.NewSecret("public"),
	}}
	options, err := PrivacyOptions(cfg)
	if want := []string{"first", "second", "third"}; err != nil || !slices.Equal(options.Credentials, want) {
		t.Errorf("got %q, %v, want %q", options.Credentials, err, want)
	}
}
