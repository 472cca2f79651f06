package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// findHeader sets the names and the start of the data. Lines above the table,
// such as a title, are passed over and noted.
func (l *layout) findHeader(s sample, given *bool, notes *format.Contents) error {
	numbers, width := s.numericColumns()
	first, named := s.firstRecord(numbers, width)
	if given != nil {
		named = *given
	} else if named && s.looksMistyped(first, numbers) {
		return format.Corruptf("line %d mixes words and numbers, so it may be the columns' names or a row with a mistake; "+sayHeader, s.line(s.records[first].start))
	} else if !named && s.looksNumbered(first, numbers) {
		return format.Corruptf("line %d: consecutive numbers may be the columns' names or the first row; "+sayHeader, s.line(s.records[first].start))
	} else if !named && s.standsApart(first, numbers) {
		return format.Corruptf("line %d is unlike the rows below it, so its numbers may be the columns' names; "+sayHeader, s.line(s.records[first].start))
	}
	r := s.records[first]
	if l.edited = first > 0; l.edited {
		notes.Notef("the table starts on line %d; the text above it is not read", s.line(r.start))
	}
	if !named {
		notes.Notef("there is no header: line %d is read as data", s.line(r.start))
		l.names, l.start = make([]string, max(width, 1)), r.start
		return nil
	}
	for at, last := r.start, false; !last; {
		var err error
		if _, at, last, err = s.cell(at); err != nil {
			return err
		}
	}
	if r.end-r.start > maxHeaderBytes {
		return headerTooLong(s.line(r.start))
	}
	// NumPy's savetxt writes the header as a comment.
	r.cells[0] = bytes.TrimPrefix(r.cells[0], []byte("# "))
	for _, cell := range r.cells[:max(r.filled(), min(width, len(r.cells)))] {
		l.names = append(l.names, name(cell))
	}
	if l.start, l.rowNames = r.end, s.hasRowNames(first); l.rowNames {
		notes.Notef("the header is one cell short, so the first column holds the rows' names, and is not read")
		l.names = append([]string{""}, l.names...)
	}
	if last, ok := s.indexRow(first); ok {
		notes.Notef("lines %d to %d are a header of several rows; the names are from the first", s.line(r.start), s.line(s.records[last].start))
		for i, cell := range s.records[last].cells[:min(s.records[last].filled(), len(l.names))] {
			l.names[i] = name(cell)
		}
		l.start = s.records[last].end
	} else if first+2 < len(s.records) {
		if units := s.records[first+1]; units.count(numbers, textCell) > 1 && units.count(numbers, numeric|boolean) == 0 {
			notes.Notef("line %d has words under the header, such as units, and is not read", s.line(units.start))
			l.start = units.end
		} else if s.mayBeSecondHeader(first, numbers) {
			return format.Corruptf("line %d may be a second row of names; pass over the first with --skip-lines or CSVSkipLines, and "+sayHeader, s.line(units.start))
		} else if !slices.ContainsFunc(units.cells, func(cell []byte) bool { return guessKind(cell) != missing }) {
			notes.Notef("line %d is read as a row of missing values; if it holds units, delete it", s.line(units.start))
		}
	}
	return nil
}

func headerTooLong(line int) error {
	return format.Unsupportedf("line %d: the first row is longer than the limit of %d MiB", line, maxHeaderBytes>>20)
}

// count returns how many of the given columns hold one of the kinds of cell.
func (r record) count(columns []int, kinds kind) int {
	n := 0
	for _, column := range columns {
		if column < len(r.cells) && guessKind(r.cells[column])&kinds != 0 {
			n++
		}
	}
	return n
}

// looksMistyped reports whether a header has as many numbers as words above the
// numeric columns, and they do not simply count, as in "label,0,1,2".
func (s sample) looksMistyped(index int, numbers []int) bool {
	r := s.records[index]
	values := slices.DeleteFunc(slices.Clone(numbers), func(column int) bool { return r.count([]int{column}, numeric) == 0 })
	_, counting := r.counts(values)
	return len(values) > 0 && len(values) >= r.count(numbers, textCell) && counting < 2
}

// counts returns the run of consecutive integers that the given columns hold,
// with a length of 0 if they hold anything else.
func (r record) counts(columns []int) (from, length int) {
	for _, column := range columns {
		if column >= len(r.cells) || len(r.cells[column]) == 0 {
			continue
		}
		n, err := strconv.Atoi(string(r.cells[column]))
		if length == 0 {
			from = n
		}
		if err != nil || n != from+length {
			return 0, 0
		}
		length++
	}
	return from, length
}

// numericColumns returns the columns that mostly hold values, and the number of
// cells up to the last column that is used.
func (s sample) numericColumns() (columns []int, width int) {
	values, words := make([]int, s.width), make([]int, s.width)
	for _, r := range s.records {
		if len(r.cells) != s.width {
			continue
		}
		width = max(width, r.filled())
		for i, cell := range r.cells {
			switch guessKind(cell) {
			case textCell:
				words[i] += min(values[i], 1) // those above all values are titles and names
			case missing:
			default:
				values[i]++
			}
		}
	}
	for i := range values {
		if values[i] > 0 && values[i] >= words[i] {
			columns = append(columns, i)
		}
	}
	return columns, width
}

// firstRecord returns the record that starts the table, and whether it holds
// names. That is the wordiest one above the first clear row of data, and the
// earliest of equals, so that a row with a typing error is never taken for it.
func (s sample) firstRecord(numbers []int, width int) (index int, named bool) {
	isTitle := func(r record) bool {
		return r.filled() == 1 && (width > 2 || len(r.cells) < width) && guessKind(r.cells[0]) == textCell
	}
	bestWords := 0
	for i, r := range s.records {
		var words, wordsOverNumbers, values int
		for column, cell := range r.cells {
			_, overNumbers := slices.BinarySearch(numbers, column)
			switch k := guessKind(cell); {
			case k == textCell && overNumbers:
				words, wordsOverNumbers = words+1, wordsOverNumbers+1
			case k == textCell:
				words++
			case k != missing && overNumbers:
				values++
			}
		}
		if wordsOverNumbers == 0 && 2*values > len(numbers) && len(r.cells) >= width {
			break
		}
		if len(r.cells) != s.width && r.filled() != width {
			words = min(words, 1) // a title with commas in it must not outdo the header
		} else {
			words *= 2
		}
		if words > bestWords && (wordsOverNumbers > 0 || len(numbers) == 0) && !isTitle(r) {
			index, named, bestWords = i, true, words
		}
	}
	if !named {
		index = max(0, slices.IndexFunc(s.records, func(r record) bool { return !isTitle(r) }))
	}
	return index, named
}

// looksNumbered reports whether a record counts from 0, as pandas names columns
// by default, or counts years, while the next record does not count at all.
func (s sample) looksNumbered(index int, numbers []int) bool {
	if index+1 == len(s.records) {
		return false
	}
	next := s.records[index+1]
	from, length := s.records[index].counts(numbers)
	if _, nextLength := next.counts(numbers); length < 2 || nextLength >= length {
		return false
	}
	fractional := slices.ContainsFunc(next.cells, func(cell []byte) bool { return guessKind(cell) == float })
	return from == 0 && (length > 2 || fractional) || 1900 <= from && from <= 2100
}

// uniqueNames names the columns that have no name, or that of an earlier one.
func uniqueNames(names []string, notes *format.Contents) []string {
	taken := map[string]bool{}
	for _, name := range names {
		taken[name] = true
	}
	unique, suffixes := make([]string, len(names)), map[string]int{}
	for i, name := range names {
		if name != "" && suffixes[name] == 0 {
			unique[i], suffixes[name] = name, 1
			continue
		}
		base := name
		if base == "" {
			base = fmt.Sprintf("column_%d", i+1)
		}
		for unique[i] = base; taken[unique[i]]; {
			suffixes[base]++
			unique[i] = fmt.Sprintf("%s_%d", base, suffixes[base])
		}
		taken[unique[i]] = true
		if name != "" {
			notes.Notef("column %d repeats the name %q, and is read as %q", i+1, name, unique[i])
		}
	}
	return unique
}
