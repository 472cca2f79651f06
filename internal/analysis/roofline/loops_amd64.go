//go:build !noasm

package roofline

import "golang.org/x/sys/cpu"

func bestLoops() loops {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return plainLoops()
	}
	return loops{"AVX2", sumAVX2, addAVX2, multiplyAddAVX2}
}
