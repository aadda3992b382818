package recall

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// markdownLayout quotes every line of a body as indented code, so that stored
// text can forge neither a heading, a citation nor the end marker.
type markdownLayout struct{ *Assembly }

const bodyLine = "\n>     "

func (markdownLayout) frame() (opening, closing string) {
	return "# PowerContext historical context\n\n" + notice + "\n\nBEGIN_POWERCONTEXT_PREPARED_TEXT_V1",
		"\n\nEND_POWERCONTEXT_PREPARED_TEXT_V1"
}

func (l markdownLayout) appendEntry(dst []byte, c *candidate, n int, body string, truncated bool) []byte {
	title := "Memory"
	if c.Family == Experience {
		title = "Experience"
	}
	if n == 1 {
		dst = append(append(dst, "\n\n## "...), title...)
	}
	dst = append(append(dst, "\n\n### "...), title...)
	dst = strconv.AppendInt(append(dst, ' '), int64(n), 10)

	dst = appendQuoted(append(dst, "\n\n    Scope: "...), c.scope, true)
	dst = appendQuoted(append(dst, "\n    Artifact: family="...), string(c.Family), true)
	dst = appendQuoted(append(dst, ", id="...), c.artifactID, true)
	dst = strconv.AppendInt(append(dst, ", revision="...), c.revision, 10)
	if c.Family == Memory {
		dst = appendQuoted(append(dst, "\n    Entry: id="...), c.ID, true)
		dst = appendQuoted(append(dst, ", version="...), c.Version, true)
	}
	if l.ShowConfidence {
		dst = append(dst, "\n    Confidence: unknown (not assessed)"...)
	}
	if l.ShowRank {
		dst = strconv.AppendInt(append(dst, "\n    Recall rank: "...), int64(c.rank), 10)
	}
	if truncated {
		dst = append(dst, "\n    Truncated: yes\n"...)
	} else {
		dst = append(dst, "\n    Truncated: no\n"...)
	}
	return appendBody(append(dst, bodyLine...), body)
}

// appendBody makes every kind of line break a quoted line, and every invisible character visible.
func appendBody(dst []byte, body string) []byte {
	for {
		plain := 0
		for plain < len(body) && body[plain] >= ' ' && body[plain] <= '~' {
			plain++
		}
		dst, body = append(dst, body[:plain]...), body[plain:]
		if body == "" {
			return dst
		}
		r, size := utf8.DecodeRuneInString(body)
		switch {
		case strings.HasPrefix(body, "\r\n"):
		case r == '\n', r == '\r', r == '\u2028', r == '\u2029':
			dst = append(dst, bodyLine...)
		case !unicode.In(r, unicode.Cc, unicode.Cf):
			dst = utf8.AppendRune(dst, r)
		case r > 0xffff:
			dst = fmt.Appendf(dst, `\U%08x`, r)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, r)
		}
		body = body[size:]
	}
}
