//go:build go1.23

package memprobe

import (
	"bytes"
	"errors"
	"io"
	"os"
	"reflect"
	"runtime"
	"runtime/metrics"
	"strconv"
)

// Native is the memory that the process holds outside Go's runtime: the anonymous mappings, which
// malloc also draws on. It is not Go's heap, nor a mapped file, nor the program's own variables.
//
// The kernel does not say whose a mapping is. Go's heap is known by its address. The runtime's
// tables lie among the other mappings, so their size is subtracted, touched or not. A level is
// therefore off by a constant of a few MiB, and only the difference of two is exact.
type Native struct {
	Held    int64 // touched, and so in memory or swapped out
	Mapped  int64 // writable, touched or not
	Shared  int64 // the part of Held that a child process could share
	Go      int64 // all that the runtime has mapped
	Threads int   // that Go has started; each may map a stack of megabytes
}

// A nativeReader reads levels without allocating. It is for one goroutine.
type nativeReader struct {
	smaps, statm *os.File
	buffer       []byte
	classes      []metrics.Sample
}

// variable lies among the program's own. It is too large to share a page with the file's data.
var variable [8 << 10]byte

func checkSystem() error {
	if runtime.GOOS != "linux" || strconv.IntSize < 64 {
		return errors.New("memory outside Go's runtime is measured only on 64-bit Linux")
	}
	return nil
}

// openNative returns a reader, or why this system has none. It holds two files until it is closed.
func openNative() (_ *nativeReader, err error) {
	if err := checkSystem(); err != nil {
		return nil, err
	}
	r := &nativeReader{buffer: make([]byte, 16<<10)}
	for _, class := range []string{"total", "heap/released", "heap/free", "heap/objects", "heap/unused", "heap/stacks"} {
		r.classes = append(r.classes, metrics.Sample{Name: "/memory/classes/" + class + ":bytes"})
	}
	if r.smaps, err = os.Open("/proc/self/smaps"); err == nil {
		r.statm, err = os.Open("/proc/self/statm")
	}
	if err != nil {
		r.Close()
		return nil, errors.New("memory outside Go's runtime cannot be read: " + err.Error())
	}
	return r, nil
}

// Close releases the files.
func (r *nativeReader) Close() {
	_ = r.smaps.Close()
	_ = r.statm.Close()
}

// ReadNative opens a reader for one level, so that it does not count as an open file.
func ReadNative() (Native, error) {
	r, err := openNative()
	if err != nil {
		return Native{}, err
	}
	defer r.Close()
	return r.Read()
}

// Runtime returns the bytes that Go's runtime has mapped, and the part of that for the heap.
func (r *nativeReader) Runtime() (total, heap int64) {
	metrics.Read(r.classes)
	for _, class := range r.classes[1:] {
		heap += int64(class.Value.Uint64())
	}
	return int64(r.classes[0].Value.Uint64()), heap
}

// Read makes the kernel walk the page tables, which takes some milliseconds for each GiB in use.
func (r *nativeReader) Read() (n Native, _ error) {
	total, heap := r.Runtime()
	n.Threads, _ = runtime.ThreadCreateProfile(nil)
	// The heap grows in one piece, a reservation of 64 MiB at a time.
	inHeap, reach := int64(reflect.ValueOf(r).Pointer()), total+128<<20
	own := int64(reflect.ValueOf(&variable[len(variable)-1]).Pointer())
	counts, shared, lines := false, false, 0
	err := r.eachLine(func(line []byte) {
		first, rest := nextField(line)
		if lines++; bytes.HasSuffix(first, []byte(":")) {
			if counts && (string(first) == "Rss:" || string(first) == "Swap:") {
				size, _ := nextField(rest)
				if n.Held += number(size, 10) << 10; shared {
					n.Shared += number(size, 10) << 10
				}
			}
			return
		}
		from, to, _ := bytes.Cut(first, []byte("-"))
		start, end := number(from, 16), number(to, 16)
		mode, name := nextField(rest)
		for range 3 { // the offset, the device and the inode
			_, name = nextField(name)
		}
		counts = isAnonymous(name) && (end < inHeap-reach || start > inHeap+reach) && (own < start || own >= end) || string(name) == "[heap]"
		if shared = bytes.HasSuffix(mode, []byte("s")); counts && bytes.HasPrefix(mode, []byte("rw")) {
			n.Mapped += end - start
		}
	})
	if err == nil && lines == 0 {
		err = errors.New("/proc/self/smaps is empty")
	}
	n.Held, n.Mapped, n.Go = n.Held-(total-heap), n.Mapped-(total-heap), total
	return n, err
}

var anonymousNames = [][]byte{[]byte("[anon"), []byte("/dev/zero"), []byte("/anon_hugepage"), []byte("/memfd:"), []byte("/SYSV")}

func isAnonymous(name []byte) bool {
	for _, prefix := range anonymousNames {
		if bytes.HasPrefix(name, prefix) {
			return true
		}
	}
	return len(name) == 0
}

func (r *nativeReader) eachLine(visit func([]byte)) error {
	for offset, kept := int64(0), 0; ; {
		n, err := r.smaps.ReadAt(r.buffer[kept:], offset)
		text := r.buffer[:kept+n]
		for line, rest, whole := bytes.Cut(text, []byte("\n")); whole; line, rest, whole = bytes.Cut(rest, []byte("\n")) {
			visit(line)
			text = rest
		}
		if errors.Is(err, io.EOF) || err == nil && n == 0 {
			return nil
		} else if err != nil {
			return err
		}
		offset, kept = offset+int64(n), copy(r.buffer, text)
	}
}

// Usage is the kernel's running counts for the whole process.
type Usage struct {
	Size, Data int64 // of all mappings, and of the private writable ones
	Resident   int64
	Private    int64 // resident, without files and shared memory
}

// Usage takes microseconds. The resident sizes may lag by 128 KiB or more for each core.
func (r *nativeReader) Usage() Usage { return parseUsage(readOnce(r.statm, r.buffer)) }

// QuickUsage is Usage without a reader. It also returns the bytes that Go's runtime may have resident.
func QuickUsage() (_ Usage, runtimeBytes int64, _ error) {
	if err := checkSystem(); err != nil {
		return Usage{}, 0, err
	}
	text, err := os.ReadFile("/proc/self/statm")
	classes := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(classes)
	return parseUsage(text), int64(classes[0].Value.Uint64() - classes[1].Value.Uint64()), err
}

func parseUsage(text []byte) Usage {
	var sizes [6]int64
	for i := range sizes {
		var field []byte
		field, text = nextField(text)
		sizes[i] = number(field, 10) * int64(os.Getpagesize())
	}
	return Usage{Size: sizes[0], Data: sizes[5], Resident: sizes[1], Private: sizes[1] - sizes[2]}
}

func nextField(text []byte) (field, rest []byte) {
	field, rest, _ = bytes.Cut(bytes.TrimLeft(text, " "), []byte(" "))
	return field, bytes.TrimLeft(rest, " ")
}

func number(digits []byte, base int) int64 {
	n, _ := strconv.ParseUint(string(digits), base, 64)
	return int64(n)
}
