//go:build !noasm

#include "textflag.h"

// Go's assembler has a vector multiply-add but no add, so V31 holds ones.
#define ONES         FMOVD $(1.0), F31; VDUP V31.D[0], V31.D2
#define ZERO(v)      VEOR v.B16, v.B16, v.B16
#define ADD_TO(v, x) VFMLA V31.D2, x.D2, v.D2
#define ADD_LANES    VDUP V0.D[1], V1.D2; FADDD F1, F0

// func sumNEON(x []float64) float64
TEXT ·sumNEON(SB), NOSPLIT, $0-32
	MOVD x_base+0(FP), R0
	MOVD x_len+8(FP), R1
	ONES
	ZERO(V0)
	ZERO(V1)
	ZERO(V2)
	ZERO(V3)
	ZERO(V4)
	ZERO(V5)
	ZERO(V6)
	ZERO(V7)

loop:
	VLD1.P 64(R0), [V8.D2, V9.D2, V10.D2, V11.D2]
	VLD1.P 64(R0), [V12.D2, V13.D2, V14.D2, V15.D2]
	ADD_TO(V0, V8)
	ADD_TO(V1, V9)
	ADD_TO(V2, V10)
	ADD_TO(V3, V11)
	ADD_TO(V4, V12)
	ADD_TO(V5, V13)
	ADD_TO(V6, V14)
	ADD_TO(V7, V15)
	SUBS $16, R1
	BNE  loop
	ADD_TO(V0, V1)
	ADD_TO(V0, V2)
	ADD_TO(V0, V3)
	ADD_TO(V0, V4)
	ADD_TO(V0, V5)
	ADD_TO(V0, V6)
	ADD_TO(V0, V7)
	ADD_LANES
	FMOVD F0, ret+24(FP)
	RET

// func addNEON(dst, x []float64)
TEXT ·addNEON(SB), NOSPLIT, $0-48
	MOVD dst_base+0(FP), R0
	MOVD x_base+24(FP), R1
	MOVD x_len+32(FP), R2
	ONES

loop:
	VLD1   (R0), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1.P 64(R1), [V4.D2, V5.D2, V6.D2, V7.D2]
	ADD_TO(V0, V4)
	ADD_TO(V1, V5)
	ADD_TO(V2, V6)
	ADD_TO(V3, V7)
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	SUBS   $8, R2
	BNE    loop
	RET

#define EACH_CHAIN(do) \
	do(V0); do(V1); do(V2); do(V3); do(V4); do(V5); do(V6); do(V7); do(V8); do(V9); do(V10); do(V11); \
	do(V12); do(V13); do(V14); do(V15); do(V16); do(V17); do(V18); do(V19); do(V20); do(V21); do(V22); do(V23)
#define ADD_SQUARE(v) VFMLA V30.D2, V30.D2, v.D2
#define COLLECT(v)    ADD_TO(V29, v)

// func multiplyAddNEON(turns int, factor float64) float64
TEXT ·multiplyAddNEON(SB), NOSPLIT, $0-24
	MOVD  turns+0(FP), R0
	FMOVD factor+8(FP), F30
	VDUP  V30.D[0], V30.D2
	EACH_CHAIN(ZERO)

loop:
	EACH_CHAIN(ADD_SQUARE)
	SUBS $1, R0
	BNE  loop
	ONES
	ZERO(V29)
	EACH_CHAIN(COLLECT)
	VMOV V29.B16, V0.B16
	ADD_LANES
	FMOVD F0, ret+16(FP)
	RET
