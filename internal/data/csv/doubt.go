package csv

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// This file finds the tables that could be read in two ways. Each stop names the option that settles it.
const (
	sayHeader    = "say whether there is a header, with --header or CSVHeader"
	sayDecimal   = "set the decimal mark, with --decimal or CSVDecimal"
	sayBlankRows = "say whether to keep or skip such rows, with --blank-rows or CSVBlankRows"
)

// checkSpaces stops at a lone column whose cells hold several numbers.
func (s sample) checkSpaces() error {
	for _, r := range s.records {
		numbers := 0
		for field := range bytes.SplitSeq(r.cells[0], []byte{' '}) {
			if len(r.cells) == 1 && guessKind(field)&numeric != 0 {
				numbers++
			}
		}
		if s.width == 1 && numbers > 1 && r.start > s.records[0].start || len(s.records) == 1 && numbers > 1 {
			return format.Corruptf("line %d: the spaces in %s may separate cells, or thousands; set the delimiter, with --delimiter or CSVDelimiter, to a space or else to a semicolon",
				s.line(r.start), excerpt(r.cells[0]))
		}
	}
	return nil
}

// values returns a record's numbers in the given columns, and whether all are written as integers. It is nil unless each is a number.
func (r record) values(columns []int) (values []float64, whole bool) {
	whole = true
	for _, column := range columns {
		if column >= len(r.cells) {
			return nil, false
		}
		bits, k := pointNotation.read(r.cells[column])
		if k == textCell {
			bits, k = commaNotation.read(r.cells[column])
		}
		switch whole = whole && k == integer; k {
		case integer:
			values = append(values, float64(bits))
		case float:
			values = append(values, math.Float64frombits(uint64(bits)))
		default:
			return nil, false
		}
	}
	return values, whole
}

func rises(values []float64) bool {
	return slices.IsSortedFunc(values, func(a, b float64) int { return cmp.Or(cmp.Compare(a, b), -1) })
}

// standsApart reports whether a record of numbers is unlike all the rows below it, as a header of IDs, years or wavelengths is.
func (s sample) standsApart(index int, numbers []int) bool {
	top, below := s.records[index], s.records[index+1:]
	if len(below) > 0 && len(top.cells) > 1 && len(top.cells[0]) == 0 && !slices.ContainsFunc(below, func(r record) bool { return len(r.cells[0]) == 0 }) &&
		!slices.ContainsFunc(top.cells[1:], func(cell []byte) bool { return guessKind(cell) != integer }) {
		return true // the empty corner above an index
	}
	first, whole := top.values(numbers)
	var rows [][]float64
	anyWhole, anyRises := false, false
	for _, r := range below {
		if values, whole := r.values(numbers); values != nil {
			rows, anyWhole, anyRises = append(rows, values), anyWhole || whole, anyRises || rises(values)
		}
	}
	if len(first) < 2 || len(rows) < 2 {
		return false
	}
	outside := 0
	for i, value := range first {
		low, high := math.Inf(1), math.Inf(-1)
		for _, row := range rows {
			low, high = min(low, row[i]), max(high, row[i])
		}
		if reach := 3 * max(high-low, math.Abs(high)/4); value > high+reach || value < low-reach {
			outside++
		}
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(first)))) == len(first)
	return distinct && (outside == len(first) || rises(first) && !anyRises && (len(first) > 4 || whole && !anyWhole))
}

// indexRow finds the line with which pandas ends a header of several rows. It has only the name of the index.
func (s sample) indexRow(header int) (index int, found bool) {
	const mostLevels = 4
	levels := false
	for i, r := range s.records[:min(header+mostLevels+1, len(s.records)-1)] {
		if len(r.cells) != s.width {
			continue
		}
		named := slices.IndexFunc(r.cells, func(cell []byte) bool { return guessKind(cell) != textCell })
		if i > max(header, 1) && levels && named > 0 && r.filled() == named && s.records[i+1].filled() > named &&
			!slices.ContainsFunc(s.records[header+1:i], func(r record) bool { return r.filled() < s.width }) &&
			(i == header+1 || len(s.records[i-1].cells[0]) == 0 || hasRepeats(s.records[header].cells) || s.records[i-1].count([]int{s.width - 1}, textCell) > 0) {
			return i, true
		}
		levels = levels || i <= header && r.filled() == s.width && len(r.cells[0]) == 0
	}
	return 0, false
}

// mayBeSecondHeader reports whether the row under a header that repeats its names tells those apart, as pandas' second level does.
func (s sample) mayBeSecondHeader(header int, numbers []int) bool {
	top, second, third := s.records[header], s.records[header+1], s.records[header+2]
	if !hasRepeats(top.cells) {
		return false
	}
	if len(top.cells[0]) == 0 && len(second.cells[0]) == 0 && len(third.cells[0]) > 0 {
		return true // both have an empty corner above an index
	}
	var pairs [][]byte
	for i, name := range top.cells[:min(top.filled(), len(second.cells))] {
		pairs = append(pairs, slices.Concat(name, newline, second.cells[i]))
	}
	if hasRepeats(pairs) || !hasRepeats(top.cells[:top.filled()]) {
		return false
	}
	_, whole := second.values(numbers)
	isLike := func(r record) bool {
		_, alsoWhole := r.values(numbers)
		return (alsoWhole || !whole) && (hasRepeats(r.cells) || !hasRepeats(second.cells))
	}
	return !slices.ContainsFunc(s.records[header+2:], isLike)
}

func hasRepeats(cells [][]byte) bool {
	sorted := slices.SortedFunc(slices.Values(cells), bytes.Compare)
	return len(slices.CompactFunc(sorted, bytes.Equal)) < len(cells)
}

// hasRowNames reports whether the header is one cell short above a column of distinct names, as R writes a table.
func (s sample) hasRowNames(header int) bool {
	var names [][]byte
	for i, r := range s.records[header+1:] {
		if len(r.cells) != len(s.records[header].cells)+1 || len(r.cells[0]) == 0 ||
			s.text[r.start] != '"' && guessKind(r.cells[0]) != textCell && string(r.cells[0]) != strconv.Itoa(i+1) {
			return false
		}
		names = append(names, r.cells[0])
	}
	return len(names) > 0 && !hasRepeats(names) && slices.ContainsFunc(s.records[header+1:], func(r record) bool { return r.filled() == len(r.cells) })
}

// checkEmptyRows stops at a row of empty cells, which is a gap to a spreadsheet and a row of NaN to pandas. It is a gap
// if the file shows a spreadsheet or a hand at work, and has an integer, which pandas would have written as 1.0.
func (l *layout) checkEmptyRows(chunks []*chunk) error {
	first, edited, integers := 0, l.edited, false
	for _, c := range chunks {
		first, edited = cmp.Or(first, c.firstEmpty), edited || c.blankRows > c.emptyRows
		integers = integers || slices.ContainsFunc(c.parts, func(p part) bool { return p.seen&integer != 0 })
	}
	if first == 0 || l.keepEmpty != nil || edited && integers {
		return nil
	}
	return format.Corruptf("line %d has only empty cells, so it may be a blank row or a row of missing values; %s", l.line(first-1), sayBlankRows)
}
