#include "textflag.h"

// func replaceClock() bool
TEXT ·replaceClock(SB), NOSPLIT, $0-1
	MOVQ  runtime·vdsoClockgettimeSym(SB), AX
	MOVQ  AX, ·systemClock(SB)
	TESTQ AX, AX
	SETNE ret+0(FP)
	JEQ   done
	LEAQ  ownClock<>(SB), AX
	MOVQ  AX, runtime·vdsoClockgettimeSym(SB)

done:
	RET

// ownClock is clock_gettime(DI, SI) in C's convention, less the time spent stopped.
// If the process is stopped between its two reads of that time, it starts again.
TEXT ownClock<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ DI
	PUSHQ SI

again:
	MOVQ  ·stoppedFor(SB), AX
	PUSHQ (AX)
	MOVQ  16(SP), DI
	MOVQ  8(SP), SI
	MOVQ  ·systemClock(SB), AX
	CALL  AX
	POPQ  CX
	MOVQ  ·stoppedFor(SB), DX
	CMPQ  CX, (DX)
	JNE   again

	POPQ SI
	POPQ DI
	MOVL CX, DX
	SHRQ $32, CX
	SUBQ DX, 8(SI)
	JGE  seconds
	ADDQ $1000000000, 8(SI)
	INCQ CX

seconds:
	SUBQ CX, 0(SI)
	RET
