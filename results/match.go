package results

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// match is one benchmark on both sides. Either side may be nil.
type match struct {
	benchtext.ID
	base, head *benchtext.Benchmark
	failures   []string
}

func (m *match) fullName() string { return strings.TrimSpace(m.Package + " " + m.Name) }

// matchBenchmarks pairs the two sides by package and name, in the base's order.
func matchBenchmarks(base, head *benchtext.Output) (matches []*match, warnings []string) {
	toHead, warnings := bridge(base, head)
	byID := map[benchtext.ID]*match{}
	byStem := map[benchtext.ID][]*match{} // under each name that a failure may be printed with
	find := func(id benchtext.ID) *match {
		if byID[id] == nil {
			byID[id] = &match{ID: id}
			matches = append(matches, byID[id])
			if stem, suffix := benchtext.SplitProcs(id.Name); suffix != "" {
				key := benchtext.ID{Package: id.Package, Name: stem}
				byStem[key] = append(byStem[key], byID[id])
			}
		}
		return byID[id]
	}
	for _, b := range base.Benchmarks {
		find(toHead(b.ID)).base = b
	}
	for _, b := range head.Benchmarks {
		find(b.ID).head = b
	}
	for _, side := range []*benchtext.Output{base, head} {
		for _, f := range side.Failures {
			id := f.ID
			if side == base && base.Find(id) != nil {
				id = toHead(id)
			}
			targets := byStem[id]
			if byID[id] != nil || len(targets) == 0 {
				targets = []*match{find(id)}
			}
			for _, m := range targets {
				m.failures = append(m.failures, describeFailure(side, f))
			}
		}
	}
	return matches, warnings
}

func describeFailure(side *benchtext.Output, f benchtext.Failure) string {
	where := "failed in " + side.Source
	if b := side.Find(f.ID); b != nil && f.Count > 0 {
		where = fmt.Sprintf("failed in %d of %d runs in %s", f.Count, f.Count+len(b.Series[0].Values), side.Source)
	}
	return where + ": " + f.Message
}

// bridge maps the base's names to the head's where all of them differ in the
// same way. benchstat compares nothing then, and does not say so.
func bridge(base, head *benchtext.Output) (toHead func(benchtext.ID) benchtext.ID, warnings []string) {
	if slices.ContainsFunc(base.Benchmarks, func(b *benchtext.Benchmark) bool { return head.Find(b.ID) != nil }) {
		return func(id benchtext.ID) benchtext.ID { return id }, nil
	}
	pkg := func(id benchtext.ID) string { return id.Package }
	procs := func(id benchtext.ID) string { _, suffix := benchtext.SplitProcs(id.Name); return suffix }
	basePkg, oneBasePkg := shared(base, pkg)
	headPkg, oneHeadPkg := shared(head, pkg)
	baseProcs, _ := shared(base, procs)
	headProcs, _ := shared(head, procs)

	unnamed := oneBasePkg && oneHeadPkg && (basePkg == "") != (headPkg == "")
	toHead = func(id benchtext.ID) benchtext.ID {
		if unnamed {
			id.Package = headPkg
		}
		id.Name = strings.TrimSuffix(id.Name, baseProcs) + headProcs
		return id
	}
	if !slices.ContainsFunc(base.Benchmarks, func(b *benchtext.Benchmark) bool { return head.Find(toHead(b.ID)) != nil }) {
		return func(id benchtext.ID) benchtext.ID { return id }, nil
	}
	if unnamed {
		warnings = append(warnings, fmt.Sprintf("only one side has a pkg line; both are taken to be %s", basePkg+headPkg))
	}
	if baseProcs != headProcs {
		warnings = append(warnings, fmt.Sprintf("GOMAXPROCS differs: names end in %q in %s and in %q in %s, so a change may come from the number of cores",
			baseProcs, base.Source, headProcs, head.Source))
	}
	return toHead, warnings
}

// shared returns the part of their IDs that all benchmarks have in common, if they do.
func shared(out *benchtext.Output, part func(benchtext.ID) string) (value string, ok bool) {
	for i, b := range out.Benchmarks {
		if i > 0 && part(b.ID) != value {
			return "", false
		}
		value = part(b.ID)
	}
	return value, true
}

func machineWarnings(base, head *benchtext.Output) []string {
	var warnings []string
	for _, key := range benchtext.MachineKeys {
		b, h := base.Config[key], head.Config[key]
		switch {
		case len(b) > 0 && len(h) > 0 && !slices.Equal(b, h):
			warnings = append(warnings, fmt.Sprintf("the %s lines differ: %q in %s, %q in %s, so a change may come from the machine",
				key, strings.Join(b, ", "), base.Source, strings.Join(h, ", "), head.Source))
		case len(b) > 1 || len(h) > 1:
			warnings = append(warnings, fmt.Sprintf("samples under different %s lines are pooled: %q", key, strings.Join(slices.Concat(b, h), ", ")))
		}
	}
	return warnings
}
