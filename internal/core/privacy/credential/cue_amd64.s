//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// EXPECT puts in Y4 a row's middle byte, wherever its outer ones at the slot in Y3 are those in Y0, and otherwise the rest.
#define EXPECT(middle, outer, otherwise) \
	VPSHUFB   Y3, outer, Y2  \
	VPCMPEQB  Y0, Y2, Y2     \
	VPSHUFB   Y3, middle, Y5 \
	VPBLENDVB Y2, Y5, otherwise, Y4

#define FILL(value, half, whole) \
	MOVL         value, BX \
	VMOVD        BX, half  \
	VPBROADCASTB half, whole

// func markVectors(table *cueTable, markings *marking, text *byte, vectors int) int
TEXT ·markVectors(SB), NOSPLIT, $32-40
	MOVQ table+0(FP), AX
	MOVQ markings+8(FP), DI
	MOVQ text+16(FP), SI
	MOVQ vectors+24(FP), CX
	SHLQ $5, CX
	XORL DX, DX
	XORL R8, R8

	VBROADCASTI128 (cueTable_rows+0)(AX), Y8
	VBROADCASTI128 (cueTable_rows+16)(AX), Y9
	VBROADCASTI128 (cueTable_rows+32)(AX), Y10
	VBROADCASTI128 (cueTable_rows+48)(AX), Y11
	VBROADCASTI128 (cueTable_rows+64)(AX), Y12
	VBROADCASTI128 (cueTable_rows+80)(AX), Y13
	VBROADCASTI128 (cueTable_rows+96)(AX), Y14
	VBROADCASTI128 (cueTable_rows+112)(AX), Y15
	FILL($const_fold, X7, Y7)
	FILL($const_loginSign, X6, Y6)
	VMOVDQU        Y6, (SP)
	VPCMPEQB       Y6, Y6, Y6 // which is no folded byte

	PCALIGN $64

vector:
	VPAND          0(SI)(DX*1), Y7, Y0
	VPAND          1(SI)(DX*1), Y7, Y1
	VPAND          2(SI)(DX*1), Y7, Y2
	VBROADCASTI128 cueTable_shift(AX), Y3
	VPSHUFB        Y1, Y3, Y3
	VPXOR          Y2, Y3, Y3
	VPADDB         Y2, Y2, Y2
	VPXOR          Y2, Y0, Y0
	EXPECT(Y8, Y9, Y6)
	EXPECT(Y10, Y11, Y4)
	EXPECT(Y12, Y13, Y4)
	EXPECT(Y14, Y15, Y4)
	VPCMPEQB       Y1, Y4, Y4
	VMOVDQU        (SP), Y2
	VPCMPEQB       0(SI)(DX*1), Y2, Y2
	VPOR           Y2, Y4, Y4

	// A marking is always written, and counted if it has a mark: no branch could foresee one.
	VPMOVMSKB Y4, BX
	MOVL      DX, marking_offset(DI)(R8*8)
	MOVL      BX, marking_marks(DI)(R8*8)
	NEGL      BX
	ADCQ      $0, R8
	ADDQ      $32, DX
	CMPQ      DX, CX
	JLT       vector

	VZEROUPPER
	MOVQ R8, ret+32(FP)
	RET
