//go:build !amd64 || purego

package privacy

func (c *classifier) markBlocks(marks []blockMarks, text []byte) { c.markBlocksPortable(marks, text) }
