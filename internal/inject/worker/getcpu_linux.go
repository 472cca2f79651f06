//go:build !amd64

package worker

import "syscall"

const getcpuCall = syscall.SYS_GETCPU
