package csv

import (
	"bytes"
	"iter"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// scanner splits text into cells. A quote opens a cell only at its start, so
// that 5" is an ordinary cell.
type scanner struct {
	text      []byte
	delimiter byte
}

func (s scanner) line(offset int) int { return 1 + bytes.Count(s.text[:offset], newline) }

// cell returns the cell at start without its quotes and outer spaces, where the
// next one starts, and whether it ends its record. Doubled quotes stay doubled.
func (s scanner) cell(start int) (cell []byte, next int, last bool, err error) {
	i := start
	for i < len(s.text) && s.text[i] == ' ' {
		i++
	}
	from, closed := i, -1
	if i < len(s.text) && s.text[i] == '"' {
		if closed = s.closingQuote(i); closed < 0 {
			return nil, len(s.text), true, format.Corruptf("line %d: a quote is never closed; is the file truncated?", s.line(i))
		}
		i = closed + 1
	}
	for i < len(s.text) && s.text[i] != s.delimiter && s.text[i] != '\n' {
		i++
	}
	cell = s.text[from:i]
	if closed >= 0 && len(bytes.TrimSpace(s.text[closed+1:i])) == 0 {
		cell = s.text[from+1 : closed]
	} else if closed >= 0 && bytes.Contains(s.text[from:closed], newline) {
		// Most likely a stray quote, which has swallowed the rows between.
		err = format.Corruptf("line %d: a quote is closed in the middle of a cell on line %d", s.line(from), s.line(closed))
	}
	return bytes.TrimSpace(cell), min(i+1, len(s.text)), i == len(s.text) || s.text[i] == '\n', err
}

func (s scanner) closingQuote(open int) int {
	for i := open + 1; ; i += 2 {
		skip := bytes.IndexByte(s.text[i:], '"')
		if skip < 0 {
			return -1
		}
		if i += skip; i+1 == len(s.text) || s.text[i+1] != '"' {
			return i
		}
	}
}

// recordAfter returns the start of the first record beyond target, given that
// one starts at start. It looks only at quotes, so it is far quicker than
// reading the cells.
func (s scanner) recordAfter(start, target int) int {
	for i := start; target < len(s.text); {
		skip := bytes.IndexByte(s.text[target:], '\n')
		if skip < 0 {
			break
		}
		for end := target + skip; i <= end; {
			skip := bytes.IndexByte(s.text[i:end], '"')
			if skip < 0 {
				return end + 1
			}
			if i += skip; s.startsCell(start, i) {
				if i = s.closingQuote(i); i < 0 {
					return len(s.text)
				}
			}
			i++
		}
		target = i
	}
	return len(s.text)
}

func (s scanner) startsCell(recordStart, i int) bool {
	for i > recordStart && s.text[i-1] == ' ' && s.delimiter != ' ' {
		i--
	}
	return i == recordStart || s.text[i-1] == s.delimiter || s.text[i-1] == '\n'
}

type record struct {
	cells      [][]byte
	start, end int
}

// filled returns the number of cells up to the last that is not empty.
func (r record) filled() int {
	n := len(r.cells)
	for n > 0 && len(r.cells[n-1]) == 0 {
		n--
	}
	return n
}

// records yields the records that are not blank, reusing their cells. It
// leaves the reporting of bad quotes to the parser, and ends with the first
// record that has more than maxColumns cells.
func (s scanner) records(start int) iter.Seq[record] {
	return func(yield func(record) bool) {
		r := record{end: start}
		for r.end < len(s.text) {
			r.start, r.cells = r.end, r.cells[:0]
			for last := false; !last; {
				var cell []byte
				cell, r.end, last, _ = s.cell(r.end)
				if r.cells = append(r.cells, cell); len(r.cells) > maxColumns {
					yield(r)
					return
				}
			}
			if r.filled() > 0 && !yield(r) {
				return
			}
		}
	}
}
