package core

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unique"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/internal/core/artifact"
	"github.com/pcgateway/pcgateway/internal/core/recall"
	"github.com/pcgateway/pcgateway/internal/core/scope"
	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/replay"
)

func (f *fixture) withdrawn(request corebridge.ReviewRequest) []int {
	f.tb.Helper()
	withdrawn, err := f.Review(f.owner, request)
	f.ok(err)
	return withdrawn
}

func TestReuseAndPermissionsEndReplayAtTheNextCheck(t *testing.T) {
	const own, shared, learned = 0, 1, 2
	type sources struct {
		own, shared artifact.EntryRequest
		learned     *artifact.Ref
	}
	retire := func(f *fixture, entry artifact.EntryRequest) {
		_, err := f.Artifacts.Retire(f.owner, artifact.RetireRequest{EntryRequest: entry})
		f.ok(err)
	}
	for name, c := range map[string]struct {
		event func(*fixture, sources)
		want  []int
	}{
		"an unrelated write":    {func(f *fixture, _ sources) { f.remember(f.home, "Lunch is at noon.") }, nil},
		"an unrelated rule":     {func(f *fixture, _ sources) { f.forbid("Project Nightjar") }, nil},
		"a restart":             {func(f *fixture, _ sources) { f.restart() }, nil},
		"retired":               {func(f *fixture, s sources) { retire(f, s.own) }, []int{own}},
		"retired, then restart": {func(f *fixture, s sources) { retire(f, s.own); f.restart() }, []int{own}},
		"retired in team":       {func(f *fixture, s sources) { retire(f, s.shared) }, []int{shared}},
		"a new head":            {func(f *fixture, s sources) { f.learn("Warm the compiler cache twice.", s.learned) }, []int{learned}},
		"a newer rule":          {func(f *fixture, _ sources) { f.forbid("Tuesdays") }, []int{own}},
		"revised": {func(f *fixture, s sources) {
			_, err := f.Artifacts.Revise(f.owner, artifact.ReviseRequest{EntryRequest: s.own, Remark: remark("Releases ship on Fridays.")})
			f.ok(err)
		}, []int{own}},
		"the reference removed": {func(f *fixture, _ sources) {
			alone := scope.Replacement{Metadata: scope.Metadata{Title: "t", Summary: "s"}, ExpectedVersion: 1}
			_, err := f.Scopes.Update(f.owner, scope.UpdateRequest{In: scope.In{ScopeID: f.home}, Replacement: alone})
			f.ok(err)
		}, []int{shared}},
		"access to team lost": {func(f *fixture, _ sources) {
			f.cfg.Auth.Principals[0].Scopes = nil
			f.reload()
		}, []int{shared}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			s := sources{
				f.remember(f.home, "Releases ship on Tuesdays."), f.remember(f.team, "Postgres listens on port 6543."),
				f.learn("Warm the compiler cache first.", nil),
			}
			blocks := []replay.Block{f.block("releases ship"), f.block("postgres port"), f.block("compiler cache")}
			inFlight := f.releasing(blocks...)

			c.event(f, s)
			if got := f.withdrawn(corebridge.ReviewRequest{Caller: f.ann, Blocks: blocks, Renew: true}); !slices.Equal(got, c.want) {
				t.Errorf("withdrawn: %v, want %v", got, c.want)
			}
			want := corebridge.Allow
			if c.want != nil {
				want = corebridge.Withhold
			}
			f.expect(want, f.sending(blocks...))
			f.expect(want, inFlight)
		})
	}
}

func TestReuseAndPermissionsABindingIsOneHoldersForOneText(t *testing.T) {
	f := newFixture(t)
	f.remember(f.team, "Postgres listens on port 6543.")
	block := f.block("postgres port")
	blocks := []replay.Block{{Content: block.Content + " ", Binding: block.Binding}, {Content: block.Content}}
	for i := range block.Binding {
		altered := replay.Block{Content: block.Content, Binding: bytes.Clone(block.Binding)}
		altered.Binding[i] ^= 1
		blocks = append(blocks, altered)
	}
	if got := f.withdrawn(corebridge.ReviewRequest{Caller: f.ann, Blocks: blocks}); len(got) != len(blocks) {
		t.Errorf("only %v of %d altered blocks are withdrawn", got, len(blocks))
	}
	for _, other := range []corebridge.Caller{f.bob, {Token: f.ann.Token, Scope: f.team}} {
		if f.withdrawn(corebridge.ReviewRequest{Caller: other, Blocks: []replay.Block{block}}) == nil {
			t.Errorf("ann's block in home is replayed by another, in %s", other.Scope)
		}
	}
	if bytes.Contains(block.Binding, []byte(f.team)) || len(block.Binding) > 256 {
		t.Errorf("the binding of %d bytes is not sealed and compact", len(block.Binding))
	}
	f.cfg.Auth.Principals[0].Roles = []string{"gateway.user"}
	f.reload()
	if _, err := f.Check(t.Context(), f.sending(block)); !errors.Is(err, corebridge.ErrForbidden) {
		t.Errorf("without scope.reader: %v", err)
	}
}

func TestReuseAndPermissionsExpiry(t *testing.T) {
	f := newFixture(t)
	f.remember(f.home, "Releases ship on Tuesdays.")
	f.cfg.Gateway.Replay.MaxAge = 50
	f.reload()
	if until := time.Until(f.releasing(f.block("releases ship")).Sent.ValidUntil); until > 50*time.Second {
		t.Errorf("the approval lasts %v, past its block", until)
	}

	f.cfg.Gateway.Replay.MaxAge = -1
	f.reload()
	request := f.sending(f.block("releases ship"))
	f.expect(corebridge.Withhold, request)
	request.Renew = true
	request.Sent = f.expect(corebridge.Allow, request).Approval
	request.Phase, request.Renew = corebridge.BeforeRelease, false
	f.expect(corebridge.Allow, request)
}

func TestAUsersOwnValueOutranksAWithdrawnBlock(t *testing.T) {
	f := newFixture(t)
	f.remember(f.home, "Releases ship on Tuesdays.")
	request := f.sending(f.block("releases ship"))
	request.Payload.Body = append(request.Payload.Body, " Project Nightjar"...)
	f.forbid("Project Nightjar")
	f.forbid("Tuesdays")
	if findings := f.expect(corebridge.Block, request).Findings; len(findings) != 1 {
		t.Errorf("only the user's own value is theirs to remove: %+v", findings)
	}
}

func TestPrepareHonoursCapsRulesAndReferences(t *testing.T) {
	f := newFixture(t)
	f.remember(f.home, "Releases ship on Tuesdays.")
	f.remember(f.home, "Postgres listens on port 6543.")
	first := f.block("releases ship")
	if long := f.prepare(strings.Repeat("lorem ipsum dolor ", 6000) + "When do releases ship?"); !strings.Contains(long.Content, "Tuesdays") {
		t.Errorf("a long query recalls %q", long.Content)
	}

	f.cfg.Gateway.Replay.MaxReuseDependencies = 1
	if f.reload(); f.prepare("postgres port", first).Content != "" || f.prepare("releases ship", first, first).Content == "" {
		t.Error("the cap does not count distinct dependencies")
	}
	if f.forbid("Tuesdays"); f.prepare("releases ship").Content != "" {
		t.Error("an entry that a newer rule matches is recalled")
	}
	if f.forbid("historical context"); f.prepare("postgres port").Content != "" {
		t.Error("a block that could never be sent is handed out")
	}
	f.cfg.Auth.Principals[0].Scopes = nil
	f.reload()
	if _, err := f.Prepare(t.Context(), corebridge.PrepareRequest{Caller: f.ann, Query: "port", MaxBytes: 8000}); !errors.Is(err, corebridge.ErrForbidden) {
		t.Errorf("an unreadable reference gives %v", err)
	}
}

func TestReuseOfAWholeIdenticalBlock(t *testing.T) {
	f := newFixture(t)
	f.remember(f.home, "Releases ship on Tuesdays.")
	f.remember(f.home, "Postgres listens on port 6543.")
	first := f.block("releases ship")
	for mode, want := range map[string]struct{ repeats, added bool }{"off": {false, true}, "shadow": {true, true}, "active": {true, false}} {
		f.cfg.Gateway.Replay.BlockReuse = mode
		f.reload()
		if again := f.prepare("releases ship", first); again.Repeats != want.repeats || (again.Content != "") != want.added {
			t.Errorf("%s: %+v", mode, again)
		}
		if partly := f.prepare("releases ship, postgres port", first); partly.Repeats || !strings.Contains(partly.Content, "Tuesdays") {
			t.Errorf("%s: a partial overlap gives %+v", mode, partly)
		}
	}
}

func TestOnlyAWriteToItsScopeHasABlocksEntriesLookedAt(t *testing.T) {
	f := newFixture(t)
	f.remember(f.home, "Releases ship on Tuesdays.")
	request := corebridge.ReviewRequest{Caller: f.ann, Blocks: []replay.Block{f.block("releases ship")}}
	// No revision of the Memory tells of this, so only a look at the entry can find it.
	f.ok(f.db.Write(f.owner, func(tx *store.Tx) error {
		_, err := tx.Exec(f.owner, `UPDATE pc_memory SET erased = 1`)
		return err
	}))
	if f.remember(f.team, "Lunch is at noon."); f.withdrawn(request) != nil {
		t.Error("a write elsewhere had the entries looked at")
	}
	if f.remember(f.home, "Lunch is at noon."); f.withdrawn(request) == nil {
		t.Error("a write to their Scope did not")
	}
}

func TestACallerWhoGetsNoCorrectionsLosesARevisedBlock(t *testing.T) {
	f := newFixture(t)
	f.cfg.Gateway.Replay.OnRevision = "correct"
	f.reload()
	entry, ann := f.remember(f.home, "Releases ship on Tuesdays."), f.Directory.Authenticate(f.ann.Token)
	question := Question{Scope: f.home, Query: "hello", MaxBytes: 8000, Conversation: &Conversation{BriefingBytes: 8000}}
	own, err := f.PrepareFor(f.owner, ann, question, true)
	f.ok(err)
	question.Conversation.Bindings = [][]byte{own.Binding}
	if next, err := f.PrepareFor(f.owner, ann, question, true); err != nil || next.Content != "" || !strings.Contains(own.Content, "Tuesdays") {
		t.Errorf("first %q, then %q, %v", own.Content, next.Content, err)
	}
	blocks := []replay.Block{f.block("releases ship"), {Content: own.Content, Binding: own.Binding}}
	_, err = f.Artifacts.Revise(f.owner, artifact.ReviseRequest{EntryRequest: entry, Remark: remark("Releases ship on Fridays.")})
	f.ok(err)
	if got := f.withdrawn(corebridge.ReviewRequest{Caller: f.ann, Blocks: blocks}); !slices.Equal(got, []int{1}) {
		t.Errorf("withdrawn: %v", got)
	}
}

func FuzzClaim(f *testing.F) {
	stored := append(append([]byte{1}, make([]byte, 32)...), "\xd0\x0f\x0e\x02s\x0cmemory\x02e\x02v\x00\x00\x14experience\x02x\x00\x06"...)
	want := claim{expires: time.UnixMilli(1000), policy: 7, dependencies: []dependency{
		unique.Make(recall.Dependency{Scope: "s", Family: recall.Memory, ID: "e", Version: "v"}),
		unique.Make(recall.Dependency{Scope: "s", Family: recall.Experience, ID: "x", Revision: 3}),
	}}
	if got, err := decodeClaim(stored); err != nil || !reflect.DeepEqual(got, want) {
		f.Fatalf("version 1 reads as %+v, %v", got, err)
	}
	want.uses, want.origin = []recall.Use{{Reason: recall.Standing, From: 1, To: 2}, {}}, origin{time.UnixMilli(5), 3, true, true}
	second := append(append([]byte{2}, make([]byte, 32)...),
		"\xd0\x0f\x0e\x0a\x06\x02\x02\x02s\x0cmemory\x02e\x02v\x00\x02\x02\x04\x00\x14experience\x02x\x00\x06\x00\x00\x00"...)
	if got, err := decodeClaim(second); err != nil || !reflect.DeepEqual(got, want) || !bytes.Equal(want.encode(), second) {
		f.Fatalf("the stored format changed: %q, %v", want.encode(), err)
	}
	f.Add(stored)
	f.Add(second)
	f.Fuzz(func(t *testing.T, in []byte) {
		first, err := decodeClaim(in)
		if err != nil {
			return
		}
		if second, err := decodeClaim(first.encode()); err != nil || !slices.Equal(first.dependencies, second.dependencies) || !first.expires.Equal(second.expires) {
			t.Errorf("%v became %v, %v", first, second, err)
		}
	})
}

func TestAnEntryThatHeldForOneBlockIsLookedAtAgainAfterAWrite(t *testing.T) {
	f := newFixture(t)
	entry := f.remember(f.home, "Releases ship on Tuesdays.")
	first := corebridge.ReviewRequest{Caller: f.ann, Blocks: []replay.Block{f.block("releases ship")}}
	second := corebridge.ReviewRequest{Caller: f.ann, Blocks: []replay.Block{f.block("When do releases ship?")}}
	if f.remember(f.home, "Lunch is at noon."); f.withdrawn(first) != nil {
		t.Error("a current entry was withdrawn")
	}
	_, err := f.Artifacts.Retire(f.owner, artifact.RetireRequest{EntryRequest: artifact.EntryRequest{In: entry.In, Entry: entry.Citation.EntryID}})
	if f.ok(err); f.withdrawn(second) == nil || f.withdrawn(first) == nil {
		t.Error("a retired entry was kept")
	}
}
