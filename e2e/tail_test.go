package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pcgateway/pcgateway/internal/test/mock"
	"github.com/pcgateway/pcgateway/internal/test/testkit"
)

// tailRig is a gateway with a Scope that its callers recall from, and a large one beside it.
type tailRig struct {
	*testkit.Gateway
	b      *testing.B
	random *rand.Rand
	calls  int
}

// BenchmarkTail times bound turns and new memories, at a fixed rate, while one other
// caller does something large, and then for as long while nobody does.
func BenchmarkTail(b *testing.B) {
	// The usual provider would parse the large request, in the process that times the others.
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		w.WriteHeader(http.StatusTeapot)
	}))
	defer sink.Close()
	r := &tailRig{b: b, random: rand.New(rand.NewPCG(1, 1)), Gateway: testkit.Start(b, testkit.Options{
		Upstream: testkit.NewUpstream(b),
		Config: `preset: agents
privacy: {detectors: [secrets, credentials, pii]}
gateway:
  replay: {max_conversations_per_principal: 1000000, max_conversations: 1000000}
  upstream_profiles: {sink: {protocol: openai-chat, base_url: "` + sink.URL + `"}}`,
	})}
	large := r.Post("/v1/scopes", `{"title":"Large","summary":"Large","idempotency_key":"large"}`).OK().Field("scope_id")
	r.newImport(r.Scope, 1000, 1000)()
	r.newImport(large, 50_000, 1000)()
	// No round is to meet the building of the index, or the writing of the binary that was just linked.
	r.during(new(latencies), func() { time.Sleep(time.Second) })
	syscall.Sync()
	spin := newSpinner(b)

	for _, c := range []struct {
		name string
		// prepare does what is not to be timed.
		prepare func() (disturb func())
	}{
		// The floors: what it does to the callers that any other program takes a processor, for as long as an import or a scan.
		{"other-program-1s", func() func() { return func() { spin(time.Second) } }},
		{"other-program-20ms", func() func() {
			r.newNumbers()
			return func() { spin(20 * time.Millisecond) }
		}},
		{"import", func() func() { return r.newImport(large, 5000, 100) }},
		{"import-by-thousands", func() func() { return r.newImport(large, 5000, 1000) }},
		{"import-own-scope", func() func() { return r.newImport(r.Scope, 2000, 100) }},
		{"erase", func() func() {
			body := fmt.Sprintf(`{"scope_id":%q,"entry":%q}`, large, r.Remember(large, r.words(20)))
			return func() { r.Post("/v1/memory/entries/erase", body).OK() }
		}},
		{"scan", func() func() {
			body := r.newNumbers()
			return func() {
				if reply, err := r.Try(b.Context(), http.MethodPost, testkit.ModelPath(mock.Chat), body); err != nil || reply.Status != http.StatusTeapot {
					b.Errorf("the large request did not reach its provider: %+v, %v", reply, err)
				}
			}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var beside, alone latencies
			var took time.Duration
			for b.Loop() {
				disturb := c.prepare()
				debug.FreeOSMemory() // or this process would do so on one of the processors, while it times the calls
				lasted := r.during(&beside, disturb)
				r.during(&alone, func() { time.Sleep(lasted) })
				took += lasted
			}
			b.ReportMetric(float64(took.Nanoseconds())/float64(b.N), "ns/op")
			beside.report(b, "beside")
			alone.report(b, "alone")
		})
	}
}

// newSpinner returns what has another process keep a processor busy.
func newSpinner(b *testing.B) func(time.Duration) {
	spinner := exec.CommandContext(b.Context(), "yes")
	if err := spinner.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = spinner.Wait() })
	signal := func(s syscall.Signal) {
		if err := spinner.Process.Signal(s); err != nil {
			b.Error(err)
		}
	}
	signal(syscall.SIGSTOP)
	return func(d time.Duration) {
		signal(syscall.SIGCONT)
		time.Sleep(d)
		signal(syscall.SIGSTOP)
	}
}

func (r *tailRig) words(count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = fmt.Sprintf("%c%c%cing", 'a'+r.random.IntN(26), 'a'+r.random.IntN(26), 'a'+r.random.IntN(8))
	}
	return strings.Join(words, " ")
}

// newNumbers returns a request that is slow to scan.
func (r *tailRig) newNumbers() []byte {
	var floats strings.Builder
	for floats.Len() < 4<<20 {
		fmt.Fprint(&floats, r.random.Float64(), ", ")
	}
	return mock.Chat.Ask("sink", mock.User(floats.String()))
}

// newImport returns what imports so many entries. `memory import` sends a large file 100 at a time, and the API takes 1,000.
func (r *tailRig) newImport(scope string, total, atATime int) func() {
	bodies := make([]string, total/atATime)
	for n := range bodies {
		entries := make([]string, atATime)
		for i := range entries {
			entries[i] = fmt.Sprintf(`{"kind":"fact","text":%q}`, r.words(20))
		}
		bodies[n] = fmt.Sprintf(`{"scope_id":%q,"entries":[%s]}`, scope, strings.Join(entries, ","))
	}
	return func() {
		for _, body := range bodies {
			r.Post("/v1/memory/import", body).OK()
		}
	}
}

// during begins a turn every 5 ms, and every 20th time stores a memory too, until disturb returns.
func (r *tailRig) during(into *latencies, disturb func()) time.Duration {
	done, start := make(chan struct{}), time.Now()
	var callers sync.WaitGroup
	timed := func(samples *[]time.Duration, client testkit.Client, path string, body []byte) {
		callers.Go(func() {
			began := time.Now()
			if reply, err := client.Try(r.b.Context(), http.MethodPost, path, body); err != nil || reply.Status != http.StatusOK {
				r.b.Errorf("%s: %+v, %v", path, reply, err)
			}
			into.add(samples, time.Since(began))
		})
	}
	callers.Go(func() {
		for tick := time.Tick(5 * time.Millisecond); ; r.calls++ {
			select {
			case <-done:
				return
			case <-tick:
			}
			timed(&into.turns, r.In(fmt.Sprint(r.calls)), testkit.ModelPath(mock.Chat), mock.Chat.Ask("m", mock.User("What is abcing?")))
			if r.calls%20 == 0 {
				timed(&into.writes, r.Client, "/v1/memory/remember", fmt.Appendf(nil, `{"scope_id":%q,"kind":"fact","text":"Note %d"}`, r.Scope, r.calls))
			}
		}
	})
	disturb()
	lasted := time.Since(start)
	close(done)
	callers.Wait()
	return lasted
}

type latencies struct {
	mu            sync.Mutex
	turns, writes []time.Duration
}

func (l *latencies) add(samples *[]time.Duration, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*samples = append(*samples, took)
}

func (l *latencies) report(b *testing.B, when string) {
	percentile := func(samples []time.Duration, p int, name string) {
		if slices.Sort(samples); len(samples) > 0 {
			b.ReportMetric(samples[len(samples)*p/100].Seconds()*1000, fmt.Sprintf("%s-%s-p%d-ms", when, name, p))
		}
	}
	percentile(l.turns, 50, "turn")
	percentile(l.turns, 99, "turn")
	percentile(l.writes, 50, "write")
	percentile(l.writes, 99, "write")
}
