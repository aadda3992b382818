package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/internal/core/store/storetest"
	"github.com/pcgateway/pcgateway/internal/test/mock"
	"github.com/pcgateway/pcgateway/internal/test/testkit"
)

const (
	formatsDir = "testdata/formats"
	// Ten years is the longest that a conversation, and so a sample's, can live.
	formatConfig = `
privacy: {forbidden_values: [Project Nightjar], on_match: mask}
gateway: {replay: {idle_ttl_seconds: 315360000, max_age_seconds: 315360000}}
`
)

// A formatSample says what a release answered about the data that it stored.
type formatSample struct {
	// Config is what the release ran with, beside formatConfig.
	Config string `json:"config"`
	// Each of Renewals takes the milliseconds since MadeAt, and puts off what would have expired.
	MadeAt   time.Time    `json:"made_at"`
	Renewals []string     `json:"renewals"`
	Reads    []sampleRead `json:"reads"`
	Turns    []sampleTurn `json:"turns"`
}

type sampleRead struct {
	Method string          `json:"method"`
	Path   string          `json:"path"`
	Body   json.RawMessage `json:"body,omitempty"`
	Answer json.RawMessage `json:"answer"`
}

// A sampleTurn goes on with a conversation, which is named after its protocol unless it says otherwise.
type sampleTurn struct {
	Wire mock.Wire       `json:"wire"`
	Body json.RawMessage `json:"body"`
	// Echoed is the first turn as echo received it, with its block and its masks.
	Echoed       string `json:"echoed"`
	Conversation string `json:"conversation,omitempty"`
	// Token stands in for the owner's. Alone is for a call outside any conversation, and
	// Logged for one whose conversation a crash has left in the log of turns.
	Token  string `json:"token,omitempty"`
	Alone  bool   `json:"alone,omitempty"`
	Logged bool   `json:"logged,omitempty"`
}

var echoedAt = map[mock.Wire]string{
	mock.Chat: "choices.0.message.content", mock.Responses: "output.0.content.0.text", mock.Messages: "content.0.text",
	mock.Gemini: "candidates.0.content.parts.0.text",
}

// echo returns what that model receives of the turn.
func (turn *sampleTurn) echo(c testkit.Client) string {
	if turn.Token != "" {
		c = c.As(turn.Token)
	}
	if !turn.Alone {
		c = c.In(cmp.Or(turn.Conversation, string(turn.Wire)))
	}
	return c.Do(http.MethodPost, "/gateway"+turn.Wire.URL("echo", false), turn.Body).OK().Field(echoedAt[turn.Wire])
}

// openSample copies a sample to dir, as it would be had it been made just now.
func openSample(t *testing.T, format, dir string) (sample formatSample, database store.Options) {
	m := maintenance{t: t}
	m.check(os.CopyFS(dir, os.DirFS(format)))
	text, err := os.ReadFile(filepath.Join(dir, "sample.json"))
	m.check(err)
	m.check(json.Unmarshal(text, &sample))
	database = store.Options{Kind: "sqlite", URL: filepath.Join(dir, "pcgateway.db")}
	db, err := store.Connect(t.Context(), database)
	m.check(err)
	defer db.Close()
	for _, renewal := range sample.Renewals {
		_, err := db.ExecState(t.Context(), renewal, time.Since(sample.MadeAt).Milliseconds())
		m.check(err)
	}
	return sample, database
}

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	t.Parallel()
	formats, err := os.ReadDir(formatsDir)
	if len(formats) == 0 {
		t.Fatalf("there is no sample: %v", err)
	}
	for _, format := range formats {
		t.Run(format.Name(), func(t *testing.T) {
			t.Parallel()
			checkFormat(t, filepath.Join(formatsDir, format.Name()))
		})
	}
}

func checkFormat(t *testing.T, format string) {
	dir := t.TempDir()
	sample, database := openSample(t, format, dir)
	database = asTheTestDatabase(t, database)
	config := formatConfig + sample.Config + durabilityOn(database.Kind, database.URL) + "keys_ref: file:" + filepath.Join(dir, "keys")
	before := rowCounts(t, database)
	maintenanceWith(t, config).says("", "migrate", "apply")
	after := rowCounts(t, database)
	for table, rows := range before {
		if after[table] < rows {
			t.Errorf("the migration has left %d of %d rows in %s", after[table], rows, table)
		}
	}
	g := testkit.Start(t, testkit.Options{Config: config})
	for _, read := range sample.Reads {
		got := g.Do(read.Method, read.Path, read.Body).OK().Body
		if !holdsAllOf(gjson.Parse(got), gjson.ParseBytes(read.Answer)) {
			t.Errorf("%s %s gives\n%s\nand gave\n%s", read.Path, read.Body, got, read.Answer)
		}
	}
	for _, turn := range sample.Turns {
		if turn.Logged && database.Kind != "sqlite" {
			continue
		}
		if got := turn.echo(g.Client); !strings.HasPrefix(got, turn.Echoed) {
			t.Errorf("%s replays\n%s\nand first sent\n%s", turn.Wire, got, turn.Echoed)
		}
	}
	g.Remember(g.Scope, "The sample takes writes.")
	eraseFromASample(t, g, database)
}

// rowCounts vouches for the tables that no read shows.
func rowCounts(t *testing.T, database store.Options) map[string]int {
	db, err := store.Connect(t.Context(), database)
	maintenance{t: t}.check(err)
	defer db.Close()
	tables, counts := `SHOW TABLES`, map[string]int{}
	if database.Kind == "sqlite" {
		tables = `SELECT name FROM sqlite_schema WHERE type = 'table'`
	}
	for _, table := range column(t, db, tables) {
		counts[table] = len(rowsIn(t, db, table))
	}
	return counts
}

// asTheTestDatabase gives a sample to the server that the tests run on, if there
// is one: its rows, in the schema that its release would have made there.
func asTheTestDatabase(t *testing.T, sample store.Options) store.Options {
	m, ctx, server := maintenance{t: t}, t.Context(), storetest.Options(t)
	if server.Kind == "sqlite" {
		return sample
	}
	from, err := store.Connect(ctx, sample)
	m.check(err)
	defer from.Close()
	to, err := store.Connect(ctx, server)
	m.check(err)
	defer to.Close()

	later, err := from.Plan(ctx, server.Bundles())
	m.check(err)
	all, err := to.Plan(ctx, server.Bundles())
	m.check(err)
	m.check(to.Apply(ctx, slices.DeleteFunc(all, func(a store.Migration) bool {
		return slices.ContainsFunc(later, func(b store.Migration) bool { return a.Bundle == b.Bundle && a.Version == b.Version })
	})))
	for _, table := range column(t, from, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'pc_migrations'`) {
		for _, row := range rowsIn(t, from, table) {
			_, err := to.ExecState(ctx, `REPLACE INTO `+table+` VALUES (?`+strings.Repeat(", ?", len(row)-1)+`)`, row...)
			m.check(err)
		}
	}
	return server
}

// eraseFromASample erases what storeOneOfEach has revised, and what its blocks quote.
func eraseFromASample(t *testing.T, g *testkit.Gateway, database store.Options) {
	for _, c := range []struct{ scope, text, blocks string }{{"project:shop", "数据库部署在", "0"}, {g.Scope, heronMemory, "[1-9]"}} {
		hits := g.Post("/v1/memory/search", fmt.Sprintf(`{"scope_id":%q,"query":%q}`, c.scope, c.text)).OK()
		if tracesOf(t, database, c.text) == 0 {
			t.Fatalf("the sample lacks %s", c.text)
		}
		expectCommand(t, g, "memory erase -s "+c.scope+" "+hits.Field("hits.0.citation.entry_id"), 0, "blocks overwritten: "+c.blocks)
		if traces := tracesOf(t, database, c.text); traces != 0 {
			t.Errorf("%d traces of %s are left", traces, c.text)
		}
	}
}

// holdsAllOf lets an object gain members, and nothing else change.
func holdsAllOf(got, want gjson.Result) bool {
	holds := got.Exists() && got.Type == want.Type
	switch {
	case want.IsObject():
		for name, member := range want.Map() {
			holds = holds && holdsAllOf(got.Get(gjson.Escape(name)), member)
		}
	case want.IsArray():
		holds = holds && len(got.Array()) == len(want.Array())
		for i, item := range want.Array() {
			holds = holds && holdsAllOf(got.Get(strconv.Itoa(i)), item)
		}
	default:
		holds = holds && got.String() == want.String()
	}
	return holds
}
