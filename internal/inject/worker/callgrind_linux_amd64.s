#include "textflag.h"

// func valgrindRequest(request *[6]uint64)
// Valgrind recognises the rotations and the exchange, which change nothing on a real processor.
TEXT ·valgrindRequest(SB), NOSPLIT, $0-8
	MOVQ  request+0(FP), AX
	XORL  DX, DX
	ROLQ  $3, DI
	ROLQ  $13, DI
	ROLQ  $61, DI
	ROLQ  $51, DI
	XCHGQ BX, BX
	RET
