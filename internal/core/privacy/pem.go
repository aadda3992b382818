package privacy

import (
	"bytes"
	"regexp"
	"unicode"

	"github.com/pcgateway/pcgateway/canonical"
)

const (
	shortestKeyLine = 40
	// longestKeyGap is room for what a log, a search or a program puts between a
	// key's lines, and for its short last line.
	longestKeyGap = 256
)

var (
	keyLineBytes = setOf(alphanumeric + "+/=")
	// keyEdge captures a footer. The next header also ends a key.
	keyEdge = regexp.MustCompile(`(?i)^-----(?:BEGIN|(END[ A-Z0-9_-]{0,40}KEY(?: BLOCK)?-----))`)
)

// wholeKey extends a private key's header and first line to its footer or, if it
// is cut short, to its last line. A mask over less would hide the header from
// the next check, and let the rest go.
func wholeKey(text []byte, key canonical.Span) spans {
	for at := key.End; at < min(len(text), key.End+longestKeyGap); at++ {
		if text[at] == '-' {
			if edge := keyEdge.FindSubmatchIndex(text[at:min(len(text), at+longestKeyGap)]); edge != nil {
				if edge[3] > 0 {
					key.End = at + edge[3]
				}
				break
			}
		}
		end := at
		for end < len(text) && keyLineBytes.has(text[end]) {
			end++
		}
		// A hash has no capitals.
		if end-at >= shortestKeyLine && bytes.ContainsFunc(text[at:end], unicode.IsUpper) {
			key.End = end
		}
		at = max(at, end-1)
	}
	return spans{key}
}
