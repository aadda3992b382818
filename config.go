package pcgateway

import "github.com/pcgateway/pcgateway/internal/config"

// Config and its parts mirror the configuration file, which
// docs/configuration.md describes. Start from LoadConfig.
type (
	// Config is every setting of a server.
	Config = config.Config
	// Profile is one approved model at one provider.
	Profile = config.Profile
	// Principal is one caller.
	Principal = config.Principal
	// Agent is how one kind of client names its conversations.
	Agent = config.Agent
	// Secret is a value that no formatting, logging or encoding shows.
	Secret = config.Secret
	// Path names a file or directory.
	Path = config.Path
	// Seconds is a length of time.
	Seconds = config.Seconds
)

// LoadConfig reads a YAML file over the defaults and resolves its references.
// An empty path gives the defaults. An error names the line and the fix.
func LoadConfig(path string) (*Config, error) { return config.Load(path, config.Overrides{}) }

// NewSecret wraps a value for a Config.
func NewSecret(value string) Secret { return config.NewSecret(value) }
