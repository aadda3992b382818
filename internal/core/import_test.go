package core

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/internal/core/artifact"
	"github.com/pcgateway/pcgateway/internal/core/recall"
)

// importNotes calls meanwhile once they are committed, before anybody has been told.
func (f *fixture) importNotes(count int, meanwhile func()) {
	request := artifact.ImportRequest{}
	request.ScopeID = f.home
	for n := range count {
		request.Entries = append(request.Entries, remark(fmt.Sprint("The walrus number ", n, " lives in the harbour.")))
	}
	onImport := f.Artifacts.OnImport
	f.Artifacts.OnImport = func(ctx context.Context, scopeID string, revision int64) {
		meanwhile()
		onImport(ctx, scopeID, revision)
	}
	_, err := f.Artifacts.Import(f.owner, request)
	f.ok(err)
}

func (f *fixture) walruses() int {
	found, err := f.Index.Search(f.owner, f.home, recall.Query{Text: "walrus"}, 1000)
	f.ok(err)
	return len(found.Hits)
}

func TestAnImportIsIndexedByItsCallerAndNotByASearch(t *testing.T) {
	f := newFixture(t)
	f.remember(f.home, "A walrus was here first.")
	f.walruses()
	var during int
	before := f.Index.Usage()
	f.importNotes(100, func() { during = f.walruses() })
	after := f.Index.Usage()
	if found := f.walruses(); during != 1 && !f.db.Shared() || found != 101 || after.Bytes <= before.Bytes || f.Index.Usage() != after {
		t.Errorf("found %d during the import and %d after it; the index went from %v to %v to %v", during, found, before, after, f.Index.Usage())
	}
}

// Otherwise a block could quote an entry, and take the write that retires it for one that it has outlived.
func TestABlockIsChosenFromAllTheWritesThatItCounts(t *testing.T) {
	f := newFixture(t)
	f.remember(f.home, "The lighthouse is red.")
	f.walruses() // which brings the index up to date, and not the count
	f.importNotes(3, func() {
		if content := f.prepare("Where does the walrus live?").Content; !strings.Contains(content, "harbour") {
			t.Errorf("the block is %q", content)
		}
	})
}
