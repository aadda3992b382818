package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/pcgateway/pcgateway/internal/core/conversation"
	"github.com/pcgateway/pcgateway/internal/core/keys"
)

func newKeysCommand() *cobra.Command {
	var source configFlags
	var stage bool
	rotate := &cobra.Command{
		Use: "rotate", Short: "Add a key for everything new; old blocks stay readable",
		Args: cobra.NoArgs,
		RunE: source.onDatabase(refuse, func(ctx context.Context, m maintenance) error {
			if stage {
				return editKeys(ctx, m, func(ring *keys.Ring) (*keys.Ring, error) { return ring.Stage(), nil })
			}
			return editKeys(ctx, m, func(ring *keys.Ring) (*keys.Ring, error) { return ring.Rotate(), nil })
		}),
	}
	rotate.Flags().BoolVar(&stage, "stage", false, "add the key without using it yet, so that every node can get it first")
	cmd := &cobra.Command{
		Use: "keys", Short: "Rotate the master keys",
		Args: cobra.NoArgs, RunE: showHelp,
	}
	source.add(cmd)
	cmd.AddCommand(rotate, &cobra.Command{
		Use: "prune", Short: "Remove the old keys that no open conversation needs",
		Args: cobra.NoArgs, RunE: source.onDatabase(refuse, pruneKeys),
	}, &cobra.Command{
		Use: "reset", Short: "Let the database accept other keys, after its own were lost",
		Args: cobra.NoArgs, RunE: source.onDatabase(refuse, resetKeys),
	})
	return cmd
}

func pruneKeys(ctx context.Context, m maintenance) error {
	return editKeys(ctx, m, func(ring *keys.Ring) (*keys.Ring, error) {
		needed, err := conversation.KeyVersions(ctx, m.db, time.Now())
		if err != nil {
			return nil, err
		}
		return ring.Prune(ctx, m.db, needed)
	})
}

// editKeys rewrites the key file, provided that it is this database's.
func editKeys(ctx context.Context, m maintenance, edit func(*keys.Ring) (*keys.Ring, error)) error {
	path := filepath.Join(string(m.config.DataDir), keys.FileName)
	if m.config.Keys.Reveal() != "" {
		if path = m.config.Keys.File(); path == "" {
			return errors.New("keys_ref names no file to rewrite: put its value in one, " +
				"run this with keys_ref: file:PATH, and copy the result back")
		}
	}
	ring, err := keys.Source{Path: path}.Read()
	if err != nil {
		return fmt.Errorf("read the keys, which a server makes at its first start: %w", err)
	}
	if err := ring.Check(ctx, m.db); err != nil {
		return err
	}
	if ring, err = edit(ring); err != nil {
		return err
	}
	if err := ring.Save(path); err != nil {
		return err
	}
	m.say("%s holds versions %v, and %d is current. A server reads it when it starts.", path, ring.Versions(), ring.Current())
	return nil
}

func resetKeys(ctx context.Context, m maintenance) error {
	if err := m.db.Lock(); err != nil {
		return err
	}
	if err := keys.Reset(ctx, m.db); err != nil {
		return err
	}
	m.say("The database will take the keys of the next server to start. Conversations under other keys will read as closed.")
	return nil
}
