#include "textflag.h"

// func replaceClock() bool
TEXT ·replaceClock(SB), NOSPLIT, $0-1
	MOVD runtime·vdsoClockgettimeSym(SB), R0
	MOVD R0, ·systemClock(SB)
	MOVB ZR, ret+0(FP)
	CBZ  R0, done
	MOVD $ownClock<>(SB), R0
	MOVD $runtime·vdsoClockgettimeSym(SB), R1
	STLR R0, (R1)
	MOVD $1, R0
	MOVB R0, ret+0(FP)

done:
	RET

// ownClock is clock_gettime(R0, R1) in C's convention, less the time spent stopped.
// If the process is stopped between its two reads of that time, it starts again.
// The runtime keeps the result at the caller's stack pointer, above this frame.
TEXT ownClock<>(SB), NOSPLIT, $32
	MOVD R0, 8(RSP)
	MOVD R1, 16(RSP)

again:
	MOVD ·stoppedFor(SB), R2
	LDAR (R2), R2
	MOVD R2, 24(RSP)
	MOVD 8(RSP), R0
	MOVD 16(RSP), R1
	MOVD ·systemClock(SB), R2
	BL   (R2)
	MOVD ·stoppedFor(SB), R2
	LDAR (R2), R2
	MOVD 24(RSP), R3
	CMP  R2, R3
	BNE  again

	MOVD  16(RSP), R1
	LDP   (R1), (R4, R5)
	MOVWU R2, R3
	SUB   R2>>32, R4
	SUBS  R3, R5
	BGE   store
	MOVD  $1000000000, R3
	ADD   R3, R5
	SUB   $1, R4

store:
	STP (R4, R5), (R1)
	RET
