//go:build !noasm

#include "textflag.h"

// Go's assembler lacks most vector floating-point instructions, so they are
// given by their encodings.
#define UXTL_BYTES  WORD $0x2F08A400 // uxtl v0.8h, v0.8b
#define SXTL_BYTES  WORD $0x0F08A400 // sxtl v0.8h, v0.8b
#define UXTL_HALVES WORD $0x6F10A401; WORD $0x2F10A400 // uxtl2 v1.4s, v0.8h; uxtl v0.4s, v0.4h
#define SXTL_HALVES WORD $0x4F10A401; WORD $0x0F10A400 // sxtl2 v1.4s, v0.8h; sxtl v0.4s, v0.4h
#define FCVTL       WORD $0x4E217801; WORD $0x0E217800 // fcvtl2 v1.4s, v0.8h; fcvtl v0.4s, v0.4h
#define SHLL        WORD $0x6E613801; WORD $0x2E613800 // shll2 v1.4s, v0.8h, #16; shll v0.4s, v0.4h, #16
#define SCVTF       WORD $0x4E21D800; WORD $0x4E21D821 // scvtf v0.4s, v0.4s; scvtf v1.4s, v1.4s
#define FSUB_MEAN   WORD $0x4EA2D400; WORD $0x4EA3D421 // fsub v0.4s, v0.4s, v2.4s; fsub v1.4s, v1.4s, v3.4s
#define FMUL_SCALE  WORD $0x6E24DC00; WORD $0x6E25DC21 // fmul v0.4s, v0.4s, v4.4s; fmul v1.4s, v1.4s, v5.4s

// Each of these loads eight elements at R6 as float32 into V0 and V1.
#define UINT8    VLD1 (R6), [V0.B8]; UXTL_BYTES; UXTL_HALVES; SCVTF
#define INT8     VLD1 (R6), [V0.B8]; SXTL_BYTES; SXTL_HALVES; SCVTF
#define UINT16   VLD1 (R6), [V0.H8]; UXTL_HALVES; SCVTF
#define INT16    VLD1 (R6), [V0.H8]; SXTL_HALVES; SCVTF
#define FLOAT16  VLD1 (R6), [V0.H8]; FCVTL
#define BFLOAT16 VLD1 (R6), [V0.H8]; SHLL
#define FLOAT32  VLD1 (R6), [V0.S4, V1.S4]

// The means go in V2 and V3 and the scales in V4 and V5: once, or at each step.
#define SHARED
#define EACH \
	ADD  R7<<2, R3, R6          \
	VLD1 (R6), [V2.S4, V3.S4]   \
	ADD  R7<<2, R4, R6          \
	VLD1 (R6), [V4.S4, V5.S4]

// R7 is the index. The last eight elements may overlap those before.
#define CONVERT(LOAD, SHIFT, FACTORS) \
	MOVD  dst+0(FP), R0          \
	MOVD  src+8(FP), R1          \
	MOVD  ahead+16(FP), R2       \
	MOVD  mean+24(FP), R3        \
	MOVD  scale+32(FP), R4       \
	MOVD  n+40(FP), R5           \
	VLD1R (R3), [V2.S4]          \
	VLD1R (R3), [V3.S4]          \
	VLD1R (R4), [V4.S4]          \
	VLD1R (R4), [V5.S4]          \
	SUB   $8, R5, R8             \
	MOVD  $0, R9                 \
loop:                            \
	CMP   R8, R9                 \
	CSEL  LT, R9, R8, R7         \
	ADD   R7<<SHIFT, R2, R6      \
	PRFM  (R6), PLDL1STRM        \
	ADD   R7<<SHIFT, R1, R6      \
	LOAD                         \
	FACTORS                      \
	FSUB_MEAN                    \
	FMUL_SCALE                   \
	ADD   R7<<2, R0, R6          \
	VST1  [V0.S4, V1.S4], (R6)   \
	ADD   $8, R9                 \
	BLT   loop                   \
	RET

TEXT ·convertUint8NEON(SB), NOSPLIT, $0-48
	CONVERT(UINT8, 0, SHARED)

TEXT ·convertUint8EachNEON(SB), NOSPLIT, $0-48
	CONVERT(UINT8, 0, EACH)

TEXT ·convertInt8NEON(SB), NOSPLIT, $0-48
	CONVERT(INT8, 0, SHARED)

TEXT ·convertInt8EachNEON(SB), NOSPLIT, $0-48
	CONVERT(INT8, 0, EACH)

TEXT ·convertUint16NEON(SB), NOSPLIT, $0-48
	CONVERT(UINT16, 1, SHARED)

TEXT ·convertUint16EachNEON(SB), NOSPLIT, $0-48
	CONVERT(UINT16, 1, EACH)

TEXT ·convertInt16NEON(SB), NOSPLIT, $0-48
	CONVERT(INT16, 1, SHARED)

TEXT ·convertInt16EachNEON(SB), NOSPLIT, $0-48
	CONVERT(INT16, 1, EACH)

TEXT ·convertFloat16NEON(SB), NOSPLIT, $0-48
	CONVERT(FLOAT16, 1, SHARED)

TEXT ·convertFloat16EachNEON(SB), NOSPLIT, $0-48
	CONVERT(FLOAT16, 1, EACH)

TEXT ·convertBFloat16NEON(SB), NOSPLIT, $0-48
	CONVERT(BFLOAT16, 1, SHARED)

TEXT ·convertBFloat16EachNEON(SB), NOSPLIT, $0-48
	CONVERT(BFLOAT16, 1, EACH)

TEXT ·convertFloat32NEON(SB), NOSPLIT, $0-48
	CONVERT(FLOAT32, 2, SHARED)

TEXT ·convertFloat32EachNEON(SB), NOSPLIT, $0-48
	CONVERT(FLOAT32, 2, EACH)

TEXT ·convertPrefetch(SB), NOSPLIT, $0-16
	MOVD row+0(FP), R0
	MOVD n+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

lines:
	PRFM (R0), PLDL1STRM
	ADD  $64, R0
	CMP  R1, R0
	BLO  lines
	RET
