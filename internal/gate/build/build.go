// Package build compiles a package's tests together with the worker, and links them in as many layouts as are asked for.
//
// Where code and data land can change a benchmark's speed for good, so one binary
// is only one draw of that luck. Each layout is another draw, and both sides get the same.
package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// Builder is the real plan.Builder. It may be used from several goroutines.
type Builder struct {
	flags   []string
	changes []string
	// keepPaths builds without -trimpath, so the sides share less of the build cache.
	keepPaths bool
	seed      uint64
	// Apart draws each side's layouts by themselves, as a change that adds a function does.
	Apart bool
	// Verbatim leaves the loops of test files as they are written, so the sides cannot run in lockstep.
	Verbatim bool

	mu     sync.Mutex
	builds map[*plan.Target]*build
}

// New returns the builder of these packages, for a change to these files.
func New(packages []*plan.Package, flags, changes []string) *Builder {
	needsPaths := func(t *plan.Target) bool { return t != nil && t.NeedsPaths }
	keepPaths := slices.ContainsFunc(packages, func(p *plan.Package) bool { return slices.ContainsFunc(p.Targets[:], needsPaths) })
	return &Builder{flags: flags, changes: changes, keepPaths: keepPaths, seed: rand.Uint64(), builds: map[*plan.Target]*build{}}
}

// build is one package on one side.
type build struct {
	mu       sync.Mutex
	folder   string
	overlay  map[string]string // all but the padding
	binaries map[int]string
	seed     uint64
}

// random returns the source of a layout's luck.
func (one *build) random(layout int) *rand.Rand {
	return rand.New(rand.NewPCG(one.seed, uint64(layout)))
}

// lock returns the target's build, which the caller unlocks.
func (b *Builder) lock(t *plan.Target) (_ *build, err error) {
	b.mu.Lock()
	if b.builds[t] == nil {
		b.builds[t] = &build{binaries: map[int]string{}, folder: filepath.Join(t.Tree.Scratch, fmt.Sprintf("%04d", len(b.builds))), seed: b.seed}
		if b.Apart {
			b.builds[t].seed += uint64(len(b.builds))
		}
	}
	one := b.builds[t]
	b.mu.Unlock()
	if one.mu.Lock(); one.overlay == nil {
		one.overlay, err = b.writeSources(t, one.folder)
	}
	return one, err
}

func (b *Builder) commonFlags(t *plan.Target) []string {
	return slices.Concat([]string{"-buildvcs=false", fmt.Sprintf("-trimpath=%t", !b.keepPaths)}, b.flags, t.Tree.Own.Flags)
}

func (b *Builder) arguments(t *plan.Target, one *build, layout int, command, last []string) ([]string, error) {
	overlay, err := writeOverlay(t, one, layout)
	return slices.Concat(command, b.commonFlags(t), []string{"-overlay", overlay}, last, []string{t.ImportPath}), err
}

func (b *Builder) goCommand(ctx context.Context, t *plan.Target, one *build, layout int, env []string, command []string, last ...string) ([]byte, error) {
	args, err := b.arguments(t, one, layout, command, last)
	if err != nil {
		return nil, err
	}
	out, err := t.Tree.Go(ctx, plan.Workplace{Dir: t.Work.Dir, Env: slices.Concat(t.Work.Env, env)}, args...)
	if err != nil && ctx.Err() == nil {
		err = describeFailure(t, err)
	}
	return out, err
}

// Compile returns the archives of the target's binary, without linking it.
func (b *Builder) Compile(ctx context.Context, t *plan.Target) (archives []plan.Archive, err error) {
	one, err := b.lock(t)
	defer one.mu.Unlock()
	if err != nil {
		return nil, err
	}
	out, err := b.goCommand(ctx, t, one, 0, nil, []string{"list", "-export", "-deps", withTests(t), "-json=ImportPath,Export,Deps"})
	files, deps := map[string]string{}, []string(nil)
	for dec := json.NewDecoder(bytes.NewReader(out)); err == nil && dec.More(); {
		var l struct {
			ImportPath, Export string
			Deps               []string
		}
		err = dec.Decode(&l)
		switch files[l.ImportPath] = l.Export; {
		case l.ImportPath == t.ImportPath+".test":
			deps = l.Deps
		case l.ImportPath == t.ImportPath && t.IsCommand():
			deps = append(l.Deps, l.ImportPath)
		}
	}
	for _, dep := range deps {
		path, _, _ := strings.Cut(dep, " [")
		archives = append(archives, plan.Archive{ImportPath: path, File: files[dep]})
	}
	return archives, err
}

func withTests(t *plan.Target) string { return fmt.Sprintf("-test=%t", !t.IsCommand()) }

// Export returns the archive of the target's package alone.
func (b *Builder) Export(ctx context.Context, t *plan.Target) (plan.Archive, error) {
	out, err := t.Tree.Go(ctx, t.Work, slices.Concat([]string{"list", "-export", "-f={{.Export}}"}, b.commonFlags(t), []string{t.ImportPath})...)
	return plan.Archive{ImportPath: t.ImportPath, File: strings.TrimSpace(string(out))}, err
}

// Binary implements plan.Builder. Layout 0 keeps its symbols, for probes.
func (b *Builder) Binary(ctx context.Context, t *plan.Target, layout int) (string, error) {
	one, err := b.lock(t)
	defer one.mu.Unlock()
	if err != nil || one.binaries[layout] != "" {
		return one.binaries[layout], err
	}
	ldflags := linkFlags(t, layout)
	binary := filepath.Join(one.folder, fmt.Sprintf("layout%02d.test", layout))
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	random := one.random(layout)
	for again := true; again; again = !t.Unshuffled && hidesTesting(binary) {
		shuffled := fmt.Sprintf("%s -randlayout=%d", ldflags, 1+random.Int64N(1<<40))
		if t.Unshuffled {
			shuffled = ldflags
		}
		if _, err := b.goCommand(ctx, t, one, layout, linkEnv(layout), []string{"test", "-c", "-o", binary, "-vet=off"}, shuffled); err != nil {
			return "", err
		}
	}
	if err := b.linkCommands(ctx, t.Commands, plan.CommandsOf(binary), layout, ""); err != nil {
		return "", err
	}
	one.binaries[layout] = binary
	return binary, nil
}

func linkFlags(t *plan.Target, layout int) string {
	flags := fmt.Sprintf("-ldflags=-w -s=%t -buildid=tensorbench %s", layout > 0, t.Toolchain.LinkFlags)
	// Functions that start on a cache line keep their loops' alignment wherever they land.
	if running, _, _ := strings.Cut(t.Toolchain.Version, " "); !version.IsValid(running) || version.Compare(running, "go1.25") >= 0 {
		flags += " -funcalign=64"
	}
	return flags
}

// linkEnv turns off garbage collection where little is left to compile. A link then takes a quarter less.
func linkEnv(layout int) []string {
	if layout == 0 {
		return nil
	}
	return []string{"GOGC=off", "GOMEMLIMIT=1GiB"}
}

// Link implements plan.Builder.
func (b *Builder) Link(ctx context.Context, p *plan.Package, layout int) error {
	var errs [2]error
	var wg sync.WaitGroup
	for side, t := range p.Targets {
		if t != nil {
			wg.Go(func() { _, errs[side] = b.Binary(ctx, t, layout) })
		}
	}
	wg.Wait()
	return errors.Join(errs[:]...)
}

// describeFailure adds the cure to the compiler's message.
func describeFailure(t *plan.Target, err error) error {
	cure := "mend it until go test -run '^$' passes"
	if t.Tree.Commit != "" {
		cure = "choose a --base that builds, or leave this package out"
		for _, ignored := range t.Tree.Ignored {
			if path := filepath.Join(t.Tree.Root, ignored); holdsGo(path) && (checkout.Within(t.ModuleDir, path) || strings.Contains(err.Error(), filepath.Base(ignored))) {
				cure = fmt.Sprintf("git ignores %[1]s, so it got the working tree's copy, which may not fit it. Generate that on the base's branch and commit it with git add --force %[1]s, "+
					"or save tensorbench run in a checkout of each side and use tensorbench compare", filepath.ToSlash(ignored))
				break
			}
		}
	}
	return fmt.Errorf("the build failed in %s; %s\n%s", t.Tree.Name, cure, plan.FirstLines(err.Error(), 20))
}

func holdsGo(path string) bool {
	entries, _ := os.ReadDir(path)
	return strings.HasSuffix(path, ".go") || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".go") })
}
