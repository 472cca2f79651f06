package csv

import (
	"bytes"
	"math"
	"regexp"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/decimal"
)

// kind is a set of the kinds of cell.
type kind uint8

const (
	integer kind = 1 << iota
	float
	inexact // an integer beyond int64
	boolean
	missing
	textCell

	numeric = integer | float | inexact
)

var nan = int64(math.Float64bits(math.NaN()))

// notation is how a file writes numbers.
type notation struct {
	mark    byte
	grouped bool // thousands may be set off, as in 1,234.5
}

// read returns the kind of a cell and its value: an int64 for an integer or a
// boolean, and otherwise a float64's bits.
func (n notation) read(cell []byte) (int64, kind) {
	value, found, end := decimal.Scan(cell, 0, n.mark)
	if found != decimal.None && end == len(cell) {
		return int64(value), kindOf[found]
	}
	if len(cell) > 40 {
		return 0, textCell
	}
	if value, k := readWord(cell); k != textCell {
		return value, k
	}
	if first := cell[0] | 0x20; 'a' <= first && first <= 'z' {
		return 0, textCell
	}
	if rest, ok := bytes.CutPrefix(cell, []byte("−")); ok {
		cell = append([]byte{'-'}, rest...)
	}
	if n.grouped {
		cell = n.ungroup(cell)
	}
	if value, found, end = decimal.Scan(cell, 0, n.mark); found != decimal.None && end == len(cell) {
		return int64(value), kindOf[found]
	}
	return 0, textCell
}

var kindOf = [4]kind{decimal.Integer: integer, decimal.Float: float, decimal.LargeInteger: inexact}

func readWord(cell []byte) (int64, kind) {
	var lower [len("+infinity")]byte
	if len(cell) > len(lower) {
		return 0, textCell
	}
	for i, c := range cell {
		if lower[i] = c; 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	switch string(lower[:len(cell)]) {
	case "", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", `\n`, "?", "-":
		return nan, missing
	case "true":
		return 1, boolean
	case "false":
		return 0, boolean
	case "inf", "+inf", "infinity", "+infinity":
		return int64(math.Float64bits(math.Inf(1))), float
	case "-inf", "-infinity":
		return int64(math.Float64bits(math.Inf(-1))), float
	}
	return 0, textCell
}

var groupedNumber = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(([,.'’ \x{a0}\x{202f}])\d{3})+([.,]\d*)?$`)

// ungroup removes the separators of thousands from a cell that has them in the
// right places.
func (n notation) ungroup(cell []byte) []byte {
	whole, _, _ := bytes.Cut(cell, []byte{n.mark})
	match := groupedNumber.FindSubmatch(whole)
	if match == nil || len(match[3]) > 0 {
		return cell
	}
	return append(bytes.ReplaceAll(whole, match[2], nil), cell[len(whole):]...)
}

var (
	pointNotation = notation{'.', true}
	commaNotation = notation{',', true}
)

// guessKind reads a cell before the notation is known.
func guessKind(cell []byte) kind {
	_, k := pointNotation.read(cell)
	if k == textCell {
		_, k = commaNotation.read(cell)
	}
	return k
}

// name returns a header cell as a column's name, on one line.
func name(cell []byte) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(string(cell), `""`, `"`)), " ")
}
