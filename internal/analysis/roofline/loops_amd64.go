//go:build !noasm

package roofline

import "golang.org/x/sys/cpu"

func bestLoops() loops {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return plainLoops()
	}
	if cpu.X86.HasAVX512DQ {
		return loops{"AVX-512", 2, sumAVX512, addAVX512, multiplyAddAVX512}
	}
	return loops{"AVX2", 2, sumAVX2, addAVX2, multiplyAddAVX2}
}
