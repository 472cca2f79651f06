package format

import "runtime/debug"

// CatchFault runs read, which reads a mapped file. If the file shrinks
// meanwhile, the result is an error instead of a crash.
func CatchFault(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = Corruptf("the file was truncated, or a disk failed or filled up, while it was read")
		default:
			panic(cause)
		}
	}()
	return read()
}
