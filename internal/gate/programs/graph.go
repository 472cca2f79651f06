package programs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// node is what go list says of a package.
type node struct {
	ImportPath, Name, Dir, Export string
	Imports, Deps                 []string
	GoFiles, CgoFiles, EmbedFiles []string
	Module                        *plan.ListedModule
	Error                         *struct{ Err string }

	own bool // it is the repository's, and not vendored
}

const nodeFields = "ImportPath,Name,Dir,Export,Imports,Deps,GoFiles,CgoFiles,EmbedFiles,Module,Error"

func (n *node) sources() []string { return slices.Concat(n.GoFiles, n.CgoFiles) }

// module is zero for the standard library.
func (n *node) module() plan.Module { return n.Module.Resolved() }

// graph is a package and all that it imports, by their paths.
type graph map[string]*node

func (g graph) paths() []string { return slices.Sorted(maps.Keys(g)) }

func (g graph) archives(affected map[string]bool) (archives []plan.Archive) {
	for _, path := range g.paths() {
		if affected[path] && g[path].Export != "" {
			archives = append(archives, plan.Archive{ImportPath: path, File: g[path].Export})
		}
	}
	return archives
}

// below returns a package and all that it imports through packages for which pass holds, the nearest first.
func (g graph) below(path string, pass func(path string) bool) []string {
	found, seen := []string{path}, map[string]bool{path: true}
	for i := 0; i < len(found); i++ {
		for _, imported := range g[found[i]].Imports {
			if imported = plainPath(imported); g[imported] != nil && !seen[imported] && pass(imported) {
				found, seen[imported] = append(found, imported), true
			}
		}
	}
	return found
}

// plainPath leaves out the program whose profile a package is compiled with.
func plainPath(listed string) string {
	path, _, _ := strings.Cut(listed, " [")
	return path
}

// flags make a build that is free of paths and of the commit.
func (s *Surveyor) flags(t *plan.Target) []string {
	return slices.Concat([]string{"-buildvcs=false", "-trimpath"}, s.BuildFlags, t.Tree.Own.Flags)
}

// compile compiles the packages of one module, and gives each its graphs. The base finds most of the head's work in the build cache.
func (s *Surveyor) compile(ctx context.Context, programs []*Program) error {
	s.Log.Tick("compiling %s", programs[0].Package.Path)
	for _, side := range []int{plan.Head, plan.Base} {
		present := slices.DeleteFunc(slices.Clone(programs), func(p *Program) bool { return p.Package.Targets[side] == nil })
		if len(present) == 0 {
			continue
		}
		first := present[0].Package.Targets[side]
		args := append([]string{"list", "-e", "-export", "-deps", "-json=" + nodeFields}, s.flags(first)...)
		for _, p := range present {
			args = append(args, p.Package.Targets[side].ImportPath)
		}
		out, err := first.Tree.Go(ctx, first.Work, args...)
		nodes := map[string]*node{}
		for dec := json.NewDecoder(bytes.NewReader(out)); err == nil && dec.More(); {
			n := new(node)
			err = dec.Decode(n)
			n.own = checkout.Within(first.Tree.Root, n.Dir) && !strings.Contains("/"+first.Tree.Slashed(n.Dir), "/vendor/")
			nodes[n.ImportPath] = n
		}
		if err != nil {
			return err
		}
		for _, p := range present {
			p.graphs[side], p.errs[side] = graphOf(nodes, p.Package.Targets[side])
		}
	}
	return nil
}

func graphOf(nodes map[string]*node, t *plan.Target) (g graph, err error) {
	root := nodes[t.ImportPath]
	if root == nil {
		return nil, errors.New("go list does not know it")
	}
	g = graph{}
	for _, listed := range append(slices.Clone(root.Deps), t.ImportPath) {
		n := nodes[listed]
		if n == nil {
			continue
		}
		if g[plainPath(listed)] = n; n.Error != nil && err == nil {
			err = errors.New(t.Tree.Relative(n.Error.Err))
		}
	}
	return g, err
}
