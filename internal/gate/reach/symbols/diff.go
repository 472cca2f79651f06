package symbols

import (
	"maps"
	"slices"
	"strings"
)

// A Diff is how the head's compiled packages differ from the base's.
type Diff struct {
	Changed []string // the head's functions whose code differs or is new, sorted
	Touched []string // the head's other functions that refer to changed data, sorted
	Startup bool     // an init function, an imported package or a TestMain came, went or moved
	Native  bool     // C objects, .syso files or cgo's linker flags differ

	differs bool                // some symbol does, if only by being removed
	reaches map[string]bool     // for each of the head's functions
	shares  map[string]bool     // likewise
	callers map[string][]string // of the Changed and the Touched
	atStart bool
}

// Empty reports whether nothing differs. Comments, line numbers and folders do
// not count.
func (d *Diff) Empty() bool { return !d.differs && !d.Startup && !d.Native }

// Reaches reports whether a top-level function of the head can get to a Changed
// or Touched function by its own references, where a type refers to all its
// methods. What start-up code stored for it is left to [Diff.ReachesAtStart].
//
// The function is also looked for in the package's external test. One that is
// in neither reaches whatever differs.
func (d *Diff) Reaches(importPath, function string) bool {
	return d.lookUp(d.reaches, importPath, function)
}

// SharesWithStart is like Reaches, and also follows the variables of the compared
// packages that start-up code can write once it has got to a change. What
// remains is state in other packages, such as a registry of the standard library.
func (d *Diff) SharesWithStart(importPath, function string) bool {
	return d.lookUp(d.shares, importPath, function)
}

func (d *Diff) lookUp(marks map[string]bool, importPath, function string) bool {
	inside, foundInside := marks[qualified(importPath, function)]
	outside, foundOutside := marks[qualified(importPath+"_test", function)]
	if !foundInside && !foundOutside {
		return !d.Empty()
	}
	return inside || outside
}

// Same reports whether a function and its closures are compiled, and have not changed.
// A generic function is compiled only where it is used, and an init function has a number, so neither is ever the same.
func (d *Diff) Same(importPath, function string) bool {
	name := qualified(importPath, function)
	_, compiled := d.reaches[name]
	return compiled && function != "init" && !slices.ContainsFunc(d.Changed, func(changed string) bool {
		rest, ok := strings.CutPrefix(changed, name)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '-')
	})
}

// Callers returns the head's functions that refer to a Changed or Touched one.
func (d *Diff) Callers(function string) []string { return d.callers[function] }

// ReachesAtStart reports whether a change can be got to from an init task, from
// a TestMain, or from a symbol that is linknamed or exported to C, whose users
// are unknown.
func (d *Diff) ReachesAtStart() bool { return d.atStart }

func (p *program) diff() *Diff {
	d := &Diff{
		Native:  !maps.EqualFunc(p.native[baseSide], p.native[headSide], slices.Equal),
		reaches: map[string]bool{},
		shares:  map[string]bool{},
		callers: map[string][]string{},
	}
	var changed []int32
	differs := make([]bool, len(p.nodes))
	for id := range p.nodes {
		n := &p.nodes[id]
		if !n.differs() {
			continue
		}
		differs[id] = true
		changed = append(changed, int32(id))
		oneSided := len(n.versions[baseSide]) == 0 || len(n.versions[headSide]) == 0
		d.Startup = d.Startup || isInitTask(n.name) || n.function && oneSided && isTestMain(n.name)
	}
	d.differs = len(changed) > 0

	touched := p.spread(changed, func(n *node) bool { return n.data })
	reaches := p.spread(changed, func(*node) bool { return true })
	shares := p.sharesWithStart(changed)
	for id := range p.nodes {
		n := &p.nodes[id]
		if reaches[id] && (n.exposed || isInitTask(n.name) || n.function && isTestMain(n.name)) {
			d.atStart = true
		}
		if !n.function || !n.inHead() {
			continue
		}
		d.reaches[n.name], d.shares[n.name] = reaches[id], shares[id]
		switch {
		case differs[id]:
			d.Changed = append(d.Changed, n.name)
		case touched[id]:
			d.Touched = append(d.Touched, n.name)
		default:
			continue
		}
		for _, user := range n.users {
			if p.nodes[user].function {
				d.callers[n.name] = append(d.callers[n.name], p.nodes[user].name)
			}
		}
	}
	slices.Sort(d.Changed)
	slices.Sort(d.Touched)
	return d
}
