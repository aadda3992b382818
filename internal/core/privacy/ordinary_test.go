package privacy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// ordinaryFiles hold no secret and no personal data, but much that comes close.
func ordinaryFiles(tb testing.TB) map[string]string {
	tb.Helper()
	random := seeded(30)
	rows := func(row func(i int) string) string {
		var b strings.Builder
		for i := 0; b.Len() < 2<<20; i++ {
			b.WriteString(row(i) + "\n")
		}
		return b.String()
	}
	moment := func(i int) time.Time { return time.Unix(1766000000+int64(i)*7, int64(i)*1000003).UTC() }
	hex := func(n int) string { return randomText(random, "0123456789abcdef", n) }
	var minified string
	textFiles(tb, goRoot(tb)+"/src/internal/trace/traceviewer/static", func(_ string, text []byte) { minified += string(text) })
	return map[string]string{
		"minified": minified,
		"base64":   rows(func(int) string { return randomText(random, alphanumeric+"+/", 76) }),
		"floats": rows(func(int) string {
			return fmt.Sprintf("%v,%v,%.6f,%.3f", random.Float64(), random.NormFloat64(), 1000*random.Float64(), -random.Float64())
		}),
		"orders": rows(func(i int) string {
			return fmt.Sprintf("%d,%s,%d,SKU-%05d,%d,%.2f,shipped", 100000+i, moment(i).Format(time.DateTime), moment(i).UnixMilli(), random.IntN(1e5), random.IntN(20), 500*random.Float64())
		}),
		"lock-file": rows(func(i int) string {
			return fmt.Sprintf(`"@scope/pkg-%d@1.%d.0": {"resolved": "https://registry.internal/pkg-%[1]d@1.%[2]d.0.tgz", "by": "dev%[2]d@example.com"},`, i, i%40)
		}),
		"matrix": rows(func(int) string {
			return fmt.Sprint(random.IntN(1e3), random.IntN(1e5), random.IntN(10), random.IntN(1e6), random.IntN(100), random.IntN(1e3))
		}),
		"access-log": rows(func(i int) string {
			return fmt.Sprintf(`10.%d.%d.%d - - [%s] "GET /api/v1/auth/token?page=%d HTTP/1.1" 200 %d "https://shop.internal/keys" "curl/8.5.0"`,
				random.IntN(256), random.IntN(256), random.IntN(256), moment(i).Format("02/Jan/2006:15:04:05 -0700"), random.IntN(50), random.IntN(1e5))
		}),
		"json-log": rows(func(i int) string {
			return fmt.Sprintf(`{"time":%q,"level":"info","msg":"token refreshed","trace_id":%q,"cache_key":"user:%d","unit":"app@%d.service","ms":%.3f}`,
				moment(i).Format(time.RFC3339Nano), hex(32), random.IntN(1e7), i%8, 90*random.Float64())
		}),
	}
}

// BenchmarkPreset gives the speed of the preset's rules on source code, and as a share of the
// default's. The two take turns, so that the machine's load tells on both. The aim is 70% of the
// first release's default, which had 0.6 of this one's speed: rigs/credentials.sh runs that too.
func BenchmarkPreset(b *testing.B) {
	all := bodies(sourceCode(b), 128<<10, quoters["javascript"])
	var spent [2]time.Duration
	total := 0
	for b.Loop() {
		for i, p := range []*Policy{defaultPolicy(), presetPolicy()} {
			scan, start := scanWith(p), cpuTime(b)
			for _, body := range all {
				scan(body)
				total += i * len(body)
			}
			spent[i] += cpuTime(b) - start
		}
	}
	share := spent[0].Seconds() / spent[1].Seconds()
	b.ReportMetric(float64(total)/spent[1].Seconds()/1e6, "MB/cpu-s")
	if b.ReportMetric(100*share, "%-of-default"); share < 0.4 {
		b.Errorf("only %.0f%% of the default's speed", 100*share)
	}
}

func personalPolicy(tb testing.TB) *Policy {
	tb.Helper()
	o := presetOptions
	o.Detectors = []string{"secrets", "credentials", "pii"}
	return mustCompile(tb, o)
}

// BenchmarkAddressBook has a finding in every row, which no first pass can spare it.
func BenchmarkAddressBook(b *testing.B) {
	var rows strings.Builder
	for random := seeded(32); rows.Len() < 2<<20; {
		name := randomText(random, "abcdefghiklmnoprstu", 7)
		fmt.Fprintf(&rows, "%d,%s,%[2]s@quillfern.io,Lisbon,2026-01-04,active\n", random.IntN(1e6), name)
	}
	measure(b, "csv", bodies(rows.String(), 128<<10, quoters["javascript"]), scanWith(personalPolicy(b)))
}

// BenchmarkOrdinaryFiles fails under 50 MB for a second of CPU.
func BenchmarkOrdinaryFiles(b *testing.B) {
	scan, files := scanWith(personalPolicy(b)), ordinaryFiles(b)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if rate := measure(b, name, bodies(files[name], 128<<10, quoters["javascript"]), scan); rate > 0 && rate < 50e6 {
			b.Errorf("%s: only %.0f MB/s", name, rate/1e6)
		}
	}
}
