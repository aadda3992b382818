package privacy

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/pcgateway/pcgateway/canonical"
)

const (
	privateKeyRule = "private-key"

	shortestKeyLine = 40
	// longestKeyGap is room for what a log, a search or a program puts between a
	// key's lines, and for its short last line.
	longestKeyGap = 256
	longestFooter = len("-----END KEY BLOCK-----") + 40
	pemDashes     = "-----"
)

var (
	keyLineBytes = setOf(alphanumeric + "+/=")
	// keyEdge captures a footer. The next header also ends a key.
	keyEdge = regexp.MustCompile(`(?i)^-----(?:BEGIN|(END[ A-Z0-9_-]{0,40}KEY(?: BLOCK)?-----))`)
)

// wholeKey extends a private key's header and first line to its footer or, if it
// is cut short, to its last line. A mask over less would hide the header from
// the next check, and let the rest go.
func wholeKey(found spans, text []byte, key canonical.Span) spans {
	lines, end := keyLines(text, key.Start)
	for i := 0; end == 0 && i < len(lines); i++ {
		if i > 0 && !continuesKey(text, lines[i-1], lines[i]) {
			break
		}
		key.End = max(key.End, lines[i].End)
	}
	return append(found, canonical.Span{Start: key.Start, End: max(key.End, end)})
}

// pastKey is how far wholeKey looks: to a footer, or else to a gap after the last line.
func pastKey(text []byte, end int) int {
	if holdsAt(text, end-len(pemDashes), pemDashes) {
		return end
	}
	lines, _ := keyLines(text, end-len(pemDashes))
	if len(lines) > 0 {
		end = lines[len(lines)-1].End
	}
	// A line or a footer that starts within the gap is read to its end.
	for end += longestKeyGap; end < len(text) && keyLineBytes.has(text[end]); {
		end++
	}
	return end + longestFooter
}

// keyLines returns the base64 that follows a header, and the end of the footer,
// or zero if there is none.
func keyLines(text []byte, header int) (lines spans, end int) {
	for at, last := header+len(pemDashes), header; at < min(len(text), last+longestKeyGap); at++ {
		if holdsAt(text, at, pemDashes) {
			if edge := keyEdge.FindSubmatchIndex(text[at:min(len(text), at+longestKeyGap)]); edge != nil && edge[3] > 0 {
				return lines, at + edge[3]
			} else if edge != nil {
				break
			}
		}
		start, capitals := at, 0
		for ; at < len(text) && keyLineBytes.has(text[at]); at++ {
			if 'A' <= text[at] && text[at] <= 'Z' {
				capitals++
			}
		}
		// Two in five are capitals, far more than in a path, a name or a hash.
		if at-start >= shortestKeyLine && 6*capitals >= at-start {
			lines, last = append(lines, canonical.Span{Start: start, End: at}), at
		}
		at = max(start, at-1)
	}
	return lines, 0
}

// continuesKey tells the next line of a key from other base64 that follows one.
func continuesKey(text []byte, line, next canonical.Span) bool {
	// The n of a \n, or a diff's +, counts towards a line.
	if wider := (next.End - next.Start) - (line.End - line.Start); -1 <= wider && wider <= 1 {
		return true
	}
	return !bytes.ContainsFunc(text[line.End:next.Start], unicode.IsLetter)
}

// keyMaterial leaves out what stands between a key's lines, which must neither
// change its fingerprint nor get it past an allowlist.
func keyMaterial(key string) string {
	lines, _ := keyLines([]byte(key), 0)
	if len(lines) == 0 {
		return key
	}
	label, _, _ := strings.Cut(key[len(pemDashes):], pemDashes)
	pieces := []string{pemDashes + label + pemDashes}
	for _, line := range lines {
		pieces = append(pieces, key[line.Start:line.End])
	}
	return strings.Join(pieces, "\n")
}

// materialLines returns the lines of base64 in what keyMaterial has returned.
func materialLines(material string) []string { return strings.Split(material, "\n")[1:] }
