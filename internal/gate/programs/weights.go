package programs

import (
	"cmp"
	"context"
	"debug/elf"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// weights is what a binary's symbols say of its size. One that is stripped, or is not ELF, has only that.
type weights struct {
	file       int64
	code, data map[string]int64 // by package; data includes embedded files
}

func (s *Surveyor) weigh(ctx context.Context, p *Program, side int, linkFlags string) (*weights, error) {
	t := p.Package.Targets[side]
	binary, _, err := s.link(ctx, t, t.ImportPath, linkFlags, nil)
	if err != nil {
		return nil, err
	}
	defer os.Remove(binary)
	info, err := os.Stat(binary)
	if err != nil {
		return nil, err
	}
	w := &weights{file: info.Size(), code: map[string]int64{}, data: map[string]int64{}}
	for path, n := range p.graphs[side] {
		for _, name := range n.EmbedFiles {
			w.data[path] += sizeOf(n, name)
		}
	}
	if file, err := elf.Open(binary); err == nil {
		defer file.Close()
		w.addSymbols(file, p.graphs[side], t.ImportPath)
	}
	return w, nil
}

// sizeOf is 0 for a file that a package lacks.
func sizeOf(n *node, name string) int64 {
	if n == nil {
		return 0
	}
	info, err := os.Stat(filepath.Join(n.Dir, name))
	if err != nil {
		return 0
	}
	return info.Size()
}

func (w *weights) addSymbols(file *elf.File, g graph, main string) {
	symbols, _ := file.Symbols() // a stripped file has none
	for _, symbol := range symbols {
		path := packageOf(symbol.Name, main)
		switch {
		case g[path] == nil || int(symbol.Section) >= len(file.Sections) || file.Sections[symbol.Section].Type == elf.SHT_NOBITS:
		case elf.ST_TYPE(symbol.Info) == elf.STT_FUNC:
			w.code[path] += int64(symbol.Size)
		default:
			w.data[path] += int64(symbol.Size)
		}
	}
}

// packageOf knows the main package by its import path.
func packageOf(symbol, main string) string {
	if path := plan.PackageOf(symbol); path != "main" {
		return path
	}
	return main
}

// unnamed is the part of a binary that no package is known to own.
const unnamed = "(other data)"

// shares divides each side's file among its packages. Tables, types and debug information have no owner, so they go
// with the code, at one rate on both sides. A package that has not changed then has not grown.
func shares(sides [2]*weights) (sizes [2]map[string]int64) {
	total := func(m map[string]int64) (sum int64) {
		for _, size := range m {
			sum += size
		}
		return sum
	}
	rate := math.MaxFloat32
	for _, w := range sides {
		if w != nil {
			rate = min(rate, max(float64(w.file-total(w.data))/float64(max(total(w.code), 1)), 1))
		}
	}
	for side, w := range sides {
		if sizes[side] = map[string]int64{}; w == nil {
			continue
		}
		for path, size := range w.data {
			sizes[side][path] = size
		}
		for path, size := range w.code {
			sizes[side][path] += int64(rate * float64(size))
		}
		sizes[side][unnamed] = max(w.file-total(sizes[side]), 0)
	}
	return sizes
}

// Sizes returns the share of each package, the largest first.
func (p *Program) Sizes() (sizes []record.Size) {
	all := shares(p.weights)
	add := func(path string, n *node) {
		size := record.Size{Package: path, Module: path, Base: all[plan.Base][path], Head: all[plan.Head][path]}
		if n != nil {
			size.Module = cmp.Or(n.module().Path, "std")
		}
		if size.Base+size.Head > 0 {
			sizes = append(sizes, size)
		}
	}
	add(unnamed, nil)
	for path, n := range p.graphs[plan.Head] {
		add(path, n)
	}
	for path, n := range p.graphs[plan.Base] {
		if p.graphs[plan.Head][path] == nil {
			add(path, n)
		}
	}
	slices.SortFunc(sizes, func(a, b record.Size) int {
		return cmp.Or(cmp.Compare(b.Head, a.Head), cmp.Compare(a.Package, b.Package))
	})
	return sizes
}
