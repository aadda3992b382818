package replay

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pcgateway/pcgateway/canonical"
)

var rewrite = flag.Bool("rewrite", false, "write the results into the scripts")

// TestScripts runs testdata/*.txt. A line is a command and, after an arrow, what
// the store holds then or why the command was refused. Messages are single words.
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("%d scripts: %v", len(scripts), err)
	}
	for _, path := range scripts {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var got strings.Builder
			var s script
			for line := range strings.Lines(string(want)) {
				command, _, _ := strings.Cut(line, "->")
				if words := strings.Fields(command); len(words) > 0 && words[0] != "#" {
					line = fmt.Sprintf("%-28s -> %s\n", strings.Join(words, " "), s.run(t, words[0], words[1:]))
				}
				got.WriteString(line)
			}
			if *rewrite {
				if err := os.WriteFile(path, []byte(got.String()), 0o600); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(want), got.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

type script struct {
	stored  Snapshot
	arrival Arrival
	words   []string
	turn    *Turn
	now     time.Time
}

func historyOf(words []string) (h History) {
	for i := range words {
		h = append(h, sha256.Sum256(fmt.Append(nil, words[:i+1])))
	}
	return h
}

func (s *script) run(t *testing.T, command string, args []string) string {
	rules, deadline := Rules{IdleTTL: time.Hour, MaxAge: 3 * time.Hour}, s.now.Add(15*time.Minute)
	switch command {
	case "new":
		*s = script{arrival: Arrival{Session: args[0] == "session"}}
		return "no row"
	case "target":
		s.arrival.Pin.Profile = args[0]
	case "wait":
		pause, _ := time.ParseDuration(args[0])
		s.now = s.now.Add(pause)
	case "restart":
		s.stored.Conversation = s.stored.Conversation.Abandon()
	case "admit":
		s.words, s.arrival.History = args, historyOf(args)
		turn, err := Admit(s.stored, s.arrival, rules, s.now)
		if err != nil {
			return strings.TrimPrefix(err.Error(), "replay: ")
		}
		s.turn = turn
		return fmt.Sprintf("admitted to epoch %d, replays %v", turn.Conversation().Epoch, contents(turn.Blocks))
	case "prepare":
		s.turn.Add(Block{Anchor: s.arrival.History.End().Anchor, Content: args[0]})
		s.commit(t, s.turn.Prepare(s.now))
	case "withdraw":
		s.turn.Withdraw([]canonical.Anchor{s.turn.Blocks[slices.Index(contents(s.turn.Blocks), args[0])].Anchor})
		return fmt.Sprintf("epoch %d, replays %v", s.turn.Conversation().Epoch, contents(s.turn.Blocks))
	case "send":
		s.commit(t, s.turn.Send("node", deadline, s.now))
	case "authorize", "deliver":
		var replies []Point
		for _, choice := range args {
			replies = append(replies, historyOf(append(slices.Clone(s.words), choice)).End())
		}
		if s.commit(t, s.turn.Authorize(replies, deadline, s.now)); command == "deliver" {
			s.commit(t, s.turn.Finish(s.now))
		}
	case "finish":
		s.commit(t, s.turn.Finish(s.now))
	case "withhold":
		s.commit(t, s.turn.Withhold("response_blocked", s.now))
	case "abandon":
		s.commit(t, s.turn.Abandon(s.now))
	case "close":
		s.commit(t, s.turn.Close(s.now))
	default:
		t.Fatalf("no command %s", command)
	}
	c := s.stored.Conversation.At(s.now)
	return fmt.Sprintf("%s, %d blocks, %d lost", c.State, c.Blocks, c.Lost)
}

func (s *script) commit(t *testing.T, change Change) {
	if change.From != s.stored.Conversation.Stamp || change.To.Stamp.Version != change.From.Version+1 {
		t.Fatalf("a change from %v to %v on a row at %v", change.From, change.To.Stamp, s.stored.Conversation.Stamp)
	}
	blocks := slices.DeleteFunc(s.stored.Blocks, func(b Block) bool { return slices.Contains(change.Drop, b.Anchor) })
	if change.Put != nil {
		blocks = append(blocks, *change.Put)
	}
	if len(blocks) != change.To.Blocks {
		t.Fatalf("%d blocks are stored, and the row counts %d", len(blocks), change.To.Blocks)
	}
	s.stored = Snapshot{change.To, blocks}
	s.turn.Committed(change)
}

func contents(blocks []Placed) []string {
	names := []string{}
	for _, b := range blocks {
		names = append(names, b.Content)
	}
	return names
}
