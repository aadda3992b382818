//go:build race

package privacy

const (
	raced         = true
	tokensPerRule = 1
	corpusDir     = "src/net"
)
