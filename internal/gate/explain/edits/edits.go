// Package edits knows which lines of Go a change has edited, and which lines of the two sides are the same one.
//
// Packages blame and decisions use it to compare the sides line by line. It only reads the two copies of the tree.
package edits

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Diff is the change. Its places name files from the repository's root.
type Diff struct {
	roots     [2]string
	hunks     map[string][]hunk
	files     [2]map[string]*file
	redefined map[string][]definition // by name
}

type hunk struct {
	lines [2]checkout.Lines
	// cosmetic says that only comments and layout differ.
	cosmetic bool
}

// Region is the same on both sides for a line that was not edited, and for all lines of one edit.
type Region struct {
	file string
	line int // in the head; negative for a hunk
}

// Read compares the changed files of two trees.
func Read(ctx context.Context, roots [2]string, changes []string) (*Diff, error) {
	d := &Diff{roots: roots, hunks: map[string][]hunk{}, files: [2]map[string]*file{{}, {}}}
	changes = slices.DeleteFunc(slices.Clone(changes), func(name string) bool { return path.Ext(name) != ".go" && path.Ext(name) != ".s" })
	for _, name := range changes {
		found, err := checkout.Hunks(ctx, [2]string{filepath.Join(roots[plan.Base], name), filepath.Join(roots[plan.Head], name)})
		if err != nil {
			return nil, err
		}
		for _, lines := range found {
			d.hunks[name] = append(d.hunks[name], hunk{lines, d.file(plan.Base, name).code(lines[plan.Base]) == d.file(plan.Head, name).code(lines[plan.Head])})
		}
	}
	d.findRedefined(changes)
	return d, nil
}

func (d *Diff) file(side int, name string) *file {
	if d.files[side][name] == nil {
		text, _ := os.ReadFile(filepath.Join(d.roots[side], name)) // it may be on one side only
		d.files[side][name] = parse(text)
	}
	return d.files[side][name]
}

// Code returns a line without its comments, and with a space between its tokens.
func (d *Diff) Code(side int, at record.Place) string {
	return d.file(side, at.File).code(checkout.Lines{Start: at.Line, Count: 1})
}

// Region returns that of a line.
func (d *Diff) Region(side int, at record.Place) Region {
	shift := 0
	for i, h := range d.hunks[at.File] {
		switch lines := h.lines[side]; {
		case at.Line >= lines.Start+lines.Count:
			shift += h.lines[plan.Head].Count - lines.Count
		case at.Line >= lines.Start:
			return Region{at.File, -1 - i}
		}
	}
	return Region{at.File, at.Line + shift}
}

// InHead returns where a line of the base is now, or where the edit starts that has replaced it.
func (d *Diff) InHead(at record.Place) record.Place {
	r := d.Region(plan.Base, at)
	if r.line < 0 {
		r.line = max(d.hunks[at.File][-1-r.line].lines[plan.Head].Start, 1)
	}
	return record.Place{File: at.File, Line: r.line}
}

// Rewritten returns both sides' code of a region that is an edit.
func (d *Diff) Rewritten(r Region) (code [2]string, ok bool) {
	if r.line >= 0 || d.hunks[r.file][-1-r.line].cosmetic {
		return code, false
	}
	for side, lines := range d.hunks[r.file][-1-r.line].lines {
		code[side] = d.file(side, r.file).code(lines)
	}
	return code, true
}

// Edit is where the change has touched what a line does.
type Edit struct {
	record.Place
	// Name is set if that is the declaration of a constant or variable that the line uses.
	Name string
}

// OfLine returns the edit of a line, if it has one.
func (d *Diff) OfLine(side int, at record.Place) (Edit, bool) {
	if r := d.Region(side, at); r.line < 0 && !d.hunks[at.File][-1-r.line].cosmetic && d.Code(side, at) != "" {
		return Edit{Place: at}, true
	}
	return d.uses(side, at, false)
}

// OfFunction returns the edit in the head's function around a line: the nearest before the line, or else after it.
func (d *Diff) OfFunction(at record.Place) (Edit, bool) {
	first, last := d.file(plan.Head, at.File).declarationAt(at.Line)
	for i := range last - first + 1 {
		line := record.Place{File: at.File, Line: at.Line - i}
		if line.Line < first {
			line.Line = first + i
		}
		if edit, ok := d.OfLine(plan.Head, line); ok {
			return edit, true
		}
		if line.Line > first && d.Follows(line) {
			return Edit{Place: line}, true
		}
	}
	return Edit{}, false
}

// Follows reports whether code was deleted right before a line of the head.
func (d *Diff) Follows(at record.Place) bool {
	return slices.ContainsFunc(d.hunks[at.File], func(h hunk) bool {
		lines := h.lines[plan.Head]
		return !h.cosmetic && lines.Start+lines.Count == at.Line && d.file(plan.Head, at.File).code(lines) == ""
	})
}

// TypeOf returns the edit of a type that a line of the head names.
func (d *Diff) TypeOf(at record.Place) (Edit, bool) { return d.uses(plan.Head, at, true) }

func (d *Diff) uses(side int, at record.Place, types bool) (Edit, bool) {
	words := strings.Fields(d.Code(side, at))
	for i, word := range words {
		for _, def := range d.redefined[word] {
			// After a dot, it is another package's or a field.
			qualified := i > 1 && words[i-1] == "."
			if def.isType == types && (qualified && words[i-2] == def.pkg || !qualified && path.Dir(def.File) == path.Dir(at.File)) {
				return Edit{def.Place, word}, true
			}
		}
	}
	return Edit{}, false
}
