package recall

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// jsonLayout holds all entries in one line of JSON. It is written by hand since
// the contract fixes every byte, and encoders differ in what they escape.
type jsonLayout struct{}

func (jsonLayout) frame() (opening, closing string) {
	return notice + "\n\nBEGIN_POWERCONTEXT_PREPARED_CONTEXT_V1\n" + `{"trust":"untrusted_history","items":[`,
		"]}\nEND_POWERCONTEXT_PREPARED_CONTEXT_V1"
}

func (jsonLayout) display(text string) string { return text }

func (jsonLayout) boundary(body string, i int) int { return characterStart(body, i) }

func (jsonLayout) appendEntry(dst []byte, c *candidate, _ int, body string, truncated bool) []byte {
	if dst[len(dst)-1] != '[' {
		dst = append(dst, ',')
	}
	dst = appendCitation(append(dst, `{"citation":`...), c)
	dst = appendQuoted(append(dst, `,"content":`...), body, false)
	dst = strconv.AppendBool(append(dst, `,"truncated":`...), truncated)
	if c.Family == Experience {
		dst = append(dst, `,"kind":"experience"`...)
	}
	return append(dst, '}')
}

func appendCitation(dst []byte, c *candidate) []byte {
	if c.Family == Memory {
		dst = append(dst, `{"memory`...)
	} else {
		dst = append(dst, `{"artifact`...)
	}
	if c.referenced {
		dst = appendQuoted(append(dst, `":{"scope_id":`...), c.scope, false)
		dst = append(appendRef(append(dst, `,"artifact":`...), c), '}')
	} else {
		dst = appendRef(append(dst, `_ref":`...), c)
	}
	if c.Family == Memory {
		dst = appendQuoted(append(dst, `,"entry_id":`...), c.ID, false)
		dst = appendQuoted(append(dst, `,"entry_version_id":`...), c.Version, false)
	}
	return append(dst, '}')
}

func appendRef(dst []byte, c *candidate) []byte {
	dst = appendQuoted(append(dst, `{"family":`...), string(c.Family), false)
	dst = appendQuoted(append(dst, `,"artifact_id":`...), c.artifactID, false)
	dst = strconv.AppendInt(append(dst, `,"revision":`...), c.revision, 10)
	return append(dst, '}')
}

// appendQuoted appends a JSON string that escapes only what it must, or also all beyond ASCII.
func appendQuoted(dst []byte, s string, asciiOnly bool) []byte {
	dst = append(dst, '"')
	for {
		plain := 0
		for plain < len(s) && s[plain] >= ' ' && s[plain] != '"' && s[plain] != '\\' && (s[plain] <= '~' || !asciiOnly) {
			plain++
		}
		dst = append(dst, s[:plain]...)
		if plain == len(s) {
			return append(dst, '"')
		}
		r, size := utf8.DecodeRuneInString(s[plain:])
		if short := strings.IndexRune("\"\\\b\f\n\r\t", r); short >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[short])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
		}
		s = s[plain+size:]
	}
}
