package worker

import (
	"runtime"
	"strconv"
	"strings"
)

// stable replaces the address of a function by its name. A benchmark that is named with %v or %p of one would have another name in each layout.
func stable(name string) string {
	before, rest, found := strings.Cut(name, "0x")
	if !found {
		return name
	}
	after := strings.TrimLeft(rest, "0123456789abcdef")
	word := "0x" + rest[:len(rest)-len(after)]
	if address, err := strconv.ParseUint(word, 0, 64); err == nil {
		if f := runtime.FuncForPC(uintptr(address)); f != nil && f.Entry() == uintptr(address) {
			word = f.Name()[strings.LastIndexByte(f.Name(), '/')+1:]
		}
	}
	return before + word + stable(after)
}
