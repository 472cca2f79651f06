package csv

import (
	"bytes"
	"cmp"
	"math"

	"github.com/tensorbench/tensorbench/internal/data/decimal"
	"github.com/tensorbench/tensorbench/internal/data/format"
)

// chunk is a run of whole records, parsed by one goroutine.
type chunk struct {
	*layout
	from, to           int // in the text
	columns            [][]int64
	firstRow, capacity int // its stretch of the columns

	rows, blankRows int
	// emptyRows counts the blank rows that have a cell for each column. firstEmpty is an offset plus one.
	emptyRows, firstEmpty int
	parts                 []part
}

// part is a chunk's stretch of one column. Its values are int64 until a cell
// needs a float, and float64 bits from then on.
type part struct {
	values []int64
	seen   kind
	// The first cell of each kind that may spoil a column: its offset in the
	// text plus one, or 0.
	firstText, firstBoolean, firstInexact int
}

const needsFloat = float | missing | inexact

func (c *chunk) parse() error {
	c.parts = make([]part, len(c.columns))
	for i, column := range c.columns {
		c.parts[i].values = column[c.firstRow:][:c.capacity]
	}
	for at := c.from; at < c.to; {
		if next, blank := c.blankRow(at); blank {
			if c.hasAllCells(at, next) {
				c.emptyRows, c.firstEmpty = c.emptyRows+1, cmp.Or(c.firstEmpty, at+1)
			}
			at, c.blankRows = next, c.blankRows+1
			continue
		}
		var err error
		if at, err = c.parseRow(at); err != nil {
			return err
		}
		c.rows++
	}
	return nil
}

func (c *chunk) blankRow(start int) (next int, blank bool) {
	if first := c.text[start]; first-'-' <= '9'-'-' && first != c.delimiter {
		return 0, false
	}
	next = start
	for last := false; !last; {
		var cell []byte
		var err error
		if cell, next, last, err = c.cell(next); err != nil || len(cell) > 0 {
			return 0, false
		}
	}
	// In a table of one column, "" is how a missing value is written.
	if len(c.parts) == 1 {
		return next, bytes.IndexByte(c.text[start:next], '"') < 0
	}
	return next, c.keepEmpty == nil || !*c.keepEmpty || !c.hasAllCells(start, next)
}

func (c *chunk) hasAllCells(start, end int) bool {
	return len(c.parts) > 1 && c.delimiter != ' ' && bytes.Count(c.text[start:end], []byte{c.delimiter}) >= len(c.parts)-1
}

func (c *chunk) parseRow(start int) (next int, err error) {
	text, row, delimiter, bareMark := c.text, c.rows, c.delimiter, c.mark
	if bareMark == delimiter { // then only a quoted cell can hold a mark
		bareMark = '0'
	}
	at, last := start, false
	for i := range c.parts {
		if last {
			return 0, format.Corruptf("line %d ends after %d of the table's %d columns", c.line(start), i, len(c.parts))
		}
		p := &c.parts[i]
		// Most cells are a bare number of the kind that the column already has.
		value, found, end := decimal.Scan(text, at, bareMark)
		if found != decimal.None && end+1 < len(text) {
			if text[end] == '\r' && text[end+1] == '\n' {
				end++
			}
			if last = text[end] == '\n'; last || text[end] == delimiter {
				if found == decimal.Float && p.seen&float != 0 {
					p.values[row] = int64(value)
				} else {
					p.store(row, int64(value), kindOf[found], at)
				}
				at = end + 1
				continue
			}
		}
		cell, next, ends, err := c.cell(at)
		if err != nil {
			return 0, err
		}
		if p.seen&textCell == 0 {
			value, k := c.read(cell)
			p.store(row, value, k, at)
		}
		at, last = next, ends
	}
	for !last {
		var cell []byte
		if cell, at, last, err = c.cell(at); err != nil {
			return 0, err
		}
		if len(cell) > 0 {
			return 0, format.Corruptf("line %d has more cells than the table's %d columns: %s is left over", c.line(start), len(c.parts), excerpt(cell))
		}
	}
	return at, nil
}

func (p *part) store(row int, value int64, k kind, offset int) {
	if p.seen&needsFloat == 0 && k&needsFloat != 0 {
		toFloats(p.values[:row])
	}
	if p.firstInexact == 0 && (k == inexact || k == integer && !fitsFloat(value)) {
		p.firstInexact = offset + 1
	}
	if k == textCell && p.seen&textCell == 0 {
		p.firstText = offset + 1
	}
	if k == boolean && p.seen&boolean == 0 {
		p.firstBoolean = offset + 1
	}
	if p.seen |= k; p.seen&needsFloat != 0 && k&needsFloat == 0 {
		value = int64(math.Float64bits(float64(value)))
	}
	p.values[row] = value
}

func fitsFloat(value int64) bool { return -1<<53 <= value && value <= 1<<53 }

func toFloats(values []int64) {
	for i, value := range values {
		values[i] = int64(math.Float64bits(float64(value)))
	}
}
