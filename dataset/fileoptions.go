package dataset

import (
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/csv"
)

// FileOption settles something that [Open] would otherwise work out from a CSV
// or TSV file. Other formats ignore it.
type FileOption struct{ apply func(*csv.Options) error }

// CSVDelimiter sets the character between cells: a tab, a space, or ASCII
// punctuation that is no part of a number.
func CSVDelimiter(delimiter rune) FileOption {
	return FileOption{func(o *csv.Options) error {
		if o.Delimiter = delimiter; !strings.ContainsRune(",;\t |:~^!#$%&*/=@\\_", delimiter) {
			return invalidf("%q cannot be a delimiter", delimiter)
		}
		return nil
	}}
}

// CSVDecimal sets the decimal mark, '.' or ','. The other of the two may then
// separate thousands.
func CSVDecimal(mark rune) FileOption {
	return FileOption{func(o *csv.Options) error {
		if o.Decimal = mark; mark != '.' && mark != ',' {
			return invalidf("the decimal mark must be '.' or ',', not %q", mark)
		}
		return nil
	}}
}

// CSVHeader says whether the table's first row holds the columns' names.
// Without one they are column_1, column_2 and so on.
func CSVHeader(present bool) FileOption {
	return FileOption{func(o *csv.Options) error {
		o.Header = &present
		return nil
	}}
}

// CSVSkipLines passes over the first n lines, whatever they hold.
func CSVSkipLines(n int) FileOption {
	return FileOption{func(o *csv.Options) error {
		if o.SkipLines = n; n < 0 {
			return invalidf("cannot skip %d lines", n)
		}
		return nil
	}}
}

// CSVBlankRows says whether a row of empty cells, such as ",,", is kept as a row
// of missing values, as pandas means it, or skipped, as a spreadsheet does.
func CSVBlankRows(keep bool) FileOption {
	return FileOption{func(o *csv.Options) error {
		o.KeepEmpty = &keep
		return nil
	}}
}

func csvOptions(opts []FileOption) (options csv.Options, _ error) {
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if err := opt.apply(&options); err != nil {
			return options, err
		}
	}
	return options, nil
}
