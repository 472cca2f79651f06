package worker

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// baton is the right to run, which the two sides of a pair pass through named pipes.
//
// The side that waits is stopped, with its children, so that its collector gets no free time.
// Its calls are raw ones, so that the runtime does not move the loop to another thread.
type baton struct {
	own, other int // the pipes
	partner    note
	oneCore    bool
}

// note is a side's message as it hands over. Its layout is BatonSize bytes, and all zeros say that the sender is gone.
type note struct {
	group, thread int32 // of the sender, which now waits
	more          int32 // 0 once its benchmark has ended
}

// takeBaton returns when it is this side's first turn.
func takeBaton(r Release, oneCore bool) (*baton, error) {
	own, errOwn := syscall.Open(r.Baton, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	other, errOther := syscall.Open(r.Partner, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err := errors.Join(errOwn, errOther); err != nil {
		return nil, os.NewSyscallError("opening the pipes for turns", err)
	}
	b := &baton{own: own, other: other, partner: note{more: 1}, oneCore: oneCore}
	if r.First {
		b.receive()
		b.stopPartner()
	} else {
		b.pass()
	}
	return b, nil
}

// pass returns when the baton is back. A side that has more turns than the other runs on.
func (b *baton) pass() {
	if b.partner.more != 0 {
		b.exchange(1)
		b.stopPartner()
	}
}

func (b *baton) finish() {
	if b.partner.more != 0 {
		b.exchange(0)
	} else {
		b.send(note{})
	}
	_, _ = syscall.Close(b.own), syscall.Close(b.other)
}

// exchange sends a note, and waits for the answer.
//
// Cores differ in speed from moment to moment, so the sender makes the other side wake on its own core.
// That side frees itself at once: no thread or child that it starts inherits a single core.
func (b *baton) exchange(more int32) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer coresOf(0).giveTo(0)
	if here := currentCore(); b.oneCore {
		ownThreads().Confine(here)
		defer ownThreads().Free(here)
	}
	b.send(note{int32(syscall.Getpgrp()), int32(syscall.Gettid()), more})
	b.receive()
}

func (b *baton) send(n note) {
	if b.partner.group != 0 {
		only(currentCore()).giveTo(int(b.partner.thread))
		_ = syscall.Kill(-int(b.partner.group), syscall.SIGCONT)
	}
	transfer(syscall.SYS_WRITE, b.other, &n)
}

func (b *baton) receive() {
	b.partner = note{}
	transfer(syscall.SYS_READ, b.own, &b.partner)
}

func (b *baton) stopPartner() {
	if b.partner.group != 0 {
		_ = syscall.Kill(-int(b.partner.group), syscall.SIGSTOP)
		_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) // it needs this core to stop
	}
}

func transfer(call uintptr, pipe int, n *note) {
	for errno := syscall.EINTR; errno == syscall.EINTR; {
		_, _, errno = syscall.RawSyscall(call, uintptr(pipe), uintptr(unsafe.Pointer(n)), BatonSize)
	}
}
