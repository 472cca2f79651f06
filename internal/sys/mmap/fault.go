package mmap

import "runtime/debug"

// Faults runs read, and reports whether it touched a part of a mapped file that is gone or cannot be read.
func Faults(read func()) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			faulted = true
		default:
			panic(cause)
		}
	}()
	read()
	return false
}
