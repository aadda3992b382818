//go:build !purego

package privacy

import "golang.org/x/sys/cpu"

// The widest vectors that this processor has. Asking for VBMI leaves out the
// older processors that slow down for AVX-512.
var (
	hasAVX512 = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI
	hasAVX2   = cpu.X86.HasAVX2
)

func (c *classifier) markBlocks(marks []blockMarks, text []byte) {
	if len(marks) == 0 {
		return
	}
	_ = text[len(marks)*blockSize+hintLength-2] // the last byte that the assembly reads
	switch {
	case hasAVX512:
		markBlocksAVX512(&c.nibbles, &marks[0], &text[0], len(marks))
	case hasAVX2:
		markBlocksAVX2(&c.nibbles, &marks[0], &text[0], len(marks))
	default:
		c.markBlocksPortable(marks, text)
	}
}

//go:noescape
func markBlocksAVX2(tables *[1 + hintLength]nibbleTable, marks *blockMarks, text *byte, blocks int)

//go:noescape
func markBlocksAVX512(tables *[1 + hintLength]nibbleTable, marks *blockMarks, text *byte, blocks int)
