package mmap

import (
	"errors"
	"os"
	"sync"
	"unsafe"
)

// regions holds the mapped regions that are open. A later file may get the addresses of
// a closed one, so whoever keeps a view has to know its region, to tell that it is stale.
var regions sync.Map // of *Region to its first and last address

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func mapped(data []byte) *Region {
	r := &Region{Data: data, mapped: true}
	regions.Store(r, [2]uintptr{addressOf(data), addressOf(data) + uintptr(len(data)) - 1})
	return r
}

// Holding returns the open, mapped region in which data lies, or nil.
func Holding(data []byte) (found *Region) {
	regions.Range(func(r, ends any) bool {
		if at, ends := addressOf(data), ends.([2]uintptr); ends[0] <= at && at <= ends[1] {
			found = r.(*Region)
		}
		return found == nil
	})
	return found
}

// Closed may be called from any goroutine.
func (r *Region) Closed() bool { return r.closed.Load() }

// Scratch returns zeroed memory that is backed by a nameless file in dir, so that it need not fit in RAM.
func Scratch(dir string, size int) (*Region, error) {
	file, err := os.CreateTemp(dir, ".scratch-*")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := errors.Join(os.Remove(file.Name()), file.Truncate(int64(size))); err != nil {
		return nil, err
	}
	data, err := mapShared(file, size)
	if err != nil {
		return nil, err
	}
	return mapped(data), nil
}
