//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// SPLIT puts the low halves of 32 bytes in Y0 and the high ones in Y1.
#define SPLIT(offset) \
	VPAND  offset(SI), Y7, Y0 \
	VPANDN offset(SI), Y7, Y1 \
	VPSRLW $4, Y1, Y1

// LOOKUP leaves in out the bits that both halves allow.
#define LOOKUP(low, high, out) \
	VPSHUFB Y0, low, out \
	VPSHUFB Y1, high, Y2 \
	VPAND   Y2, out, out

// STORE writes a bit for each byte of in that is not zero: adding 0x7f with
// saturation sets the top bit of just those.
#define STORE(in, to) \
	VPADDUSB  Y6, in, in \
	VPMOVMSKB in, AX     \
	MOVL      AX, to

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

#define FILL(value, half, whole) \
	MOVL         value, AX \
	VMOVD        AX, half  \
	VPBROADCASTB half, whole

// func markBlocksAVX2(tables *[4]nibbleTable, tokens, hints *uint64, text *byte, blocks int)
TEXT ·markBlocksAVX2(SB), NOSPLIT, $0-40
	MOVQ tables+0(FP), AX
	MOVQ tokens+8(FP), DI
	MOVQ hints+16(FP), DX
	MOVQ text+24(FP), SI
	MOVQ blocks+32(FP), CX

	VBROADCASTI128 0(AX), Y8
	VBROADCASTI128 16(AX), Y9
	VBROADCASTI128 32(AX), Y10
	VBROADCASTI128 48(AX), Y11
	VBROADCASTI128 64(AX), Y12
	VBROADCASTI128 80(AX), Y13
	VBROADCASTI128 96(AX), Y14
	VBROADCASTI128 112(AX), Y5
	FILL($0x0f, X7, Y7)
	FILL($0x7f, X6, Y6)

block:
	HALF(0, 1, 2, 0(DI), 0(DX))
	HALF(32, 33, 34, 4(DI), 4(DX))
	ADDQ $64, SI
	ADDQ $8, DI
	ADDQ $8, DX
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

// func markBlocksAVX512(tables *[4]nibbleTable, tokens, hints *uint64, text *byte, blocks int)
TEXT ·markBlocksAVX512(SB), NOSPLIT, $0-40
	MOVQ tables+0(FP), AX
	MOVQ tokens+8(FP), DI
	MOVQ hints+16(FP), DX
	MOVQ text+24(FP), SI
	MOVQ blocks+32(FP), CX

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
	KMOVQ      K1, (DI)
	KMOVQ      K2, (DX)
	ADDQ       $64, SI
	ADDQ       $8, DI
	ADDQ       $8, DX
	DECQ       CX
	JNZ        block

	VZEROUPPER
	RET

#define EXTEND(by, marks) \
	VPSLLQ by, marks, Y2 \
	VPAND  Y2, marks, marks

// ENDS keeps the marks that end runLength in a row within their word.
#define ENDS(marks) \
	EXTEND($1, marks) \
	EXTEND($2, marks) \
	EXTEND($4, marks) \
	EXTEND($8, marks) \
	EXTEND($(const_runLength-16), marks)

// EMPTY shifts into set a bit for each of four words that is zero.
#define EMPTY(words, set) \
	VPCMPEQQ  words, Y6, Y2 \
	VMOVMSKPD Y2, DX        \
	SHLQ      $4, set       \
	ORQ       DX, set

// func narrowAVX2(marks *chunk, blocks int) (withRuns, withHints uint64)
TEXT ·narrowAVX2(SB), NOSPLIT, $0-32
	MOVQ  marks+0(FP), SI
	MOVQ  blocks+8(FP), CX
	DECQ  CX
	ANDQ  $-4, CX
	XORL  AX, AX
	XORL  BX, BX
	VPXOR Y6, Y6, Y6

	// A run that two words share lies whole in the word that starts half a word
	// earlier. Going backwards, that one is read before it is overwritten.
four:
	VMOVDQU chunk_tokens(SI)(CX*8), Y0
	VMOVDQU (chunk_tokens-4)(SI)(CX*8), Y1
	ENDS(Y0)
	ENDS(Y1)
	VPSRLQ  $32, Y1, Y1
	VPOR    Y1, Y0, Y0
	VMOVDQU Y0, chunk_tokens(SI)(CX*8)
	EMPTY(Y0, AX)
	EMPTY(chunk_hints(SI)(CX*8), BX)
	SUBQ    $4, CX
	JGE     four

	NOTQ AX
	NOTQ BX
	MOVQ AX, withRuns+16(FP)
	MOVQ BX, withHints+24(FP)
	VZEROUPPER
	RET
