package core

import (
	"slices"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/internal/config"
	"github.com/pcgateway/pcgateway/internal/core/keys"
)

func TestPolicyGuardsEveryCredential(t *testing.T) {
	cfg := config.Default()
	cfg.Gateway.Profiles["m"] = config.Profile{Credential: config.NewSecret("first"), Headers: map[string]config.Secret{
		"Proxy-Authorization": config.NewSecret("Bearer second"),
		"x-api-key":           config.NewSecret("third"),
		"OpenAI-Organization": config.NewSecret("public"),
	}, Query: map[string]config.Secret{"key": config.NewSecret("fourth"), "api-version": config.NewSecret("2024-10-21-preview")}}
	stable, current := strings.Repeat("0a", 32), strings.Repeat("1b", 32)
	ring, err := keys.Parse("current=1 stable=" + stable + " 1=" + current)
	if err != nil {
		t.Fatal(err)
	}
	cfg.Keys = config.NewSecret("single")
	options, err := PrivacyOptions(cfg, ring, "owner")
	if want := []string{stable, current, "first", "fourth", "owner", "second", "single", "third"}; err != nil || !slices.Equal(options.Credentials, want) {
		t.Errorf("got %q, %v, want %q", options.Credentials, err, want)
	}
}
