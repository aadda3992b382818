package canonical

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var insertions = []string{
	"", "x", `\n`, `\`, `"`, `","a":"`, `,"z":[1,{"y":2}]`, `,"a":1`, "[", "]", "}", `{"k":`, "0", " ", "é", "\xff", `"],["`, strings.Repeat("[", MaxDepth-3),
}

// editAtRandom holds ParseEdited to Parse, for a few rounds of edits. It returns how many were valid.
func editAtRandom(t *testing.T, src []byte, seed uint64) (valid int) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 19))
	var doc, fresh Document
	_ = doc.Parse(src)
	for range 3 {
		var edits Splice
		for at := random.IntN(len(src) + 1); at <= len(src); at += random.IntN(2*len(src) + 1) {
			end := min(at+random.IntN(4)/3*random.IntN(8), len(src))
			edits.Replace(Span{at, end}, insertions[random.IntN(len(insertions))])
			if at = end; len(src) == 0 {
				break
			}
		}
		edited := edits.Append(nil, src)
		room := make([]byte, len(src)+edits.Added()+random.IntN(3)*random.IntN(20))
		lead := random.IntN(len(room) - len(src) + 1)
		if at := edits.Apply(room, Span{lead, lead + copy(room[lead:], src)}); !slices.Equal(room[at.Start:at.End], edited) {
			t.Fatalf("%q became %q in place, and %q in a copy", src, room[at.Start:at.End], edited)
		}
		got, want := doc.ParseEdited(edited, &edits), fresh.Parse(edited)
		if fmt.Sprint(got) != fmt.Sprint(want) || !slices.Equal(doc.nodes, fresh.nodes) {
			t.Fatalf("%q became %q, which reads as %v, %v; want %v, %v", src, edited, doc.nodes, got, fresh.nodes, want)
		}
		if src = edited; got == nil {
			valid++
		}
	}
	return valid
}

const editable = `{"a":"one two three", "b":[{"a":"four \"five\""},["six",[[7.5]]],null,{}],"seven eight":{"c":"nine ten eleven"}}`

func TestAnEditNearTheStartLeavesTheRestInPlace(t *testing.T) {
	var edits Splice
	edits.Insert(len(`{"a":"`), "zero ")
	room := []byte("      " + editable)
	if got, want := edits.Apply(room, Span{6, len(room)}), (Span{1, len(room)}); got != want {
		t.Errorf("the text lies at %v, want %v", got, want)
	}
}

func TestAnEditedTextReadsAsAFreshOne(t *testing.T) {
	valid := 0
	for seed := range uint64(30_000) {
		valid += editAtRandom(t, []byte(editable), seed)
	}
	if valid < 5000 {
		t.Errorf("only %d edits left valid JSON", valid)
	}
}

func TestAnEditCannotCarryValuesBelowTheDeepestLevel(t *testing.T) {
	src := []byte(strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth))
	var edits Splice
	edits.Insert(0, "[")
	edits.Insert(len(src), "]")
	if err := parsed(t, string(src)).ParseEdited(edits.Append(nil, src), &edits); err == nil {
		t.Error("it was accepted")
	}
}

func TestWhatNoEditTouchesIsNotReadAgain(t *testing.T) {
	doc := parsed(t, editable)
	var edits Splice
	edits.Insert(len(`{"a":"one`), " and a half")
	edited := edits.Append(nil, []byte(editable))
	edited[strings.Index(string(edited), "nine")] = 0 // which a parser would refuse
	if err := doc.ParseEdited(edited, &edits); err != nil || !doc.Root().Get("a").Is("one and a half two three") {
		t.Errorf("it reads %s, %v", doc.Root().Raw(), err)
	}
}

func FuzzParseEdited(f *testing.F) {
	f.Add([]byte(editable), uint64(1))
	f.Fuzz(func(t *testing.T, src []byte, seed uint64) { editAtRandom(t, src, seed) })
}
