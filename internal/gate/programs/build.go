package programs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/bench/startup"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// newFolder returns an empty one in a side's scratch space.
func (s *Surveyor) newFolder(t *plan.Target) (string, error) {
	folder := filepath.Join(t.Tree.Scratch, fmt.Sprint("program", s.files.Add(1)))
	return folder, os.MkdirAll(folder, 0o755)
}

// link builds a main package with some files replaced. It also returns what the linker has printed.
func (s *Surveyor) link(ctx context.Context, t *plan.Target, importPath, linkFlags string, files map[string]string) (binary, printed string, _ error) {
	folder, err := s.newFolder(t)
	if err != nil {
		return "", "", err
	}
	overlay := map[string]string{}
	for path, text := range files {
		overlay[path] = filepath.Join(folder, fmt.Sprint(len(overlay), ".go"))
		err = errors.Join(err, os.WriteFile(overlay[path], []byte(text), 0o644))
	}
	description, _ := json.Marshal(map[string]any{"Replace": overlay}) // it has only strings
	if err := errors.Join(err, os.WriteFile(filepath.Join(folder, "overlay.json"), description, 0o644)); err != nil {
		return "", "", err
	}
	binary = filepath.Join(folder, "program.exe")
	args := []string{"-overlay", filepath.Join(folder, "overlay.json"), "-o", binary, "-ldflags=" + t.Toolchain.LinkFlags + " -buildid= " + linkFlags, importPath}
	// Little is left to compile, and a link without garbage collection takes a quarter less.
	at := plan.Workplace{Dir: t.Work.Dir, Env: append([]string{"GOGC=off", "GOMEMLIMIT=1GiB"}, t.Work.Env...)}
	_, printed, err = t.Tree.GoAloud(ctx, at, slices.Concat([]string{"build"}, s.flags(t), args)...)
	return binary, printed, err
}

func (s *Surveyor) buildProgram(ctx context.Context, p *Program) error {
	s.Log.Tick("linking %s", p.Package.Path)
	if err := plan.InParallel(ctx, p.sides(), func(ctx context.Context, side int) error {
		p.weights[side], p.errs[side] = s.weigh(ctx, p, side, "")
		return ctx.Err()
	}); err != nil || !s.builds(p) {
		return err
	}
	if p.starts {
		probes, errs := s.probe(ctx, p, func(side int) (string, map[string]string, error) {
			t := p.Package.Targets[side]
			files, err := withoutMain(p.graphs[side][t.ImportPath])
			return t.ImportPath, files, err
		})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.settle(p, probes, errs)
	}
	p.finish()
	return nil
}

// finish gives the case what a benchmark has from its first run.
func (p *Program) finish() {
	for _, side := range p.sides() {
		p.First[side] = &plan.Result{Iterations: 1}
	}
	p.NotRun = false
}

// withoutMain makes the main function return at once. The linker cannot tell, so it keeps all that the real program has.
func withoutMain(n *node) (map[string]string, error) {
	for _, f := range parse(n) {
		for _, decl := range f.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Name.Name == "main" && fn.Recv == nil && fn.Body != nil {
				body := f.offset(fn.Body.Lbrace) + 1
				stop := fmt.Sprintf("if tensorbenchStops { println(%q); return };", startup.Reached)
				return map[string]string{f.path: f.text[:body] + stop + f.text[body:] + "\nvar tensorbenchStops = true\n"}, nil
			}
		}
	}
	return nil, errors.New("its main function was not found")
}

// probe links a probe on each side, and starts it once. It runs in an empty folder, as a program does anywhere but in its source.
func (s *Surveyor) probe(ctx context.Context, p *Program, source func(side int) (importPath string, files map[string]string, _ error)) (probes [2]*startup.Probe, errs [2]error) {
	_ = plan.InParallel(ctx, p.sides(), func(ctx context.Context, side int) error {
		t := p.Package.Targets[side]
		probes[side] = &startup.Probe{Tree: t.Tree, Timeout: s.Timeout}
		importPath, files, err := source(side)
		if err == nil {
			probes[side].Dir, err = s.newFolder(t)
		}
		if err == nil {
			probes[side].Binary, _, err = s.link(ctx, t, importPath, "-s -w", files)
		}
		errs[side] = err
		return nil
	})
	// One after the other, since both may want one port or lock.
	for _, side := range p.sides() {
		if errs[side] == nil && ctx.Err() == nil {
			_, errs[side] = probes[side].Run(ctx)
		}
	}
	return probes, errs
}

// settle fails what only the head cannot initialise.
func (s *Surveyor) settle(p *Program, probes [2]*startup.Probe, errs [2]error) {
	switch base, head := errs[plan.Base], errs[plan.Head]; {
	case base == nil && head == nil:
		p.Startup = &startup.Subject{Probes: probes}
	case base == nil && probes[plan.Base] != nil:
		p.Failure = fmt.Sprintf("in %s: %v\nif it needs a variable of the environment, set that for the gate", s.Snapshot.Trees[plan.Head].Name, head)
	default:
		s.Log.Warn("the start-up of %s is not measured, as it fails without the change too: %s", p.Package.Path, strings.Join(strings.Fields(plan.FirstLines(errors.Join(base, head).Error(), 2)), " "))
	}
}

// buildLibraries gives those of one module one probe, which imports them all. Where they cannot share a program, it halves them.
func (s *Surveyor) buildLibraries(ctx context.Context, libraries []*Program) error {
	if len(libraries) == 0 {
		return nil
	}
	s.Log.Tick("linking what imports %s", libraries[0].Package.Path)
	probes, errs := s.probe(ctx, libraries[0], func(side int) (string, map[string]string, error) {
		text, t := "package main\n", libraries[0].Package.Targets[side]
		for _, p := range libraries {
			text += fmt.Sprintf("import _ %q\n", p.Package.Targets[side].ImportPath)
		}
		text += fmt.Sprintf("func main() { println(%q) }\n", startup.Reached)
		return t.ModulePath + "/" + plan.InjectFolder, map[string]string{filepath.Join(t.ModuleDir, plan.InjectFolder, "main.go"): text}, nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if half := len(libraries) / 2; half > 0 && errors.Join(errs[:]...) != nil {
		return errors.Join(s.buildLibraries(ctx, libraries[:half]), s.buildLibraries(ctx, libraries[half:]))
	}
	for _, p := range libraries {
		s.settle(p, probes, errs)
		for side := 0; p.Startup != nil && side < len(p.graphs); side++ {
			p.Startup.Packages[side] = map[string]bool{"runtime": true}
			for path := range p.graphs[side] {
				p.Startup.Packages[side][path] = true
			}
		}
		p.finish()
	}
	return nil
}
