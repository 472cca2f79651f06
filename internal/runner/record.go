package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/results"
)

// describeRun notes what is compared, before any benchmark can write to the copies.
func (g *gate) describeRun(ctx context.Context) (err error) {
	g.run = &record.Run{Base: g.commit, Head: g.Head, Time: time.Now().UTC().Truncate(time.Second), Shard: g.Shard}
	g.run.BaseToolchain, g.run.Toolchain = g.sides[base].version, g.sides[head].version
	g.run.Settings = strings.Join(slices.Concat([]string{"--bench", shellQuote(g.Bench)}, g.judgingFlags(g.Memory), g.Packages), " ")
	if g.AllowRemoved {
		g.run.Settings = "--allow-removed " + g.run.Settings
	}
	digest := sha256.New()
	for _, name := range g.changes {
		if affectsVerdict(name) {
			content, _ := checkout.Digest(filepath.Join(g.sides[head].tree.Root, name)) // a deleted file has none
			fmt.Fprintf(digest, "%q %x\n", name, content)
		}
	}
	g.run.Source = fmt.Sprintf("%.8x", digest.Sum(nil))
	if g.Head != "" || g.calibrating {
		return nil
	}
	if g.run.Head, err = g.repo.Commit(ctx, "HEAD"); err != nil {
		return err
	}
	edited, untracked, err := g.repo.Status(ctx)
	g.run.Dirty = len(edited) > 0 || slices.ContainsFunc(untracked, affectsVerdict)
	return err
}

// affectsVerdict leaves out the logs and results that a CI job writes into the tree, which differ from shard to shard.
func affectsVerdict(name string) bool {
	return checkout.IsSource(name) || path.Base(name) == policy.FileName
}

// finishRun adds what only measuring has shown.
func (g *gate) finishRun() *record.Run {
	procs, units := 0, map[string]benchtext.Unit{}
	g.run.Seconds = map[string]float64{}
	for _, p := range g.packages {
		procs = max(procs, p.procs)
		maps.Copy(units, p.units)
		for _, b := range p.benchmarks {
			if function, _, _ := strings.Cut(b.name, "/"); b.cost > 0 {
				key := p.path + "." + function
				g.run.Seconds[key] = math.Round(1000*(g.run.Seconds[key]+b.cost.Seconds())) / 1000
			}
		}
	}
	g.run.Machine, g.run.Better = record.MachineOf(g.machine, procs), benchtext.Directions(units)
	return g.run
}

// detail returns the evidence behind one of b's rows, if there is any.
func (b *benchmark) detail(row results.Row) (record.Detail, bool) {
	key := record.KeyOf(row)
	d := record.Detail{Key: key, Causes: b.causes[key.Unit].functions, Heap: b.memory.heap(key.Unit)}
	if b.comparable() && b.short != nil && b.short.row(key.Unit) != nil {
		var values [2][]float64
		if measured := b.decisive(key.Unit); measured.Rule.Gated {
			for _, pair := range slices.Concat(measured.Groups()...) {
				values[base], values[head] = append(values[base], pair.Base), append(values[head], pair.Head)
			}
		}
		d.Samples = record.SamplesOf(values[base], values[head])
	}
	if row.Verdict == results.Regressed || row.Verdict == results.Failed {
		d.Declared = b.declared()
	}
	return d, d.Samples != nil || d.Heap != nil || d.Causes != nil || d.Declared != nil
}

func (b *benchmark) declared() *record.Place {
	name, _, _ := strings.Cut(b.name, "/")
	if build := b.pkg.builds[head]; build != nil {
		for _, fn := range build.functions {
			if fn.name == name {
				return &record.Place{File: filepath.ToSlash(build.side.relative(fn.file)), Line: fn.line}
			}
		}
	}
	return nil
}
