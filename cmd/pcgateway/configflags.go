package main

import (
	"github.com/spf13/cobra"

	"github.com/pcgateway/pcgateway/internal/config"
)

// configFlags are the flags of every command that reads the configuration.
type configFlags struct {
	file      string
	overrides config.Overrides
}

func (f *configFlags) add(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVarP(&f.file, "config", "c", "", "YAML configuration `file`")
	flags.StringVar(&f.overrides.DataDir, "data-dir", "",
		"`directory` of the database, the keys and the owner's token (default: data_dir, else $PCGATEWAY_DATA_DIR, else the user's data directory)")
	cobra.CheckErr(cmd.MarkPersistentFlagFilename("config", "yaml", "yml"))
	cobra.CheckErr(cmd.MarkPersistentFlagDirname("data-dir"))
}

func (f *configFlags) load() (*config.Config, error) { return config.Load(f.file, f.overrides) }
