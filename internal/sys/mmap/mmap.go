// Package mmap gives a file's contents as a byte slice without reading them.
//
// The readers of data sets build tensors on these slices. A slice must not be used after its Region is
// closed; Holding lets a data set find its Region, so that it can refuse such a use.
package mmap

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync/atomic"
)

// Region is a file's contents. Writes to Data never reach the file.
type Region struct {
	Data   []byte
	mapped bool
	closed atomic.Bool
}

// Open maps the file at path. What cannot be mapped, such as a pipe, is read.
func Open(path string) (*Region, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > math.MaxInt {
		return nil, &fs.PathError{Op: "mmap", Path: path, Err: errors.New("too large for this platform")}
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		data, err := mapFile(file, int(info.Size()))
		if err == nil {
			return mapped(data), nil
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return nil, &fs.PathError{Op: "mmap", Path: path, Err: err}
		}
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return &Region{Data: data}, nil
}

// View maps the first size bytes of an open file, and never reads them instead.
func View(file *os.File, size int) (*Region, error) {
	data, err := mapFile(file, size)
	return &Region{Data: data, mapped: err == nil}, err
}

// Close ends all use of Data. Closing again does nothing.
func (r *Region) Close() error {
	if r.closed.Swap(true) {
		return nil
	}
	data := r.Data
	if r.Data = nil; !r.mapped {
		return nil
	}
	regions.Delete(r)
	return unmap(data)
}
