package recall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/pcgateway/pcgateway/internal/test/property"
)

// journal is a Feed that keeps every change of every Scope.
type journal struct {
	mu      sync.Mutex
	changes map[string][]Entry
	writes  int64
	reads   int
	fault   error
}

func (j *journal) write(scope string, entries ...Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changes[scope] = append(j.changes[scope], entries...)
	j.writes++
}

// remember writes texts as the entries e0, e1 and so on.
func (j *journal) remember(scope string, texts ...string) {
	for _, text := range texts {
		n := strconv.Itoa(len(j.changes[scope]))
		j.write(scope, Entry{Family: Memory, ID: "e" + n, Version: "v" + n, Text: text})
	}
}

func (j *journal) Changes(_ context.Context, scope string, since Cursor) (Changes, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.reads++
	all := j.changes[scope]
	return Changes{Cursor{Memory: int64(len(all))}, all[since.Memory:]}, j.fault
}

func (j *journal) revision(context.Context) (int64, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.writes, nil
}

// newIndex returns an index whose Scope "s" remembers the texts.
func newIndex(texts ...string) (*Index, *journal) {
	j := &journal{changes: map[string][]Entry{}}
	j.remember("s", texts...)
	return New(j, j.revision), j
}

func search(tb testing.TB, x *Index, query string, limit int) []Hit {
	found, err := x.Search(context.Background(), "s", Query{Text: query}, limit)
	if err != nil {
		tb.Error(err)
	}
	return found.Hits
}

// prepare asks in the Scope "s" within 8000 bytes, unless the request says otherwise.
func prepare(tb testing.TB, x *Index, request Request) Prepared {
	if request.Scopes == nil {
		request.Scopes = []string{"s"}
	}
	if request.MaxBytes == 0 {
		request.MaxBytes = 8000
	}
	prepared, err := x.Prepare(context.Background(), request)
	if err != nil {
		tb.Error(err)
	}
	return prepared
}

func quoted(p Prepared) (ids []string) {
	for _, d := range p.Dependencies {
		ids = append(ids, d.ID)
	}
	return ids
}

func TestFeedIsAskedOnlyAfterAWrite(t *testing.T) {
	x, j := newIndex("Heron ships on Friday")
	search(t, x, "heron", 6)
	search(t, x, "heron", 6)
	if j.reads != 1 {
		t.Errorf("two searches read the feed %d times, want once", j.reads)
	}
	j.write("s", Entry{Family: Memory, ID: "e0", Retired: true})
	if hits := search(t, x, "heron", 6); len(hits) != 0 {
		t.Errorf("a retired entry was found: %v", hits)
	}
}

func TestAFailingFeedIsAnErrorAndNotEmpty(t *testing.T) {
	x, j := newIndex("Heron ships on Friday")
	j.fault = errors.New("disk")
	if _, err := x.Prepare(t.Context(), Request{Scopes: []string{"s"}, Query: "heron"}); !errors.Is(err, j.fault) {
		t.Fatalf("got %v, want the feed's error", err)
	}
	j.fault = nil
	if hits := search(t, x, "heron", 6); len(hits) != 1 {
		t.Errorf("after the fault: %d hits, want 1", len(hits))
	}
}

func TestCatchingUpRanksLikeRebuilding(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(strings.Fields("heron branch release deploy the ? 数据库 getUser")), 1, 6),
		func(words []string) string { return strings.Join(words, " ") })
	property.Check(t, func(rt *rapid.T) {
		x, j := newIndex()
		var active []Entry
		for range rapid.IntRange(1, 40).Draw(rt, "writes") {
			e := Entry{Family: Memory, ID: strconv.Itoa(rapid.IntRange(0, 9).Draw(rt, "id")), Text: text.Draw(rt, "text"), Retired: rapid.IntRange(0, 3).Draw(rt, "retire") == 0}
			j.write("s", e)
			search(t, x, "heron", 6)
			active = slices.DeleteFunc(active, func(old Entry) bool { return old.ID == e.ID })
			if !e.Retired {
				active = append(active, e)
			}
		}
		rebuilt, fresh := newIndex()
		fresh.write("s", active...)
		query := text.Draw(rt, "query")
		if diff := cmp.Diff(search(t, rebuilt, query, 10), search(t, x, query, 10), cmpopts.IgnoreUnexported(Entry{})); diff != "" {
			rt.Fatal(diff)
		}
	})
}

func TestMemoryIsBoundedOverManyScopes(t *testing.T) {
	x, j := newIndex()
	x.SetBudget(100 << 10)
	for i := range 10_000 {
		scope := strconv.Itoa(i % 5000)
		if i < 5000 {
			j.remember(scope, "Heron ships on Friday")
		}
		if got := prepare(t, x, Request{Scopes: []string{scope}, Query: "heron"}); len(got.Dependencies) != 1 {
			t.Fatalf("Scope %s quotes %v", scope, quoted(got))
		}
	}
	if x.bytes > x.budget || len(x.scopes) > x.budget/scopeOverhead {
		t.Errorf("%d Scopes hold %d bytes, over %d", len(x.scopes), x.bytes, x.budget)
	}
}

func TestRevisionsDoNotPileUp(t *testing.T) {
	var c corpus
	for i := range 1000 {
		c.put(Entry{ID: "e", Text: fmt.Sprint("build ", i)})
	}
	if len(c.documents) > 2 || len(c.terms) > 10 {
		t.Errorf("one entry keeps %d documents and %d terms", len(c.documents), len(c.terms))
	}
}

func TestAWriterFindsItsOwnWriteAmongOthers(t *testing.T) {
	x, j := newIndex()
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			for i := range 100 {
				number := strconv.Itoa(1000*(w+1) + i)
				j.write("s", Entry{Family: Memory, ID: strconv.Itoa(w), Text: number})
				if hits := search(t, x, number, 1); len(hits) != 1 || hits[0].Text != number {
					t.Errorf("searching %s found %v", number, hits)
				}
			}
		})
	}
	writers.Wait()
}

func TestLargeScopesInUseAreNotBuiltAgain(t *testing.T) {
	x, j := newIndex()
	x.SetBudget(1 << 20)
	ask := func(scope string) { prepare(t, x, Request{Scopes: []string{scope}, Query: "heron"}) }
	for _, scope := range []string{"a", "b"} {
		j.remember(scope, strings.Repeat("x", largeBytes))
	}
	j.remember("small", "heron")
	for range 3 {
		ask("a")
		ask("small")
		ask("b")
	}
	if builds := x.Usage().Builds; builds != 3 {
		t.Errorf("three Scopes were built %d times", builds)
	}
	x.scopes["a"].used = time.Now().Add(-inUseFor)
	if ask("other"); x.scopes["a"] != nil || x.scopes["b"] == nil {
		t.Errorf("only the idle one should go, and %d bytes are left", x.Usage().Bytes)
	}
}

// oneRevision is a journal whose entries past the first are all of the second revision.
type oneRevision struct{ *journal }

func (o oneRevision) Changes(ctx context.Context, scope string, since Cursor) (Changes, error) {
	changes, err := o.journal.Changes(ctx, scope, Cursor{})
	changes.Cursor.Memory = min(changes.Cursor.Memory, 2)
	if changes.Entries = changes.Entries[since.Memory:]; since == changes.Cursor {
		changes.Entries = nil
	}
	return changes, err
}

func TestAnImportTakenInBesideSearchesRanksLikeRebuilding(t *testing.T) {
	_, j := newIndex("the first walrus")
	x := New(oneRevision{j}, func(context.Context) (int64, error) { return 1, nil })
	search(t, x, "walrus", 1)
	for n := range 500 {
		j.remember("s", fmt.Sprint("walrus ", n, strings.Repeat(" tusk", n%7)))
	}
	var importer sync.WaitGroup
	importer.Go(func() { x.TakeIn(t.Context(), "s", 2) })
	seen := 1
	for range 100 {
		now := len(search(t, x, "walrus", 1000))
		if now < seen {
			t.Fatalf("found %d after %d", now, seen)
		}
		seen = now
	}
	importer.Wait()
	if diff := cmp.Diff(search(t, New(j, j.revision), "walrus tusk", 50), search(t, x, "walrus tusk", 50), cmpopts.IgnoreUnexported(Entry{})); diff != "" {
		t.Error(diff)
	}
}
