package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// build is one package on one side, and its test binaries: one for each link layout.
type build struct {
	listed
	side      *side
	functions []function
	selected  []string // the functions that this shard runs
	scratch   string
	binaries  map[int]string
}

func (g *gate) builds() []*build {
	var builds []*build
	for _, p := range g.packages {
		for _, b := range p.builds {
			if b != nil {
				builds = append(builds, b)
			}
		}
	}
	return builds
}

// buildPackages builds the first layout of each package. One that does not build fails alone.
func (g *gate) buildPackages(ctx context.Context) error {
	for _, b := range g.builds() {
		var err error
		if b.scratch, err = os.MkdirTemp(b.side.scratch, ""); err != nil {
			return err
		}
		b.binaries = map[int]string{}
		if err := b.writeOverlay(); err != nil {
			return err
		}
	}
	onlyCompiled := !slices.ContainsFunc(g.changes, func(name string) bool { return !checkout.IsOnlyCompiled(name) })
	for i, p := range g.packages {
		g.step("building %s (%d of %d)", p.path, i+1, len(g.packages))
		// In turn, so that the second side finds in the cache what both have in common.
		for _, side := range []int{head, base} {
			if err := g.link(ctx, p.builds[side], 0); err != nil && p.failure == "" {
				p.failure = buildFailure(side, err)
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if onlyCompiled && !g.calibrating && p.failure == "" && p.builds[base] != nil && p.builds[head] != nil {
			before, errBefore := checkout.Digest(p.builds[base].binaries[0])
			after, errAfter := checkout.Digest(p.builds[head].binaries[0])
			if err := errors.Join(errBefore, errAfter); err != nil {
				return err
			}
			p.identical = before == after
		}
	}
	return nil
}

func buildFailure(side int, err error) string {
	cure := "mend it until go test -run '^$' passes"
	if side == base {
		cure = "choose a --base that builds, or leave this package out"
	}
	return fmt.Sprintf("the build failed in %s; %s\n%s", sideName(side), cure, firstLines(err.Error(), 20))
}

// linkBoth makes sure that both sides of p exist in that layout.
func (g *gate) linkBoth(ctx context.Context, p *pkg, layout int) error {
	var errs [2]error
	var wg sync.WaitGroup
	for side, b := range p.builds {
		wg.Go(func() { errs[side] = g.link(ctx, b, layout) })
	}
	wg.Wait()
	return errors.Join(errs[:]...)
}

// link builds b with its functions in an order that depends on the layout. Where
// code lands can change its speed for good, so one binary is only one draw of that luck.
func (g *gate) link(ctx context.Context, b *build, layout int) error {
	if b == nil || b.binaries[layout] != "" {
		return nil
	}
	ldflags := "-s -w -buildid= " + b.side.ldflags
	if strings.Contains(b.side.linker, "-randlayout") {
		seed := g.layoutSeed + int64(layout)
		if g.calibrating && b.side == g.sides[head] {
			seed += 1 << 20 // as an edit would reshuffle it
		}
		ldflags += fmt.Sprintf(" -randlayout=%d", seed)
	}
	// Functions that start on a cache line keep their loops' alignment wherever they land.
	if strings.Contains(b.side.linker, "-funcalign") {
		ldflags += " -funcalign=64"
	}
	binary := filepath.Join(b.scratch, fmt.Sprintf("layout%02d.test%s", layout, executableSuffix))
	_, err := b.side.goCommand(ctx, b.side.dir, slices.Concat(
		[]string{"test", "-c", "-o", binary, "-vet=off", "-buildvcs=false", fmt.Sprintf("-trimpath=%t", !g.keepPaths)},
		g.BuildFlags,
		[]string{"-overlay", b.overlayFile(), "-ldflags=" + ldflags, b.ImportPath},
	)...)
	if err == nil {
		b.binaries[layout] = binary
	}
	return err
}

func firstLines(text string, n int) string {
	lines := strings.SplitN(strings.TrimSpace(text), "\n", n+1)
	if len(lines) > n {
		lines[n] = "..."
	}
	return strings.Join(lines, "\n")
}
