//go:build !purego

#include "textflag.h"

// SPLIT puts the low halves of 32 bytes in Y0 and the high ones in Y1.
#define SPLIT(offset) \
	VMOVDQU offset(SI), Y0 \
	VPSRLW  $4, Y0, Y1     \
	VPAND   Y7, Y0, Y0     \
	VPAND   Y7, Y1, Y1

// LOOKUP leaves in out the bits that both halves allow.
#define LOOKUP(low, high, out) \
	VPSHUFB Y0, low, out \
	VPSHUFB Y1, high, Y2 \
	VPAND   Y2, out, out

// STORE writes a bit for each byte of in that is not zero.
#define STORE(in, offset) \
	VPCMPEQB  Y6, in, in \
	VPMOVMSKB in, AX     \
	NOTL      AX         \
	MOVL      AX, offset(DI)

#define HALF(first, second, third, tokens, hints) \
	SPLIT(first)         \
	LOOKUP(Y8, Y9, Y3)   \
	STORE(Y3, tokens)    \
	LOOKUP(Y10, Y11, Y4) \
	SPLIT(second)        \
	LOOKUP(Y12, Y13, Y3) \
	VPAND Y3, Y4, Y4     \
	SPLIT(third)         \
	LOOKUP(Y14, Y5, Y3)  \
	VPAND Y3, Y4, Y4     \
	STORE(Y4, hints)

// func markBlocksAVX2(tables *[4]nibbleTable, marks *blockMarks, text *byte, blocks int)
TEXT ·markBlocksAVX2(SB), NOSPLIT, $0-32
	MOVQ tables+0(FP), AX
	MOVQ marks+8(FP), DI
	MOVQ text+16(FP), SI
	MOVQ blocks+24(FP), CX

	VBROADCASTI128 0(AX), Y8
	VBROADCASTI128 16(AX), Y9
	VBROADCASTI128 32(AX), Y10
	VBROADCASTI128 48(AX), Y11
	VBROADCASTI128 64(AX), Y12
	VBROADCASTI128 80(AX), Y13
	VBROADCASTI128 96(AX), Y14
	VBROADCASTI128 112(AX), Y5
	MOVL           $0x0f, AX
	VMOVD          AX, X7
	VPBROADCASTB   X7, Y7
	VPXOR          Y6, Y6, Y6

block:
	HALF(0, 1, 2, 0, 8)
	HALF(32, 33, 34, 4, 12)
	ADDQ $64, SI
	ADDQ $16, DI
	DECQ CX
	JNZ  block

	VZEROUPPER
	RET

// PERMUTE looks up the low halves of 64 bytes into Z2 and the high ones into Z3.
// VPERMB reads six bits of an index, so a table repeated four times needs no mask.
#define PERMUTE(offset, low, high) \
	VMOVDQU8 offset(SI), Z0 \
	VPSRLW   $4, Z0, Z1     \
	VPERMB   low, Z0, Z2    \
	VPERMB   high, Z1, Z3

// func markBlocksAVX512(tables *[4]nibbleTable, marks *blockMarks, text *byte, blocks int)
TEXT ·markBlocksAVX512(SB), NOSPLIT, $0-32
	MOVQ tables+0(FP), AX
	MOVQ marks+8(FP), DI
	MOVQ text+16(FP), SI
	MOVQ blocks+24(FP), CX

	VBROADCASTI32X4 0(AX), Z8
	VBROADCASTI32X4 16(AX), Z9
	VBROADCASTI32X4 32(AX), Z10
	VBROADCASTI32X4 48(AX), Z11
	VBROADCASTI32X4 64(AX), Z12
	VBROADCASTI32X4 80(AX), Z13
	VBROADCASTI32X4 96(AX), Z14
	VBROADCASTI32X4 112(AX), Z5

block:
	PERMUTE(0, Z8, Z9)
	VPTESTMB   Z2, Z3, K1
	VPERMB     Z10, Z0, Z4
	VPERMB     Z11, Z1, Z6
	PERMUTE(1, Z12, Z13)
	VPTERNLOGD $0x80, Z2, Z3, Z4 // the AND of all three
	PERMUTE(2, Z14, Z5)
	VPTERNLOGD $0x80, Z2, Z3, Z6
	VPTESTMB   Z4, Z6, K2
	KMOVQ      K1, 0(DI)
	KMOVQ      K2, 8(DI)
	ADDQ       $64, SI
	ADDQ       $16, DI
	DECQ       CX
	JNZ        block

	VZEROUPPER
	RET
