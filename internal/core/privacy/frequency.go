package privacy

// frequencies are rough shares of each byte in code and prose. They steer the
// choice of anchors, and so affect speed only.
var frequencies = func() (shares [256]float64) {
	for b := ' '; b <= 0xff; b++ {
		shares[b] = 0.002
	}
	share := 0.08
	for _, letter := range "etrnsiaolcdupfhmgbvywxkqjz" {
		shares[letter], shares[letter-'a'+'A'] = share, share/8
		share *= 0.86
	}
	for _, b := range `.,()/_=:"01` {
		shares[b] = 0.012
	}
	// Dashes are rarer than this, but come in long rows.
	shares[' '], shares['\\'], shares['-'] = 0.12, 0.06, 0.08
	return shares
}()

// likelihood is a rough chance that text matches classes at a position.
func likelihood(classes ...byteSet) float64 {
	product := 1.0
	for _, class := range classes {
		sum := 0.0
		for b := range class.members {
			sum += frequencies[b]
		}
		product *= min(sum, 1)
	}
	return product
}
