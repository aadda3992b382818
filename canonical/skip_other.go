//go:build !amd64

package canonical

func skipText(s []byte) (n int, saw uint8) { return skipTextPortable(s) }
