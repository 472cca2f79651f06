package ptrace

import "golang.org/x/sys/unix"

const (
	trap        = "\x00\x00\x20\xd4" // BRK #0
	trapAdvance = 0                  // how far the program counter is past it
)

// pathArguments returns the folder and the path of a system call that is about to read one.
func pathArguments(r *unix.PtraceRegs) (folder int32, path uint64, ok bool) {
	if r.Regs[7] != 0 {
		return 0, 0, false // it is returning
	}
	switch r.Regs[8] {
	case unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_FSTATAT, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT:
		return int32(r.Regs[0]), r.Regs[1], true
	}
	return 0, 0, false
}
