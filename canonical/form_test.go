package canonical

import (
	"encoding/hex"
	"fmt"
	"testing"
)

func parsed(t *testing.T, src string) *Document {
	t.Helper()
	doc := new(Document)
	if err := doc.Parse([]byte(src)); err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestFormsAreEqualExactlyWhenTheMeaningIs(t *testing.T) {
	meanings := [][]string{
		{`{"a":1,"b":"é"}`, ` { "b" : "\u00e9", "\u0061" : 1.0 }`, `"{\"b\":\"é\",\"a\":1e0}"`},
		{`{}`, `""`, `"{ }"`},
		{`{"a":null}`},
		{`["ab","c"]`},
		{`["a","bc"]`},
		{`[["a"],"bc"]`},
		{`{"ab":"c"}`},
		{`["1"]`},
		{`[1]`, `[10e-1]`},
		{`[0.5]`, `[5E-1]`},
		{`[9007199254740993]`},
		{`[9007199254740992]`},
		{`"{\"a\":"`},
		{`true`},
		{`false`},
	}
	var form Form
	owners := map[Digest]int{}
	for i, spellings := range meanings {
		for _, src := range spellings {
			form.Embedded(parsed(t, src).Root())
			digest, _ := form.Sum()
			if owner, seen := owners[digest]; seen && owner != i {
				t.Errorf("%s has the form of %s", src, meanings[owner][0])
			}
			owners[digest] = i
		}
	}
	if len(owners) != len(meanings) {
		t.Errorf("%d forms for %d meanings", len(owners), len(meanings))
	}
}

// TestStoredAnchorsAndBlocksKeepTheirBytes fails on a change that would end
// every stored conversation, or every cached prefix.
func TestStoredAnchorsAndBlocksKeepTheirBytes(t *testing.T) {
	var form Form
	form.Label("user")
	form.Text([]byte(`a\n`), []byte(`\u4f60`))
	form.Value(parsed(t, `{"z":[1.50,true,null],"id":"ignored","a":{"b":"c"},"none":null}`).Root(), "id")
	digest, _ := form.Sum()
	chain := NewChain([]byte("key"), "a", "b")
	first := chain.Next(Anchor{}, digest)
	second := chain.Next(first, digest)
	if got := hex.EncodeToString(second[:]); got != "7958034fac0fab930bcd287b40c47c4590acb8bda018b4ca63d8685faa9dd7f1" {
		t.Errorf("the anchor is %s", got)
	}
	if first == second || NewChain([]byte("key"), "ab", "").Next(Anchor{}, digest) == first {
		t.Error("an anchor does not depend on its place and its partition")
	}
	if got := string(AppendEscaped(nil, "\"\\/\n\r\t\b\x00\x7f<é\u2028")); got != `\"\\/\n\r\t\u0008\u0000`+"\x7f<é\u2028" {
		t.Errorf("text is escaped as %q", got)
	}
}

func TestPlaces(t *testing.T) {
	const src = `{"messages":[7,{"mine":{"content":"text"}}]}`
	doc := parsed(t, src)
	known := func(key string) bool { return key != "mine" }
	for offset, want := range map[int]string{0: "$", 3: "messages", 13: "messages[0]", 18: "messages[1].*", 36: "messages[1].*.content"} {
		if got := doc.Path(offset, known); got != want {
			t.Errorf("byte %d is at %s, want %s", offset, got, want)
		}
	}
	for span, want := range map[Span]string{{35, 39}: `"text"`, {36, 37}: `"text"`, {34, 39}: "", {35, 40}: "", {17, 21}: "", {13, 14}: ""} {
		if got := string(doc.StringAt(span).Raw()); got != want {
			t.Errorf("%s is within %q, want %q", src[span.Start:span.End], got, want)
		}
	}
}

func TestMiscasedKeys(t *testing.T) {
	for src, want := range map[string]string{
		`{"role":1,"myField":2}`: "", `{"Role":1}`: "Role", `{"a":1,"A":2}`: "A", `{"task":1,"taſK":2}`: "taſK",
	} {
		if got := string(parsed(t, src).Root().Miscased("role").Text()); got != want {
			t.Errorf("in %s the miscased key is %q, want %q", src, got, want)
		}
	}
}

func ExampleSplice() {
	body := []byte(`{"model": "alias", "n": 1.0, "prompt": "Hi"}`)
	var doc Document
	if err := doc.Parse(body); err != nil {
		panic(err)
	}
	var edits Splice
	edits.Set(doc.Root(), "store", "false")
	edits.Set(doc.Root(), "model", `"real"`)
	edits.InsertText(doc.Root().Get("prompt").Span().End-1, "\n\n\"context\"")
	fmt.Printf("%s\n", edits.Append(nil, body))
	// Output: {"model": "real", "n": 1.0, "prompt": "Hi\n\n\"context\"","store":false}
}
