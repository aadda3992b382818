package keys

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/pcgateway/pcgateway/internal/core/store"
)

// FileName is the name of the key file in the data directory.
const FileName = "keys"

// minSecretBytes is the length of the shortest single secret: 128 bits in hex.
const minSecretBytes = 32

var (
	comment   = regexp.MustCompile(`(?m)(^|\s)#.*`)
	entryName = regexp.MustCompile(`^(?i:stable|current|\d+)=`)
)

// Parse reads a ring: the entries stable=HEX, current=N and N=HEX, between any
// white space. A single secret, such as `openssl rand -hex 32` prints, stands
// for a ring of one version. No error quotes the text.
func Parse(text string) (*Ring, error) {
	entries := strings.Fields(comment.ReplaceAllString(text, ""))
	if len(entries) == 1 && !entryName.MatchString(entries[0]) {
		return fromSecret(entries[0])
	}
	r := &Ring{masters: map[uint32]*master{}}
	for i, entry := range entries {
		if err := r.add(strings.ToLower(entry)); err != nil {
			return nil, fmt.Errorf("entry %d %w", i+1, err)
		}
	}
	if r.masters[stableVersion] == nil || !r.Has(r.current) {
		return nil, errors.New("the keys are incomplete: they need stable=, current= and the version that it names")
	}
	return r, nil
}

func fromSecret(secret string) (*Ring, error) {
	if len(secret) < minSecretBytes {
		return nil, fmt.Errorf("a single secret needs %d characters or more: make one with `openssl rand -hex 32`", minSecretBytes)
	}
	stable, first := master(new(master).derive("stable "+secret)), master(new(master).derive("first "+secret))
	return &Ring{masters: map[uint32]*master{stableVersion: &stable, 1: &first}, current: 1}, nil
}

func (r *Ring) add(entry string) error {
	name, value, _ := strings.Cut(entry, "=")
	if name == "current" {
		current, err := strconv.ParseUint(value, 10, 31)
		if err != nil || r.current != 0 {
			return errors.New("must be the only current=, and name a version")
		}
		r.current = uint32(current)
		return nil
	}
	var version uint64
	if name != "stable" {
		var err error
		if version, err = strconv.ParseUint(name, 10, 31); err != nil || version == stableVersion {
			return errors.New("must begin with stable=, current= or a version such as 1=")
		}
	}
	key, err := hex.DecodeString(value)
	switch {
	case err != nil || len(key) != len(master{}):
		return errors.New("must end in 64 hexadecimal digits")
	case r.masters[uint32(version)] != nil:
		return errors.New("repeats an earlier one")
	}
	r.masters[uint32(version)] = (*master)(key)
	return nil
}

// Secrets returns each key as the key file spells it.
func (r *Ring) Secrets() []string {
	var secrets []string
	for _, m := range r.masters {
		secrets = append(secrets, hex.EncodeToString(m[:]))
	}
	return secrets
}

func (r *Ring) text() string {
	text := []byte("# pcgateway's master keys. Keep them secret, and back them up apart from the database.\n")
	text = fmt.Appendf(text, "current=%d\nstable=%x\n", r.current, r.masters[stableVersion][:])
	for _, version := range r.Versions() {
		text = fmt.Appendf(text, "%d=%x\n", version, r.masters[version][:])
	}
	return string(text)
}

// Save replaces the file at path, or the one that it links to, atomically.
func (r *Ring) Save(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return r.write(path, os.Rename)
}

// write makes a private file beside path, and gives it that name once it is
// durable, so that a crash leaves the old keys or the new.
func (r *Ring) write(path string, name func(from, to string) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(r.text())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return store.Publish(file.Name(), path, name)
}
