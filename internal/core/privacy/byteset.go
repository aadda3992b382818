package privacy

import "math/bits"

// byteSet is a set of byte values.
type byteSet [4]uint64

const (
	digits       = "0123456789"
	alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" + digits
)

var (
	hexBytes    = setOf(digits + "abcdefABCDEF")
	wordBytes   = setOf(alphanumeric + "_")
	base64Bytes = setOf(alphanumeric + "+/-_")
	// tokenBytes are what the well-known token formats are made of.
	tokenBytes = setOf(alphanumeric + "+/-_=.~")
	// escapeBytes are what escapes, colour codes and wrapped base64 are themselves made of.
	escapeBytes = base64Bytes.union(setOf("\\%\r\n\x1b[;"))
	// plainBytes are those that JSON need not escape.
	plainBytes    = rangeOf(' ', 0xff).minus(setOf(`"\`))
	nonASCIIBytes = rangeOf(0x80, 0xff)
)

func setOf(members string) byteSet {
	var s byteSet
	for i := range len(members) {
		s.add(members[i])
	}
	return s
}

func rangeOf(lo, hi byte) byteSet {
	var s byteSet
	for b := int(lo); b <= int(hi); b++ {
		s.add(byte(b))
	}
	return s
}

func (s *byteSet) add(b byte)      { s[b>>6] |= 1 << (b & 63) }
func (s *byteSet) has(b byte) bool { return s[b>>6]>>(b&63)&1 != 0 }

func (s *byteSet) hasNonASCII() bool { return s[2]|s[3] != 0 }

func (s *byteSet) within(t byteSet) bool { return s.minus(t) == byteSet{} }

func (s byteSet) union(t byteSet) byteSet {
	return byteSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}

func (s byteSet) minus(t byteSet) byteSet {
	return byteSet{s[0] &^ t[0], s[1] &^ t[1], s[2] &^ t[2], s[3] &^ t[3]}
}

// hasAll reports whether every byte of text is a member.
func (s *byteSet) hasAll(text []byte) bool {
	for _, b := range text {
		if !s.has(b) {
			return false
		}
	}
	return true
}

// members yields the bytes of the set in ascending order.
func (s byteSet) members(yield func(byte) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(byte(i<<6 | bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}
