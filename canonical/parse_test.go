package canonical

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// agreeWithJSONText holds the parser to jsontext, but for depth and unpaired surrogates.
func agreeWithJSONText(t *testing.T, src []byte) {
	t.Helper()
	var doc Document
	err := doc.Parse(src)
	if fault, ok := errors.AsType[*SyntaxError](err); ok && strings.HasPrefix(fault.Reason, "nesting") {
		return
	}
	// AllowInvalidUTF8 admits unpaired surrogates; real invalid UTF-8 is judged beside it.
	lenient := jsontext.AllowInvalidUTF8(true)
	if want := jsontext.Value(src).IsValid(lenient) && utf8.Valid(src); want != (err == nil) {
		t.Fatalf("Parse(%q) = %v, but valid is %v", src, err, want)
	}
	if err != nil {
		return
	}
	tokens := jsontext.NewDecoder(bytes.NewReader(src), lenient)
	for i := range doc.nodes {
		token, _ := tokens.ReadToken()
		for token.Kind() == '}' || token.Kind() == ']' {
			token, _ = tokens.ReadToken()
		}
		v := Value{&doc, int32(i)}
		if got := jsontext.Value(v.Raw()); got.Kind() != token.Kind() || !got.IsValid(lenient) {
			t.Fatalf("in %q, node %d is %q where the token is %v", src, i, got, token)
		}
		if v.Kind() == String && string(v.Text()) != token.String() {
			t.Fatalf("in %q, node %d reads %q, want %q", src, i, v.Text(), token.String())
		}
	}
	for token, err := tokens.ReadToken(); !errors.Is(err, io.EOF); token, err = tokens.ReadToken() {
		if token.Kind() != '}' && token.Kind() != ']' {
			t.Fatalf("in %q, %v has no node", src, token)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[]`, `{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `{"\u0061":1,"a":2}`, `{"":1,"":2}`, `[1,]`, `{"a":1,}`, `{"a"}`,
		`-`, `-0`, `01`, `1.`, `1e`, `1.e3`, `-1.5E+10`, `tru`, `nul`, `truefalse`, `"\ud83d"`, `"\ud83d\ude00"`, `"\ud83d\u0041"`,
		`"\x"`, `"\u12"`, "\"\t\"", "\"\xff\"", "\"\xed\xa0\x80\"", "\ufeff{}", "{}\x00", `{"a":[{"b":null}],"c":"你好"} `,
		`"` + strings.Repeat(`ab\\\"\n\u00e9é`, 20) + `"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(agreeWithJSONText)
}

// randomText returns the inside of a string, mostly valid and dense with escapes.
func randomText(random *rand.Rand) []byte {
	valid := []string{"a", "n", "word ", `\\`, `\\\\`, `\"`, `\n`, `\t`, `\r`, `\f`, `\b`, `\/`, `\u00e9`, `\uABCF`, `\ud83d`, "é", "你", strings.Repeat("x", 61)}
	invalid := []string{`\`, `"`, "\n", "\x00", "\x1f", "\xff", `\u12`, `\u00g0`, `\u:000`, `\uFfG0`, "\\u000\xb0", "\\u@000", `\N`, `\>`, "\\\x00", "\\é", "\xe4"}
	var text []byte
	for range random.IntN(120) {
		if random.IntN(150) == 0 {
			text = append(text, invalid[random.IntN(len(invalid))]...)
		}
		text = append(text, valid[random.IntN(len(valid))]...)
	}
	return text
}

func TestStringsAgreeWithJSONTextAtEveryAlignment(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		agreeWithJSONText(t, fmt.Appendf(nil, `["%s"%s]`, randomText(random), strings.Repeat(" ", random.IntN(100))))
	}
}

func TestSkipTextAgreesWithItsPortableTwin(t *testing.T) {
	// They may stop at different escapes, so compare where a whole string ends.
	end := func(skip func([]byte) (int, uint8), s []byte) (i int, saw uint8) {
		for {
			n, more := skip(s[i:])
			if i, saw = i+n, saw|more; i+1 >= len(s) || s[i] != '\\' || shortEscapes[s[i+1]] == 0 && s[i+1] != 'u' {
				return i, saw
			}
			i, saw = i+2, saw|sawEscape
		}
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range 20000 {
		text := randomText(random)
		got, gotSaw := end(skipText, text)
		want, wantSaw := end(skipTextPortable, text)
		if closed := want < len(text) && text[want] == '"'; got != want || closed && gotSaw != wantSaw {
			t.Fatalf("%q: stopped at %d having seen %b, want %d and %b", text, got, gotSaw, want, wantSaw)
		}
	}
}

func TestFaultsSayWhatAndWhere(t *testing.T) {
	var wide strings.Builder
	for i := range 500 {
		fmt.Fprintf(&wide, `"k%d":0,`, i)
	}
	for src, want := range map[string]string{
		`{"a":1,"\u0061":2}`:               "duplicate key at byte 7",
		`{"x":{"\u0061":1,"a":2}}`:         "duplicate key at byte 17",
		`{` + wide.String() + `"k499":1}`:  fmt.Sprintf("duplicate key at byte %d", wide.Len()+1),
		`{"a":"b`:                          "unexpected end of JSON at byte 7",
		"{\"a\":\"\n\"}":                   "unescaped control character in a string at byte 6",
		"[\"\xff\"]":                       "invalid UTF-8 in the string at byte 1",
		"\ufeff{}":                         "a byte order mark, which JSON does not allow, at byte 0",
		strings.Repeat("[", MaxDepth+1000): "nesting deeper than 64 levels at byte 64",
	} {
		if err := new(Document).Parse([]byte(src)); err == nil || err.Error() != want {
			t.Errorf("Parse(%.40q) = %v, want %s", src, err, want)
		}
	}
	if err := new(Document).Parse([]byte(strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth))); err != nil {
		t.Errorf("the deepest allowed nesting: %v", err)
	}
}

func history(t testing.TB, messages, size int) []byte {
	t.Helper()
	source, err := os.ReadFile("parse.go")
	if err != nil {
		t.Fatal(err)
	}
	body := []byte(`{"model":"m","messages":[`)
	for i := range messages {
		body = append(AppendEscaped(append(body, `{"role":"user","content":"`...), source[i*37%4000:][:size]), `"},`...)
	}
	return append(body[:len(body)-1], "]}"...)
}

func TestAWarmParseDoesNotAllocate(t *testing.T) {
	var doc Document
	body := history(t, 100, 1200)
	if allocs := testing.AllocsPerRun(10, func() { _ = doc.Parse(body) }); allocs != 0 || !doc.Root().Exists() {
		t.Errorf("%v allocations, parsed: %v", allocs, doc.Root().Exists())
	}
}

func BenchmarkParse(b *testing.B) {
	body := history(b, 100, 1200)
	b.Run("canonical", func(b *testing.B) {
		var doc Document
		b.SetBytes(int64(len(body)))
		for b.Loop() {
			_ = doc.Parse(body)
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		b.SetBytes(int64(len(body)))
		for b.Loop() {
			jsontext.Value(body).IsValid()
		}
	})
}
