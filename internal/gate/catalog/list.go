package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// listed is what go list says of a package.
type listed struct {
	ImportPath, Name, Dir, ForTest, DefaultGODEBUG       string
	Standard, DepOnly                                    bool
	Match, Imports, Deps                                 []string
	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles         []string
	CFiles, CXXFiles, MFiles, HFiles, FFiles, SFiles     []string
	SwigFiles, SwigCXXFiles, SysoFiles                   []string
	EmbedFiles, TestEmbedFiles, XTestEmbedFiles          []string
	EmbedPatterns, TestEmbedPatterns, XTestEmbedPatterns []string
	CgoCFLAGS, CgoCPPFLAGS, CgoCXXFLAGS, CgoLDFLAGS      []string
	Module                                               *plan.ListedModule
	Error                                                *struct{ Err string }
}

// path is the import path without the name of the test that it was compiled for.
func (l *listed) path() string { return withoutTest(l.ImportPath) }

func withoutTest(importPath string) string {
	path, _, _ := strings.Cut(importPath, " [")
	return path
}

func (l *listed) nativeFiles() []string {
	return slices.Concat(l.CgoFiles, l.CFiles, l.CXXFiles, l.MFiles, l.HFiles, l.FFiles, l.SFiles, l.SwigFiles, l.SwigCXXFiles)
}

func (l *listed) paths(lists ...[]string) (paths []string) {
	for _, name := range slices.Concat(lists...) {
		paths = append(paths, filepath.Join(l.Dir, name))
	}
	return paths
}

// list returns the packages that the patterns name, their test binaries, and all that those import.
func (s *side) list(ctx context.Context, work plan.Workplace, patterns []string) ([]*listed, error) {
	var fields []string
	for field := range reflect.TypeFor[listed]().Fields() {
		fields = append(fields, field.Name)
	}
	args := []string{"list", "-e", "-deps", "-test", "-buildvcs=false", "-json=" + strings.Join(fields, ",")}
	out, err := s.Go(ctx, work, slices.Concat(args, s.req.BuildFlags, s.Own.Flags, patterns)...)
	if err != nil {
		return nil, err
	}
	var packages []*listed
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		l := new(listed)
		if err := dec.Decode(l); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		packages = append(packages, l)
	}
	// go:embed refuses or passes over a link, which is how a large ignored folder is shared.
	for _, link := range s.Linked() {
		if slices.ContainsFunc(packages, func(l *listed) bool { return l.mayEmbed(filepath.Join(s.Root, link)) }) {
			if err := s.Materialize(ctx, link); err != nil {
				return nil, err
			}
			return s.list(ctx, work, patterns)
		}
	}
	return packages, nil
}

func (l *listed) mayEmbed(path string) bool {
	rel, err := filepath.Rel(l.Dir, path)
	if err != nil || !filepath.IsLocal(rel) {
		return false
	}
	top, _, _ := strings.Cut(filepath.ToSlash(rel), "/")
	return slices.ContainsFunc(slices.Concat(l.EmbedPatterns, l.TestEmbedPatterns, l.XTestEmbedPatterns), func(pattern string) bool {
		first, _, _ := strings.Cut(strings.TrimPrefix(pattern, "all:"), "/")
		matches, _ := filepath.Match(first, top)
		return matches || rel == "."
	})
}
