//go:build !race

package privacy

const (
	raced         = false
	tokensPerRule = 8
	corpusDir     = "."
)
