//go:build !linux

package worker

func moveToCPU(int) {}
