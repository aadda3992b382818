package canonical

// What skipText passed over.
const (
	sawEscape = 1 << iota
	sawWide   // a byte outside ASCII
)

// skipTextPortable returns the length of the run at the start of s that is
// valid inside a JSON string, UTF-8 aside. It may stop early at a backslash
// that starts an escape; otherwise it stops at a quote, a control character or
// the end.
func skipTextPortable(s []byte) (n int, saw uint8) {
	var all byte
	for ; n < len(s); n++ {
		c := s[n]
		if c < ' ' || c == '"' || c == '\\' {
			break
		}
		all |= c
	}
	return n, all >> 7 * sawWide
}
