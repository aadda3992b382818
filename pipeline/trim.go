package pipeline

import "bytes"

// TrimPieces drops the white space around a text that is given as the insides
// of JSON strings, and returns no piece if nothing else is there. Clients drop
// blank parts of an answer, so a Form should not depend on them.
func TrimPieces(pieces [][]byte) [][]byte {
	for len(pieces) > 0 {
		first, last := &pieces[0], &pieces[len(pieces)-1]
		if len(*first) == 0 {
			pieces = pieces[1:]
		} else if len(*last) == 0 {
			pieces = pieces[:len(pieces)-1]
		} else if n := leadingSpace(*first); n > 0 {
			*first = (*first)[n:]
		} else if n := trailingSpace(*last); n > 0 {
			*last = (*last)[:len(*last)-n]
		} else {
			break
		}
	}
	return pieces
}

// spaceWidths are the lengths of a character, a short escape and a long one.
var spaceWidths = [...]int{len(` `), len(`\n`), len(`\u000a`)}

func leadingSpace(escaped []byte) (width int) {
	for _, width = range spaceWidths {
		if width <= len(escaped) && isSpace(escaped[:width]) {
			return width
		}
	}
	return 0
}

func trailingSpace(escaped []byte) (width int) {
	for _, width = range spaceWidths {
		if rest := len(escaped) - width; rest >= 0 && isSpace(escaped[rest:]) {
			if backslashes := rest - len(bytes.TrimRight(escaped[:rest], `\`)); backslashes%2 == 0 {
				return width
			}
		}
	}
	return 0
}

func isSpace(unit []byte) bool {
	switch string(unit) {
	case ` `, `\n`, `\t`, `\r`, `\u0020`, `\u0009`, `\u000a`, `\u000A`, `\u000d`, `\u000D`:
		return true
	}
	return false
}
