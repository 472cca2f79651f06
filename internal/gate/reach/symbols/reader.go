package symbols

import (
	"fmt"
	"os"
	"sync"
)

// An Archive is a compiled package, as "go list -export" names it.
type Archive struct {
	ImportPath string // without the " [p.test]" suffix
	File       string
}

// A Reader compares archives. It reads each file once, so a file must not
// change while the Reader is in use; those of the build cache never do.
// The zero value is ready, and safe for concurrent use.
type Reader struct {
	archives sync.Map // file -> func() (*compiled, error)
}

// Compare tells how the head's packages differ from the base's. Each list has
// the packages of one test binary that changed or depend on one that did.
// Symbols of other packages are taken to be unchanged, so archives from two
// toolchains, whose runtimes differ, are an error. After an error, nothing is
// known.
func (r *Reader) Compare(base, head []Archive) (*Diff, error) {
	p := newProgram()
	var first *compiled
	for side, archives := range [...][]Archive{baseSide: base, headSide: head} {
		for _, a := range archives {
			c, err := r.read(a.File)
			if err != nil {
				return nil, fmt.Errorf("reading the compiled package %s: %w", a.ImportPath, err)
			}
			if first == nil {
				first = c
			}
			if c.toolchain != first.toolchain {
				return nil, fmt.Errorf("%s was compiled for %q, and others for %q", a.ImportPath, c.toolchain, first.toolchain)
			}
			p.add(side, a.ImportPath, c)
		}
	}
	p.addNamedTemporaries()
	return p.diff(), nil
}

func (r *Reader) read(file string) (*compiled, error) {
	once, _ := r.archives.LoadOrStore(file, sync.OnceValues(func() (*compiled, error) {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		c, err := parseArchive(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return c, nil
	}))
	return once.(func() (*compiled, error))()
}
