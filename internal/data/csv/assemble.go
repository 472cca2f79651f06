package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// assemble settles the type of each column and joins its parts.
func assemble(l *layout, chunks []*chunk, columns [][]int64, asText func(string, bool) bool, contents *format.Contents) {
	blankRows := 0
	for _, c := range chunks {
		blankRows += c.blankRows
	}
	if blankRows > 0 {
		contents.Notef("blank rows passed over: %d", blankRows)
	}
	var skipped []spoiled
	text := map[int]*format.Text{}
	for i, name := range uniqueNames(l.names, contents) {
		var whole part
		for _, c := range chunks {
			p := c.parts[i]
			whole.seen |= p.seen
			whole.firstText = cmp.Or(whole.firstText, p.firstText)
			whole.firstBoolean = cmp.Or(whole.firstBoolean, p.firstBoolean)
			whole.firstInexact = cmp.Or(whole.firstInexact, p.firstInexact)
		}
		if i == 0 && l.rowNames {
			continue
		}
		isIndex := l.isIndex(i)
		contents.Order = append(contents.Order, name)
		if asText != nil && asText(name, whole.seen&textCell != 0 && whole.seen&numeric == 0) {
			text[i] = &format.Text{Name: name, IsIndex: isIndex}
			contents.Text = append(contents.Text, text[i])
			continue
		}
		if offset, fault := whole.fault(); fault != "" && isIndex {
			contents.Notef("column %q %s, and is not read", name, format.RowIndex)
			continue
		} else if fault != "" {
			skipped = append(skipped, spoiled{name, fault, offset})
			continue
		}
		if whole.seen == missing && l.names[i] == "" {
			contents.Notef("column %d has no name and no values, and is passed over", i+1)
			continue
		}
		values := columns[i][:0]
		for _, c := range chunks {
			stretch := c.parts[i].values[:c.rows]
			if whole.seen&needsFloat != 0 && c.parts[i].seen&needsFloat == 0 {
				toFloats(stretch)
			}
			if len(values) == c.firstRow {
				values = values[:len(values)+c.rows]
			} else {
				values = append(values, stretch...) // closes the gap that blank rows left
			}
		}
		if column := (format.Column{Name: name, Tensor: typed(values, whole.seen)}); isIndex {
			contents.Index = append(contents.Index, column)
		} else {
			contents.Columns = append(contents.Columns, column)
		}
	}
	readText(chunks, text)
	contents.Skipped = l.describeSpoiled(skipped)
}

// isIndex knows pandas' index by the empty corner above it, or by the name that pandas gives that on reading.
func (l *layout) isIndex(column int) bool {
	hasHeader := l.names[len(l.names)-1] != ""
	return column == 0 && l.names[0] == "" && hasHeader || unnamedIndex.MatchString(l.names[column])
}

var unnamedIndex = regexp.MustCompile(`^(Unnamed: 0(\.\d+)*|__index_level_\d+__)$`)

// fault says which cell keeps a column from being a tensor, if one does.
func (p part) fault() (offset int, fault string) {
	switch {
	case p.seen&textCell != 0:
		return p.firstText - 1, "is not a number"
	case p.seen&boolean != 0 && p.seen&numeric != 0:
		return p.firstBoolean - 1, "is in a column of numbers"
	case p.firstInexact != 0 && p.seen&needsFloat != 0 && p.seen&float == 0:
		return p.firstInexact - 1, "would lose digits: the column has missing cells or exceeds int64, so it needs float64"
	}
	return 0, ""
}

func typed(values []int64, seen kind) tensor.Tensor {
	t := tensor.Vector(values)
	switch seen {
	case integer:
		return t
	case boolean:
		return tensor.Must(t.To(tensor.Bool))
	}
	return tensor.Must(tensor.FromBytes(tensor.Float64, t.Bytes(), len(values)))
}

// spoiled is a column that is skipped, because of the cell at offset.
type spoiled struct {
	name, fault string
	offset      int
}

// describeSpoiled numbers the lines in one pass over the text, however many columns there are.
func (l *layout) describeSpoiled(columns []spoiled) (skipped []format.Skipped) {
	lines := map[int]int{}
	for _, c := range columns {
		lines[c.offset] = 0
	}
	at, line := 0, 1
	for _, offset := range slices.Sorted(maps.Keys(lines)) {
		at, line = offset, line+bytes.Count(l.text[at:offset], newline)
		lines[offset] = line
	}
	for _, c := range columns {
		cell, _, _, _ := l.cell(c.offset)
		skipped = append(skipped, format.Skipped{Name: c.name, Reason: fmt.Sprintf("line %d: %s %s", lines[c.offset], excerpt(cell), c.fault)})
	}
	return skipped
}

// excerpt quotes the start of a cell, which may be as long as the file.
func excerpt(cell []byte) string {
	const shown = 40
	if end := utf8.UTFMax * shown; len(cell) > end {
		cell = bytes.ToValidUTF8(cell[:end], nil)
	}
	return fmt.Sprintf("%.*q", shown, cell)
}
