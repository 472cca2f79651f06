//go:build amd64 || arm64

package ptrace

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// systemCall reports the path of a call that opens a file or asks about one. This
// sees what C code and init functions read too, which package testing's own log does not.
func (p *probe) systemCall(t *Tracer, thread int) {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(thread, &registers) != nil {
		return
	}
	folder, address, ok := pathArguments(&registers)
	if !ok {
		return
	}
	var text [unix.PathMax]byte
	n, _ := t.memory.ReadAt(text[:], int64(address))
	name, _, ended := bytes.Cut(text[:n], []byte{0})
	if !ended || len(name) == 0 {
		return
	}
	path := string(name)
	if !filepath.IsAbs(path) {
		link := fmt.Sprintf("/proc/%d/fd/%d", t.pid, folder)
		if folder == unix.AT_FDCWD {
			link = fmt.Sprintf("/proc/%d/cwd", t.pid)
		}
		dir, _ := os.Readlink(link)
		path = dir + "/" + path
	}
	if p.seen[path] {
		return
	}
	p.seen[path] = true
	p.report(Opened, filepath.Clean(path))
	if target, err := filepath.EvalSymlinks(path); err == nil && target != filepath.Clean(path) {
		p.report(Opened, target)
	}
}
