package catalog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// inspect finds the packages of a test binary, and looks there for code that a plain build of the copy would not serve faithfully.
func (s *side) inspect(e *entry, own *listed, byPath map[string]*listed) error {
	e.inputs, e.Includers = []*listed{own}, map[string]string{}
	if main := byPath[own.ImportPath+".test"]; main != nil {
		e.godebug = main.DefaultGODEBUG
		for _, path := range main.Deps {
			if dep := byPath[path]; dep != nil && !dep.Standard {
				e.inputs = append(e.inputs, dep)
			}
		}
	}
	for _, l := range e.inputs {
		if l.Module != nil && !s.owns(l) && checkout.Within(s.repo.Root, l.Dir) && !strings.Contains(l.Dir, "@") {
			return errors.New("module " + l.Module.Path + " is named by an absolute path, so both sides would use the working tree's code: " +
				"make the path relative in go.mod or go.work")
		}
		searches := slices.ContainsFunc(slices.Concat(l.CgoCFLAGS, l.CgoCPPFLAGS, l.CgoCXXFLAGS), func(flag string) bool { return strings.HasPrefix(flag, "-I") })
		for _, name := range s.filesOf(l) {
			path := filepath.Join(l.Dir, name)
			source := s.sources.read(path)
			if (searches || source.includes) && slices.Contains(l.nativeFiles(), name) {
				e.Includers[l.Dir] = l.Name
			}
			e.NeedsPaths = e.NeedsPaths || source.caller && !strings.Contains(filepath.ToSlash(s.Relative(path)), "vendor/")
		}
	}
	return nil
}

// warnOfIgnoredInputs names the ignored source and build products that the test binary is made from.
func (s *side) warnOfIgnoredInputs(e *entry) {
	warn := func(name string) {
		s.log.Warn("git ignores %s, so both sides use the working tree's copy and a change to it is not tested", filepath.ToSlash(name))
	}
	for _, ignored := range s.Ignored {
		path := filepath.Join(s.Root, ignored)
		for _, l := range e.inputs {
			if slices.ContainsFunc(s.filesOf(l), func(name string) bool { return checkout.Within(path, filepath.Join(l.Dir, name)) }) {
				warn(ignored)
			}
			if s.owns(l) && len(l.CgoLDFLAGS) > 0 {
				for _, library := range linkedFrom(path, l.CgoLDFLAGS) {
					warn(s.Relative(library))
				}
			}
		}
	}
}

// linkedFrom returns the files at or below path that the linker's flags name, by path or by -l.
func linkedFrom(path string, flags []string) (libraries []string) {
	_ = fs.WalkDir(os.DirFS(filepath.Dir(path)), filepath.Base(path), func(name string, _ fs.DirEntry, _ error) error {
		file := filepath.Base(name)
		short, _, _ := strings.Cut(strings.TrimPrefix(file, "lib"), ".")
		if slices.ContainsFunc(flags, func(flag string) bool {
			return filepath.Ext(file) != "" && (strings.HasSuffix(flag, file) || flag == "-l"+short && strings.HasPrefix(file, "lib"))
		}) {
			libraries = append(libraries, filepath.Join(filepath.Dir(path), name))
		}
		return nil
	})
	return libraries
}

// isProgramOrLibrary is false for a package that only the repository can import, or that has only tests.
func isProgramOrLibrary(l *listed) bool {
	isInternal := strings.Contains("/"+l.ImportPath+"/", "/internal/")
	return len(l.GoFiles)+len(l.CgoFiles) > 0 && !strings.HasSuffix(l.ImportPath, ".test") && (l.Name == "main" || !isInternal)
}

func (e *entry) takeProgram(own *listed, byPath map[string]*listed) {
	e.program, e.inputs, e.godebug = true, []*listed{own}, own.DefaultGODEBUG
	for _, path := range own.Deps {
		if dep := byPath[path]; dep != nil && !dep.Standard {
			e.inputs = append(e.inputs, dep)
		}
	}
}
