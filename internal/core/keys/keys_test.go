package keys

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pcgateway/pcgateway/internal/core/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func TestSealedBytesOpenOnlyForTheirUse(t *testing.T) {
	ring, plain, context := New(), []byte("a block"), []byte("its row")
	sealed := ring.Sealer("blocks").Seal([]byte("prefix"), plain, context)[len("prefix"):]
	rotated := ring.Rotate().Sealer("blocks")
	if got, err := rotated.Open(nil, sealed, context); err != nil || !bytes.Equal(got, plain) {
		t.Fatalf("after a rotation: %q, %v", got, err)
	}
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, ring.Sealer("blocks").Seal(nil, plain, context)) {
		t.Error("sealing must hide the text, and whether two texts are equal")
	}
	refuses := func(s *Sealer, sealed, context []byte, want ...error) {
		t.Helper()
		if _, err := s.Open(nil, sealed, context); !slices.Contains(want, err) {
			t.Errorf("error = %v, want %v", err, want)
		}
	}
	refuses(rotated, sealed, []byte("another row"), ErrForged)
	refuses(ring.Sealer("bindings"), sealed, context, ErrForged)
	refuses(New().Sealer("blocks"), sealed, context, ErrForged)
	refuses(ring.Sealer("blocks"), rotated.Seal(nil, plain, context), context, ErrNotFound)
	for i := range sealed {
		altered := bytes.Clone(sealed)
		altered[i] ^= 3
		refuses(rotated, altered, context, ErrForged, ErrNotFound)
		refuses(rotated, sealed[:i], context, ErrForged)
	}
}

func TestRotationChangesOnlyWhatIsNew(t *testing.T) {
	ring := New()
	staged := ring.Stage()
	rotated := staged.Rotate()
	derive := func(r *Ring, version uint32, purpose string) [32]byte {
		key, err := r.Derive(version, purpose)
		must(t, err)
		return key
	}
	if staged.Current() != 1 || rotated.Current() != 2 || derive(staged, 2, "a") != derive(rotated, 2, "a") {
		t.Error("a rotation must take up the staged key")
	}
	if derive(ring, 1, "a") != derive(rotated, 1, "a") || ring.Stable("a") != rotated.Stable("a") {
		t.Error("a rotation changed an old key")
	}
	distinct := map[[32]byte]bool{
		derive(rotated, 1, "a"): true, derive(rotated, 1, "b"): true, derive(rotated, 2, "a"): true,
		rotated.Stable("a"): true, rotated.Stable("b"): true,
	}
	if len(distinct) != 5 {
		t.Error("versions or purposes share a key")
	}
	for _, version := range []uint32{0, 2} {
		if _, err := ring.Derive(version, "a"); !errors.Is(err, ErrNotFound) {
			t.Errorf("version %d: %v", version, err)
		}
	}
	if got := fmt.Sprintf("%#v", rotated); got != "keys [1 2]" {
		t.Errorf("a ring prints as %s", got)
	}
}

// Stored anchors, blocks and fingerprints depend on this value, which was
// computed with Python's hmac.
func TestDerivationIsFixed(t *testing.T) {
	ring, err := Parse(strings.Repeat("x", 32))
	must(t, err)
	key, err := ring.Derive(1, "anchor")
	if got := fmt.Sprintf("%x", key[:8]); err != nil || got != "6b9eb41fc89e55af" {
		t.Error(got, err)
	}
}

func TestKeyFileAsPeopleSaveIt(t *testing.T) {
	ring := New().Rotate()
	text := ring.text()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	_, entries, _ := strings.Cut(text, "\n")
	for name, saved := range map[string]string{
		"CRLF and BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": utf16,
		"upper case": strings.ToUpper(text), "one line": strings.ReplaceAll(entries, "\n", " "),
	} {
		path := filepath.Join(t.TempDir(), FileName)
		must(t, os.WriteFile(path, []byte(saved), 0o600))
		if got, err := (Source{Path: path}).Read(); err != nil || got.text() != text {
			t.Errorf("%s: other keys, or %v", name, err)
		}
	}
}

func TestBadKeysAreRefusedWithoutQuotingThem(t *testing.T) {
	key := strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		"abab":                                  "32 characters",
		"# nothing":                             "incomplete",
		"1=" + key:                              "incomplete",
		"current=2 stable=" + key + " 1=" + key: "incomplete",
		"current=1 stable=" + key[2:]:           "entry 2 must end in 64",
		"1=" + key + " 1=" + key:                "entry 2 repeats",
		key + "\n" + key:                        "entry 1 must begin",
		"current=1 current=2":                   "entry 2 must be the only",
	} {
		_, err := Parse(text)
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "abab") {
			t.Errorf("%v quotes a key", err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(New().Rotate().text())
	f.Fuzz(func(t *testing.T, text string) {
		if ring, err := Parse(text); err == nil {
			if again, err := Parse(ring.text()); err != nil || again.text() != ring.text() {
				t.Error("the ring does not survive saving:", err)
			}
		}
	})
}

func TestMissingOrForeignKeyIsNeverReplaced(t *testing.T) {
	db, ctx := storetest.Open(t), t.Context()
	source := Source{Path: filepath.Join(t.TempDir(), "new", FileName)}
	first, err := Load(ctx, db, source)
	must(t, err)
	if info, err := os.Stat(source.Path); err != nil || info.Mode() != 0o600 {
		t.Fatalf("the key file: %v, %v", info, err)
	}
	_, err = Load(ctx, db, Source{Text: New().text()})
	wantError(t, err, "not this database's")
	_, err = Load(ctx, db, Source{Text: first.Rotate().text()})
	must(t, err)
	_, err = Load(ctx, db, source)
	wantError(t, err, "lack version 2")

	must(t, os.Remove(source.Path))
	_, err = Load(ctx, db, source)
	wantError(t, err, source.Path+" is missing")
	if _, err := os.Stat(source.Path); err == nil {
		t.Error("a new key file was made")
	}
	must(t, Reset(ctx, db))
	_, err = Load(ctx, db, source)
	must(t, err)
}

func TestPruneKeepsWhatIsNeededOrServing(t *testing.T) {
	db, ctx := storetest.Open(t), t.Context()
	ring := New()
	for range 3 {
		_, err := Load(ctx, db, Source{Text: ring.text()})
		must(t, err)
		ring = ring.Rotate()
	}
	pruned, err := ring.Prune(ctx, db, map[uint32]bool{1: true})
	must(t, err)
	if got := pruned.Versions(); !slices.Equal(got, []uint32{1, 3, 4}) {
		t.Errorf("versions = %v, want the needed, the serving and the current one", got)
	}
	must(t, pruned.Check(ctx, db))
}
