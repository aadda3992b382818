//go:build !purego

package privacy

import "golang.org/x/sys/cpu"

func (c *classifier) markBlocks(marks []blockMarks, text []byte) {
	switch {
	case !cpu.X86.HasAVX2:
		c.markBlocksPortable(marks, text)
	case len(marks) > 0:
		_ = text[len(marks)*blockSize+hintLength-2] // the last byte that the assembly reads
		markBlocksAVX2(&c.nibbles, &marks[0], &text[0], len(marks))
	}
}

//go:noescape
func markBlocksAVX2(tables *[1 + hintLength]nibbleTable, marks *blockMarks, text *byte, blocks int)
