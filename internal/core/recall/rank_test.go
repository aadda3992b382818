package recall

import (
	"slices"
	"strings"
	"testing"
)

// questions maps each memory of a small team to the questions that must bring it first.
var questions = []struct {
	memory string
	asked  []string
}{
	{"The Heron release branch is rel-7", []string{
		"Which Heron release branch?",
		"Which Heron release branch? Answer briefly, use no tools, and say so if unsure.",
		"Hi! Sorry, it has been a long week and I keep forgetting things. I need to cherry-pick a fix, so remind me which branch Heron is released from. Thanks a lot!",
		"what is rel7",
	}},
	{"Deployments to staging run every night at two", []string{
		"When do we deploy?",
		"so i was setting up my laptop and going through the onboarding wiki and could not figure out when we deploy",
	}},
	{"Maria bought two monitors for the children", []string{"What did she buy for her child?"}},
	{"parseHTTPHeader rejects folded lines", []string{"parse_http_header", "Where is the http header parsed?", "PARSEHTTPHEADER"}},
	{"Set max_retry_count in internal/queue/worker.go", []string{"maxRetryCount", "What is in worker.go?", `internal\queue`}},
	{"The leak was fixed in 3f9c1a7be2d04c58a6b1e97f0d23c4a85b6e7f10", []string{"What is 3f9c1a7?"}},
	{"The PostgreSQL configuration lives in Vault", []string{"Where's the postgres config?"}},
	{"Zoë runs the café in Zürich", []string{"zoe's cafe", "ＺＵＲＩＣＨ", "Zu\u0308rich"}},
	{"生产数据库部署在杭州", []string{"数据库在哪里？", "你好，我刚加入团队，很多事情还不清楚。请问我们的数据库在哪里？请简短回答。", "杭州"}},
	{"我养了一只猫", []string{"猫"}},
	{"本番サーバーは東京リージョンにあります", []string{"サーバーはどこですか？", "ｻｰﾊﾞｰ"}},
	{"운영 데이터베이스는 서울에 있습니다", []string{"데이터베이스가 어디에 있나요?"}},
	{"使用Kafka传递订单事件", []string{"kafka"}},
	{"I prefer tabs, thanks, and a capital letter in every commit subject", []string{"tabs or spaces?"}},
}

func team() (memories []string) {
	for _, q := range questions {
		memories = append(memories, q.memory)
	}
	return memories
}

func TestQuestionsFindTheirMemory(t *testing.T) {
	all, _ := newIndex(team()...)
	for _, q := range questions {
		alone, _ := newIndex(q.memory)
		for _, query := range q.asked {
			for name, x := range map[string]*Index{"among others": all, "alone": alone} {
				hits := search(t, x, query, 6)
				if len(hits) == 0 || hits[0].Text != q.memory || hits[0].Score <= 0 || hits[0].Score >= 1 {
					t.Errorf("%s, %q finds %v", name, query, hits)
				} else if got := quoted(prepare(t, x, Request{Query: query})); len(got) == 0 || got[0] != hits[0].ID {
					t.Errorf("%s, %q prepares %v", name, query, got)
				}
			}
		}
	}
}

func TestNothingRelevantIsEmpty(t *testing.T) {
	x, j := newIndex(team()...)
	j.write("s", Entry{Family: Experience, ID: "x", Revision: 1, Text: ExperienceText("flaky", "pinned", "green", "pin")})
	for _, query := range []string{
		"", "?!", "Thanks!", "ok, continue", "What is it and where is it?",
		"What is the capital of France?",
		"Write a haiku about a quiet night in autumn",
		"How do I run a marathon in under four hours?",
		"What was the outcome of the situation?",
		"今天的天气怎么样？", "お元気ですか？", "오늘 날씨가 어때요?",
		strings.Repeat("Lorem ipsum dolor sit amet, consectetur adipiscing elit.\n", 2000),
	} {
		if got := prepare(t, x, Request{Query: query}); got.Content != "" || got.Dependencies != nil {
			t.Errorf("%.60q prepares %v", query, quoted(got))
		}
	}
}

func TestPastedTextDoesNotDrownTheQuestion(t *testing.T) {
	x, _ := newIndex(team()...)
	const question = "\nWhich Heron release branch?\n"
	half := strings.Repeat("12:00:01 WARN queue worker rejects the staging line, retry count exceeded\n", 700)
	for place, query := range map[string]string{
		"before": question + half + half, "inside": half + question + half, "after": half + half + question,
		"after more than is read": strings.Repeat(half, 20) + question,
	} {
		if got := quoted(prepare(t, x, Request{Query: query})); len(got) == 0 || got[0] != "e0" {
			t.Errorf("a question %s prepares %v", place, got)
		}
	}
}

func TestARequestAroundPastedTextNeedsNoQuestionMark(t *testing.T) {
	x, _ := newIndex(team()...)
	paste := strings.Repeat("12:00:01 WARN queue worker rejects the staging line, retry count exceeded in shard seven of pool alpha\n", 700)
	for _, query := range []string{paste + "Fix this on the Heron branch", "Fix this on the Heron branch:\n" + paste} {
		if got := quoted(prepare(t, x, Request{Query: query})); !slices.Contains(got, "e0") {
			t.Errorf("%.40q prepares %v", query, got)
		}
	}
	if got := prepare(t, x, Request{Query: strings.Repeat("Lorem ipsum dolor sit amet.\n", 700) + "Thanks"}); got.Content != "" {
		t.Errorf("a closing word prepares %v", quoted(got))
	}
}

func TestAQuestionMayRunOnFromPastedText(t *testing.T) {
	x, _ := newIndex("Releases ship on Tuesdays.", "The build tool is Bazel.")
	for question, want := range map[string]string{"When do releases ship?": "e0", "do releases ship?": "e0", "Which build tool?": "e1"} {
		for repeats := 5000; repeats < 5012; repeats++ {
			got := quoted(prepare(t, x, Request{Query: strings.Repeat("lorem ipsum dolor ", repeats) + question}))
			if !slices.Equal(got, []string{want}) {
				t.Errorf("%q after %d repeats prepares %v", question, repeats, got)
			}
		}
	}
}

func TestWhatRanksFirst(t *testing.T) {
	for reason, c := range map[string]struct {
		query    string
		memories []string
		want     string
	}{
		"a phrase":            {"cache key", []string{"cache key rotation", "unrelated", "key rotation cache"}, "e0"},
		"the rarer term":      {"heron docs", []string{"heron", "unrelated", "docs here", "docs there"}, "e0"},
		"the newer of equals": {"port", []string{"port 8001", "unrelated", "port 8002"}, "e2"},
		"the subject next to": {"heron port", []string{"heron setup", "port 8001", "osprey setup", "port 8002"}, "e1"},
	} {
		x, _ := newIndex(c.memories...)
		hits := slices.DeleteFunc(search(t, x, c.query, 6), func(h Hit) bool { return h.Text == "heron setup" })
		if hits[0].ID != c.want {
			t.Errorf("%s should be first, got %v", reason, hits)
		}
	}
}

func TestTheBestOfManyMatchesIsKept(t *testing.T) {
	for _, place := range []int{0, 200, 499} {
		memories := slices.Repeat([]string{"heron note"}, 500)
		memories[place] = "heron branch"
		x, _ := newIndex(memories...)
		if hits := search(t, x, "heron branch", 50); len(hits) != 50 || hits[0].Text != "heron branch" {
			t.Errorf("at %d: %d hits, the first %v", place, len(hits), hits[0])
		}
	}
}

func FuzzATextFindsItself(f *testing.F) {
	for _, memory := range team() {
		f.Add(memory)
	}
	f.Add("a-\xff_é.B9\u0301\u200d")
	f.Fuzz(func(t *testing.T, text string) {
		a := analyse(text)
		hasTerms := len(a.tokens) > 0
		a.release()
		x, _ := newIndex(text)
		if found := len(search(t, x, text, 1)) == 1; found != hasTerms {
			t.Errorf("has terms: %v, found: %v", hasTerms, found)
		}
	})
}
