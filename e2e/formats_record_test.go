package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pcgateway/pcgateway/internal/core/privacy/credential"
	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/internal/core/store/storetest"
	"github.com/pcgateway/pcgateway/internal/test/mock"
	"github.com/pcgateway/pcgateway/internal/test/testkit"
)

var newFormat = flag.String("format", "", "keep a sample of the stored format under this name")

const sampleConfig = `preset: agents
retention: {usage_days: 36500, findings_days: 36500, changes_days: 36500}
`

// Without -format the sample is checked and thrown away, which keeps the recorder in repair.
func TestRecordAFormat(t *testing.T) {
	t.Parallel()
	database, embedding, generation := storetest.SQLite(t), testkit.NewUpstream(t), testkit.NewUpstream(t)
	embedding.Play(embedder(""))
	generation.Play(teaching(lesson("three brokers", "Compare three brokers before choosing one", "")))
	g := testkit.Start(t, testkit.Options{Config: formatConfig + sampleConfig + durabilityOn("sqlite", database.URL) + fmt.Sprintf(
		"inference: {embedding: {base_url: %q, model: words, timeout_seconds: 20}, generation: {base_url: %q, model: small}}", embedding.URL, generation.URL)})
	m, dir := maintenance{t, g.ConfigFile, g.DataDir}, filepath.Join(t.TempDir(), "sample")
	if *newFormat != "" {
		dir = filepath.Join(formatsDir, *newFormat)
	}
	m.check(os.Mkdir(dir, 0o750)) // a released sample is never written again

	sample := formatSample{Config: sampleConfig, MadeAt: time.Now().UTC(), Reads: storeOneOfEach(t, g), Renewals: []string{
		`UPDATE pc_fingerprints SET written_at = written_at + ? WHERE kind = 'password'`,
		`UPDATE pc_runs SET expires = expires + ?`,
	}}
	for _, wire := range append(slices.Clone(mock.Wires), mock.Gemini) {
		sample.Turns = append(sample.Turns, openConversation(t, g, sampleTurn{Wire: wire}, heronMemory))
		sample.Reads = append(sample.Reads, sampleRead{Method: http.MethodGet, Path: testkit.ConversationPath(g.Scope, string(wire))})
	}
	sample.recordTeam(t, g)
	// A block that was prepared again, and not replayed, would hold this too.
	g.Remember(g.Scope, "The Heron release branch is frozen")
	g.Restart() // stores the counts of recalls, and the books
	for i, read := range sample.Reads {
		sample.Reads[i].Answer = json.RawMessage(g.Do(read.Method, read.Path, read.Body).OK().Body)
	}
	sample.Turns = append(sample.Turns, crashInAConversation(t, g, database, dir))

	keys, err := os.ReadFile(filepath.Join(g.DataDir, "keys"))
	m.check(err)
	writeText(t, filepath.Join(dir, "keys"), string(keys))
	text, err := json.MarshalIndent(sample, "", "\t")
	m.check(err)
	writeText(t, filepath.Join(dir, "sample.json"), string(text)+"\n")
	checkFormat(t, dir)
}

// openConversation makes a first turn, and returns the second.
func openConversation(t *testing.T, g *testkit.Gateway, turn sampleTurn, recalled string) sampleTurn {
	t.Helper()
	question := mock.User("Is the Heron release branch part of Project Nightjar?")
	turn.Body = turn.Wire.Ask("echo", question)
	if turn.Echoed = turn.echo(g.Client); !strings.Contains(turn.Echoed, recalled) || !privacyPlaceholder.MatchString(turn.Echoed) {
		t.Fatalf("no block or no mask in %s", turn.Echoed)
	}
	turn.Body = turn.Wire.Ask("echo", question, mock.Assistant(mock.Say(turn.Echoed)), followUp)
	return turn
}

// recordTeam adds tokens, what the policy has come to know, and the books.
func (s *formatSample) recordTeam(t *testing.T, g *testkit.Gateway) {
	const known, allowed = "quince-Tango-88-harbour", "plum-Foxtrot-41-meadow"
	say := func(token, text string) sampleTurn {
		turn := sampleTurn{Wire: mock.Chat, Body: mock.Chat.Ask("echo", mock.User(text)), Token: token, Alone: true}
		turn.Echoed = turn.echo(g.Client)
		return turn
	}
	read := func(path string) { s.Reads = append(s.Reads, sampleRead{Method: http.MethodGet, Path: path}) }

	issued := g.Post("/v1/auth/tokens",
		`{"principal":"ci","roles":["gateway.user","scope.reader"],"scopes":["*"],"profiles":["*"],"requests_per_minute":600}`).OK().Field("token")
	say(issued, "DB_PASSWORD="+known)
	say("", "DB_PASSWORD="+allowed)
	const findings = "/v1/gateway/findings?principal=owner&limit=1"
	fingerprint := ""
	testkit.Eventually(t, "the finding is stored", func() bool {
		last := g.Get(findings).OK()
		fingerprint = last.Field("findings.0.fingerprint")
		return last.Field("findings.0.rule") == string(credential.Assignment)
	})
	expectCommand(t, g, "allow "+fingerprint, 0, "")
	bare, lifted := say(issued, "It printed "+known+" and stopped."), say("", "DB_PASSWORD="+allowed)
	if strings.Contains(bare.Echoed, known) || !strings.Contains(lifted.Echoed, allowed) {
		t.Fatalf("a known password gives %s, and an allowed one %s", bare.Echoed, lifted.Echoed)
	}
	run := g.As(issued).Post("/v1/runs", fmt.Sprintf(`{"scope_id":%q}`, g.Scope)).OK().Field("token")
	s.Turns = append(s.Turns, bare, lifted, say(run, "Is Project Nightjar on time?"))

	read("/v1/auth/tokens")
	read("/v1/privacy/allowances")
	read("/v1/gateway/findings?principal=ci")
	read("/v1/gateway/changes?principal=owner")
	read("/v1/gateway/usage?principal=ci&from=2026-01-01&to=2126-01-01")
}

// crashInAConversation kills g while a turn is only in its log, and puts in dir what that leaves.
func crashInAConversation(t *testing.T, g *testkit.Gateway, database store.Options, dir string) sampleTurn {
	m, ctx := maintenance{t: t}, t.Context()
	for attempt := range 20 {
		turn := openConversation(t, g, sampleTurn{Wire: mock.Chat, Conversation: fmt.Sprint("crash-", attempt), Logged: true}, "frozen")
		g.Get(testkit.ConversationPath(g.Scope, turn.Conversation)).OK() // waits for the turn's end
		g.Remember(g.Scope, fmt.Sprint("The Heron release branch has had thaws: ", attempt))
		g.Kill()
		db, err := store.Connect(ctx, database)
		m.check(err)
		if slices.Contains(column(t, db, `SELECT conversation_id FROM pc_gateway_conversations`), turn.Conversation) {
			m.check(db.Close())
			g.Launch()
			continue
		}
		for _, table := range column(t, db, `SELECT name FROM sqlite_schema WHERE type = 'table'`) {
			if len(rowsIn(t, db, table)) == 0 {
				t.Errorf("the sample has no row in %s", table)
			}
		}
		m.check(db.Backup(ctx, filepath.Join(dir, "pcgateway.db"), func(context.Context, *store.DB, []byte) error { return nil }))
		m.check(db.Close())
		for _, suffix := range []string{"-turns0", "-turns1"} {
			log, err := os.ReadFile(database.URL + suffix)
			m.check(err)
			const kept = 16 << 10 // the rest is zeros
			writeText(t, filepath.Join(dir, "pcgateway.db"+suffix), string(log[:min(len(log), kept)]))
		}
		return turn
	}
	t.Fatal("the log was always drained before the crash")
	return sampleTurn{}
}

// storeOneOfEach fills the core's tables, and returns the requests that read them.
func storeOneOfEach(t *testing.T, g *testkit.Gateway) (reads []sampleRead) {
	t.Helper()
	const (
		binding  = `{"integration":"sample","kind":"workspace","external_id":"shop"}`
		evidence = `"source_refs":[{"name":"content","source_id":"run-1"}],"artifact_refs":[]`
	)
	inShop := func(members string) string {
		return strings.TrimSuffix(`{"scope_id":"project:shop",`+members, ",") + "}"
	}
	read := func(path, body string) {
		reads = append(reads, sampleRead{Method: http.MethodPost, Path: path, Body: json.RawMessage(body)})
	}
	run := func(args string) { expectCommand(t, g, args, 0, "") }

	g.Remember(g.Scope, heronMemory)
	run("scope import project:shop --title 商店 --external crm=4711 --parent " + g.Scope + " --reference " + g.Scope)
	g.Do(http.MethodPut, "/v1/scope-bindings", []byte(inShop(`"key":`+binding))).OK()
	read("/v1/scopes/selection/resolve", `{"selection":{"mode":"all"}}`)
	read("/v1/scope-bindings/resolve", `{"binding_keys":[`+binding+`]}`)

	g.Retire("project:shop", g.Remember("project:shop", "Orders ship on Mondays"))
	run("memory revise -s project:shop " + g.Remember("project:shop", "数据库部署在北京") + " 数据库部署在杭州")
	read("/v1/memory/entries/list", inShop(`"include_inactive":true`))
	read("/v1/memory/changes", inShop(`"since_revision":0`))

	g.Post("/v1/sources/content", inShop(`"source_id":"run-1","content":"A load test of three brokers."`)).OK()
	for _, artifact := range [][2]string{
		{"experience", `{"situation":"Choosing a broker","action":"Ran a load test","outcome":"One kept up","lesson":"Embed it"}`},
		{"skill", `{"name":"load-test","description":"Compares brokers","instructions":"Run each for an hour","validation":["No message is lost"]}`},
	} {
		propose := func() string {
			return g.Post("/v1/"+artifact[0]+"/propose", inShop(evidence+`,"proposal":`+artifact[1])).OK().Field("candidate_id")
		}
		candidate := fmt.Sprintf(`"candidate_id":%q`, propose())
		approved := g.Post("/v1/artifact-candidates/approve", inShop(candidate+`,"expected_version":1`)).OK()
		read("/v1/artifact-candidates/get", inShop(candidate))
		read("/v1/"+artifact[0]+"/get", inShop(`"artifact":`+approved.Field("result_artifact")))
		propose()
	}
	read("/v1/artifact-candidates/list", inShop(""))

	run("handoff commit -s project:shop --objective Migrate --state Ported --next Copy")
	run("publish handoff@1 -s project:shop --to " + g.Scope)
	read("/v1/handoff/continue", inShop(`"selection":"latest"`))
	read("/v1/artifact-publications/list", fmt.Sprintf(`{"scope_id":%q}`, g.Scope))

	g.Post("/v1/memory/flush", inShop("")).OK()
	g.Post("/v1/handoff/activate", inShop(`"objective":"Ship","boundary_source":{"name":"content","source_id":"run-1"}`)).OK()
	g.Post("/v1/context/bootstrap", inShop(`"enabled":true,"lifecycle":"startup","integration":"codex","event_id":"first"`)).OK()
	run("memory erase -s project:shop " + g.Remember("project:shop", "The till opens with a tin key"))
	g.Do(http.MethodPut, "/v1/scopes/project:shop/requirements", []byte(`{"regions":["eu"]}`)).OK()
	reads = append(reads, sampleRead{Method: http.MethodGet, Path: "/v1/scopes/project:shop/requirements"})
	read("/v1/memory/entries/list", inShop(`"include_inactive":true,"include_details":true`))
	read("/v1/sources/list", inShop(""))
	return reads
}
