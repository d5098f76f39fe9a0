//go:build !purego

#include "textflag.h"

#define SPLAT(bytes, register) \
	MOVQ       $bytes, AX;   \
	MOVQ       AX, register; \
	PUNPCKLQDQ register, register

// func fillBlocks(bitmap []byte, src string)
TEXT ·fillBlocks(SB), NOSPLIT, $0-40
	MOVQ bitmap_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	SHRQ $4, CX
	JZ   done
	SPLAT(0x2222222222222222, X4) // quote
	SPLAT(0x5c5c5c5c5c5c5c5c, X5) // backslash
	SPLAT(0x2020202020202020, X6) // space

block:
	MOVOU    (SI), X0
	MOVO     X0, X1
	MOVO     X6, X2
	PCMPGTB  X0, X2 // signed, so bytes past ASCII are below a space too
	PCMPEQB  X4, X0
	PCMPEQB  X5, X1
	POR      X1, X0
	POR      X2, X0
	PMOVMSKB X0, AX
	MOVW     AX, (DI)
	ADDQ     $16, SI
	ADDQ     $2, DI
	DECQ     CX
	JNZ      block

done:
	RET
