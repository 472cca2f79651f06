package ptrace

import "golang.org/x/sys/unix"

const (
	trap        = "\xcc" // INT3
	trapAdvance = 1      // how far the program counter is past it
)

// pathArguments returns the folder and the path of a system call that is about to read one.
func pathArguments(r *unix.PtraceRegs) (folder int32, path uint64, ok bool) {
	if int64(r.Rax) != -int64(unix.ENOSYS) {
		return 0, 0, false // it is returning
	}
	switch r.Orig_rax {
	case unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT:
		return int32(r.Rdi), r.Rsi, true
	case unix.SYS_OPEN, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK:
		return unix.AT_FDCWD, r.Rdi, true
	}
	return 0, 0, false
}
