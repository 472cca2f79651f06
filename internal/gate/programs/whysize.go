package programs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// WhySize says why a binary has grown. It links again where the graph of packages does not tell.
func (s *Surveyor) WhySize(ctx context.Context, p *Program) []record.Reason {
	q, sizes := s.inquire(p), shares(s.withSymbols(ctx, p))
	growth := func(path string) float64 { return float64(sizes[plan.Head][path] - sizes[plan.Base][path]) }
	total := p.Size(plan.Head) - p.Size(plan.Base)
	var causes []*sizeCause
	explained := map[string]bool{}
	for _, o := range q.origins() {
		causes = append(causes, &sizeCause{o, sum(o.packages, growth)})
		for _, path := range o.packages {
			explained[path] = true
		}
	}
	origins := len(causes)
	var others []string // they have not changed, but more of them is kept
	for _, path := range q.head.paths() {
		switch n := q.head[path]; {
		case explained[path]:
		case n.own && q.Package.Affected[path]:
			causes = append(causes, q.ownGrowth(path, growth(path), growth(unnamed))...)
		default:
			others = append(others, path)
		}
	}
	// What no line explains by itself follows from the largest import or upgrade, unless the linker knows better.
	rest := total
	for _, c := range causes {
		rest -= max(c.bytes, 0)
	}
	var lead *sizeCause
	if origins > 0 {
		lead = slices.MaxFunc(causes[:origins], func(a, b *sizeCause) int { return cmp.Compare(a.bytes, b.bytes) })
	}
	if rest > total/4 {
		if kept := s.whyKept(ctx, q, others, growth, lead); kept != nil {
			lead, causes = kept, append(causes, kept)
		}
	}
	if lead != nil && (lead.bytes > 0 || lead.Kind != record.Import) {
		lead.bytes += max(rest, 0)
		lead.packages = slices.Concat(lead.packages, others, []string{unnamed})
	}
	var all []weighed
	for _, c := range causes {
		c.Text += ": +" + inBytes(min(c.bytes, total)) + mostIn(c.packages, growth)
		all = append(all, weighed{c.Reason, c.bytes})
	}
	return largest(all)
}

// sizeCause is an origin with the bytes that it has added.
type sizeCause struct {
	origin
	bytes float64
}

// withSymbols weighs a stripped program again as it would be with them.
func (s *Surveyor) withSymbols(ctx context.Context, p *Program) [2]*weights {
	sides := p.weights
	if len(sides[plan.Head].code) > 0 {
		return sides
	}
	err := plan.InParallel(ctx, p.sides(), func(ctx context.Context, side int) (err error) {
		if sides[side], err = s.weigh(ctx, p, side, "-s=false -w"); err == nil {
			sides[side].file = p.weights[side].file
		}
		return err
	})
	if err != nil {
		return p.weights
	}
	return sides
}

// ownGrowth divides that of a package among its embedded files and its source. Strings and tables have no symbols, so it claims unnamed bytes as far as its source has grown.
func (q *inquiry) ownGrowth(importPath string, growth, unnamed float64) (causes []*sizeCause) {
	n, old := q.head[importPath], q.base[importPath]
	embedded := map[record.Place]*sizeCause{}
	for _, name := range slices.SortedFunc(slices.Values(n.EmbedFiles), func(a, b string) int { return cmp.Compare(sizeOf(n, b)-sizeOf(old, b), sizeOf(n, a)-sizeOf(old, a)) }) {
		added := float64(sizeOf(n, name))
		if old != nil && slices.Contains(old.EmbedFiles, name) {
			added -= float64(sizeOf(old, name))
		}
		if added <= 0 {
			continue
		}
		place := q.embedOf(n, name)
		if embedded[place] == nil {
			embedded[place] = &sizeCause{origin: origin{Reason: record.Reason{Kind: record.Embed, Text: "embeds " + path.Join(path.Dir(place.File), name), Place: place}}}
			causes = append(causes, embedded[place])
		} else if !strings.HasSuffix(embedded[place].Text, " and more") {
			embedded[place].Text += " and more"
		}
		embedded[place].bytes, growth = embedded[place].bytes+added, growth-added
	}
	edits := q.edits(n)
	if len(edits) == 0 {
		return causes
	}
	var written float64
	for _, name := range n.sources() {
		written += float64(sizeOf(n, name) - sizeOf(old, name))
	}
	// Code that was there before and is only now kept is no more than the source can make.
	const bytesPerSourceByte = 20
	e := slices.MaxFunc(edits, func(a, b edit) int { return cmp.Compare(a.size, b.size) })
	reason := record.Reason{Kind: record.Edit, Text: fmt.Sprintf("%s grew, most of all at %s", importPath, e.name), Place: e.Place}
	return append(causes, &sizeCause{origin{Reason: reason}, min(growth+min(max(unnamed, 0), written), bytesPerSourceByte*written)})
}

// keepers is the linker's account of what keeps each symbol.
type keepers struct {
	parents    map[string]string
	reflecting []string // the functions that look up methods by a name that is not known
}

func (s *Surveyor) keepers(ctx context.Context, p *Program) (sides [2]keepers, _ error) {
	err := plan.InParallel(ctx, p.sides(), func(ctx context.Context, side int) error {
		t := p.Package.Targets[side]
		_, printed, err := s.link(ctx, t, t.ImportPath, "-s -w -dumpdep", nil)
		k := keepers{parents: map[string]string{}}
		for line := range strings.Lines(printed) {
			from, to, ok := strings.Cut(strings.TrimSpace(line), " -> ")
			parent, _, _ := strings.Cut(from, " <")
			symbol, marks, _ := strings.Cut(to, " <")
			if _, known := k.parents[symbol]; ok && !known {
				k.parents[symbol] = parent
			}
			if strings.Contains(marks, "ReflectMethod") {
				k.reflecting = append(k.reflecting, symbol)
			}
		}
		sides[side] = k
		return err
	})
	return sides, err
}

// ownUse follows what keeps a symbol to the first function of the repository. It returns the line there, and what that calls.
func (q *inquiry) ownUse(k keepers, symbol string) (place record.Place, called string) {
	for range k.parents {
		if n := q.head[packageOf(symbol, q.Package.Path)]; n != nil && n.own {
			return q.useIn(n, symbol[strings.LastIndex(symbol, "/")+1:], called[strings.LastIndex(called, ".")+1:], "Method", "MethodByName"), called
		}
		if q.head[packageOf(symbol, q.Package.Path)] != nil {
			called = symbol
		}
		symbol = k.parents[symbol]
	}
	return record.Place{}, called
}

// whyKept says why the linker keeps more of packages that have not changed. It returns nil if that follows from lead.
func (s *Surveyor) whyKept(ctx context.Context, q *inquiry, others []string, growth func(string) float64, lead *sizeCause) *sizeCause {
	const keepsMethods = "looks up methods by reflection, so the linker keeps every exported method"
	sides, err := s.keepers(ctx, q.Program)
	base, head := sides[plan.Base], sides[plan.Head]
	switch {
	case err != nil:
		return nil
	case len(head.reflecting) > 0 && len(base.reflecting) == 0:
		// The first has let in the others.
		first := head.reflecting[0]
		if lead != nil && slices.Contains(lead.packages, packageOf(first, q.Package.Path)) {
			lead.Text += ", which " + keepsMethods
			return nil
		}
		place, called := q.ownUse(head, first)
		if place.File == "" || called != "" {
			called = "uses " + cmp.Or(called, first) + ", which "
		}
		return &sizeCause{origin: origin{Reason: record.Reason{Kind: record.Reflection, Text: called + keepsMethods, Place: place}}}
	case lead != nil && lead.bytes > sum(others, growth)/4, len(others) == 0:
		return nil
	}
	most := slices.MaxFunc(others, func(a, b string) int { return cmp.Compare(growth(a), growth(b)) })
	for _, symbol := range slices.Sorted(maps.Keys(head.parents)) {
		if _, had := base.parents[symbol]; had || packageOf(symbol, "") != most {
			continue
		}
		if place, called := q.ownUse(head, symbol); place.File != "" {
			return &sizeCause{origin: origin{Reason: record.Reason{Kind: record.Edit, Text: "now uses " + called, Place: place}}}
		}
	}
	return nil
}
