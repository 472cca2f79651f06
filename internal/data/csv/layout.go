package csv

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// layout is all that the parser needs to know about a file.
type layout struct {
	scanner
	notation
	names     []string // empty for a column without one
	start     int      // of the first row of data
	rowNames  bool     // the first column has them, and no name
	edited    bool     // a spreadsheet or a person has saved it
	keepEmpty *bool
}

// The layout is judged from this many records, or from fewer long ones.
const (
	sampleRecords = 200
	sampleBytes   = 256 << 10
)

// excelHint is the first line by which a file tells Excel its delimiter.
var excelHint = regexp.MustCompile(`^"?sep=([[:punct:]\t])"?\r?\n`)

func detectLayout(text []byte, opts Options, notes *format.Contents) (*layout, error) {
	start := 0
	for i := 0; i < opts.SkipLines && start < len(text); i++ {
		line, _, _ := bytes.Cut(text[start:], newline)
		start = min(start+len(line)+1, len(text))
	}
	if hint := excelHint.FindSubmatch(text[start:min(start+16, len(text))]); hint != nil && hint[1][0] != '"' {
		start, opts.Delimiter = start+len(hint[0]), cmp.Or(opts.Delimiter, rune(hint[1][0]))
	}
	if len(text)-start > maxHeaderBytes && !bytes.Contains(text[start:start+maxHeaderBytes], newline) {
		return nil, headerTooLong(scanner{text: text}.line(start))
	}
	s, err := chooseDelimiter(text, start, opts)
	if err != nil {
		return nil, err
	}
	if len(s.records) == 0 {
		return nil, format.Corruptf("there is no table: the file is empty")
	}
	if last := s.records[len(s.records)-1]; len(last.cells) > maxColumns {
		return nil, format.Unsupportedf("line %d has more cells than the limit of %d columns", s.line(last.start), maxColumns)
	}
	if opts.Delimiter == 0 {
		if err := s.checkSpaces(); err != nil {
			return nil, err
		}
	}
	l := &layout{scanner: s.scanner, keepEmpty: opts.KeepEmpty}
	if err := l.findHeader(s, opts.Header, notes); err != nil {
		return nil, err
	}
	l.cutTotal(notes)
	l.edited = l.edited || len(l.text) < len(text) || l.delimiter == ';' || bytes.Contains(text[:s.records[0].end], []byte("\r\n"))
	if l.notation, err = l.chooseNotation(byte(opts.Decimal)); err != nil {
		return nil, err
	}
	if l.delimiter != ',' && l.delimiter != '\t' {
		notes.Notef("cells are separated by %q", l.delimiter)
	}
	if l.mark == ',' {
		notes.Notef("numbers have a decimal comma")
	}
	return l, nil
}

var totalRow = regexp.MustCompile(`(?i)^[\s",;|]*((?:grand )?totals?|sum|summe|gesamt):?[" ]*[,;\t|]`)

// cutTotal passes over a spreadsheet's closing row of sums, unless its label is
// also used above, and so may be data.
func (l *layout) cutTotal(notes *format.Contents) {
	rows := bytes.TrimRight(l.text[l.start:], " \t\r\n,;|")
	last := bytes.LastIndexByte(rows, '\n') + 1
	match := totalRow.FindSubmatch(rows[last:])
	if match == nil || last == 0 || bytes.Contains(rows[:last], match[1]) || l.recordAfter(l.start, l.start+last-1) != l.start+last {
		return
	}
	l.text = l.text[:l.start+last]
	notes.Notef("line %d starts with %q, and is not read", l.line(len(l.text)), match[1])
}

// sample is the start of a file as one delimiter splits it.
type sample struct {
	scanner
	records []record
	// The number of cells that the table seems to have, with the digits in
	// numbers and the count of the records that have that many.
	width, digits, count int
}

func takeSample(s scanner, start int) sample {
	best := sample{scanner: s}
	var records []record
	byWidth := map[int]sample{}
	for r := range s.records(start) {
		r.cells = slices.Clone(r.cells)
		records = append(records, r)
		tally := byWidth[len(r.cells)]
		tally.scanner, tally.width, tally.count = s, len(r.cells), tally.count+1
		for _, cell := range r.cells {
			if guessKind(cell)&numeric != 0 {
				tally.digits += len(cell) - bytes.Count(cell, []byte{','})
			}
		}
		if byWidth[tally.width] = tally; compareFit(tally, best) > 0 {
			best = tally
		}
		if len(records) == sampleRecords || len(records) >= 10 && r.end-start > sampleBytes {
			break
		}
	}
	best.records = records
	return best
}

func compareFit(a, b sample) int {
	return cmp.Or(cmp.Compare(a.digits, b.digits), cmp.Compare(a.count*min(a.width, 2), b.count*min(b.width, 2)), cmp.Compare(a.width, b.width))
}

// chooseDelimiter takes the one that finds the most numbers in even rows.
func chooseDelimiter(text []byte, start int, opts Options) (sample, error) {
	if opts.Delimiter != 0 {
		return takeSample(scanner{text, byte(opts.Delimiter)}, start), nil
	}
	best := takeSample(scanner{text, ','}, start)
	for _, delimiter := range []byte("\t;|") {
		if other := takeSample(scanner{text, delimiter}, start); other.width > 1 && compareFit(other, best) > 0 {
			best = other
		}
	}
	pair := slices.IndexFunc(best.records, func(r record) bool { return len(r.cells) == 2 })
	if best.delimiter != ',' || best.width > 2 || pair < 0 || guessKind(best.records[pair].cells[1]) != integer {
		return best, nil
	}
	// One column of decimal commas also reads as two columns of integers.
	single := takeSample(scanner{text, ';'}, start)
	switch r := best.records[pair]; {
	case single.width > 1 || single.digits < best.digits:
	case opts.Decimal == ',':
		return single, nil
	case opts.Decimal == 0 && pair > 0:
		return best, format.Corruptf("line %d: %s is one number with a decimal comma, or two numbers; "+sayDecimal,
			best.line(r.start), excerpt(bytes.TrimSpace(text[r.start:r.end])))
	}
	return best, nil
}

// chooseNotation looks for numbers that only one decimal mark can explain.
func (l *layout) chooseNotation(given byte) (notation, error) {
	if given != 0 {
		return notation{given, true}, nil
	}
	rows := l.text[l.start:]
	commaInCell := byte(',')
	if l.delimiter == ',' {
		commaInCell = '"'
	}
	var points, commas, count int
	var doubt error
	for r := range l.records(l.start) {
		for _, cell := range r.cells {
			if bytes.IndexByte(cell, '.') < 0 && bytes.IndexByte(cell, ',') < 0 {
				continue
			}
			_, asPoint := pointNotation.read(cell)
			_, asComma := commaNotation.read(cell)
			switch {
			case asPoint != textCell && asComma == textCell:
				points++
			case asPoint == textCell && asComma != textCell:
				commas++
			// Semicolons are how those who write 1.234 for a thousand save a table.
			case asPoint != textCell && doubt == nil && (l.delimiter == ';' || asComma == float):
				doubt = format.Corruptf("line %d: %q has three decimals or a separator of thousands, and no other number tells which; "+sayDecimal, l.line(r.start), cell)
			}
		}
		if count++; count >= sampleRecords && points+commas > 0 {
			break
		}
		if count == sampleRecords && bytes.IndexByte(rows, commaInCell) < 0 && (l.delimiter != ';' || bytes.IndexByte(rows, '.') < 0) {
			break // the rest cannot tell us anything
		}
	}
	switch {
	case commas > points:
		return notation{',', points == 0}, nil
	case points > 0:
		return notation{'.', commas == 0}, nil
	}
	return pointNotation, doubt
}
