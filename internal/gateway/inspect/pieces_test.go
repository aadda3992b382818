package inspect

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/canonical"
)

// Few texts and few places make the same edits meet in many orders, and in one splice or several.
func TestOneDigestNeverStandsForTwoTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(19, 5))
	element := `"` + strings.Repeat("0123456789", 900) + `"`
	texts, derived, repeated := map[[32]byte]string{}, 0, 0
	var pieces Pieces
	for range 600 {
		body := []byte(`{"model":"m","messages":[` + strings.Repeat(element+",", 2+random.IntN(4)) + element + `]}`)
		var doc canonical.Document
		_ = doc.Parse(body)
		pieces.Reset()
		pieces.Of(&doc)
		for range 3 {
			var edits canonical.Splice
			for message := range doc.Root().Get("messages").Elements() {
				at := message.Span().Start + 1
				for range random.IntN(3) {
					start := at + random.IntN(2)
					at = start + random.IntN(2)
					edits.Replace(canonical.Span{Start: start, End: at}, []string{"", "a", "bc"}[random.IntN(3)])
				}
				if end := message.Span().End; random.IntN(40) == 0 && body[end] == ',' { // two become one, perhaps across a seam
					edits.Replace(canonical.Span{Start: end - 1, End: end + len(`,"`)})
				}
			}
			body = edits.Append(nil, body)
			if err := doc.ParseEdited(body, &edits); err != nil {
				t.Fatal(err)
			}
			pieces.Follow(&edits)
			derived += len(pieces.list)
			from := 0
			for _, piece := range pieces.Of(&doc) {
				text := body[from:piece.End]
				if known, seen := texts[piece.Digest]; !seen {
					texts[piece.Digest] = string(text)
				} else if repeated++; known != string(text) {
					t.Fatalf("%.40s and %.40s have one digest", known, text)
				}
				if from = piece.End; from < len(body) && doc.StringAt(canonical.Span{Start: from, End: from + 1}).Exists() {
					t.Fatalf("a piece ends at %d, within a string", from)
				}
			}
			if from != len(body) {
				t.Fatalf("the pieces end at %d of %d bytes", from, len(body))
			}
		}
	}
	if derived < 4000 || repeated < 1000 {
		t.Errorf("only %d digests followed a splice, and %d were met again", derived, repeated)
	}
}
