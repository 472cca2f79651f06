package parquet

import (
	"fmt"
	"slices"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
)

// decode turns the pages of one column of one row group into values.
func (l leaf) decode(d *pageDecoder, pages []page, c chunk, rows int, v *source.Values) error {
	d.maxRepetition, d.maxDefinition, d.width, d.dictionary = l.maxRepetition, l.maxDefinition, l.width, d.dictionary[:0]
	d.strings.reset(int(c.unpacked))
	v.Data = slices.Grow(v.Data, int(c.values)*l.size)
	var firstRow nesting
	for _, p := range pages {
		if err := d.decode(p); err != nil {
			return fmt.Errorf("the page at offset %d: %w", c.start+p.offset, err)
		}
		switch {
		case p.Type == pqformat.DictionaryPage:
		case l.width == 0:
			l.addStrings(d, p.count, v)
		default:
			if l.maxRepetition > 1 {
				firstRow.add(d, p.count, l.outerList)
			}
			l.addNumbers(d, p.count, v)
		}
	}
	got := len(v.Ends)
	if l.kind == source.Numbers {
		got = len(v.Data) / l.size
	} else if l.kind == source.Lists && got > 0 {
		v.Ends = append(v.Ends[:0], append(v.Ends[1:], len(v.Data))...) // they were starts
	}
	if got != rows {
		return format.Corruptf("the footer promises %d rows at offset %d, but there are %d", rows, c.start, got)
	}
	l.transposition.applyToLists(v, l.size)
	if len(firstRow.repetitions) > 0 {
		first := &column{repetitions: firstRow.repetitions, rows: 1}
		if v.Nesting = first.shapeOf(l.maxRepetition); first.skipped != "" {
			return format.Unsupportedf("it holds lists of lists that differ in length")
		}
		v.Nesting = v.Nesting[1:]
	}
	return nil
}

// nesting collects the repetition levels of the first row that is not null.
type nesting struct {
	repetitions []byte
	ended       bool
}

func (r *nesting) add(d *pageDecoder, n, outerList int) {
	for i := 0; i < n && !r.ended; i++ {
		switch {
		case d.repetitions[i] == 0 && len(r.repetitions) > 0:
			r.ended = true
		case len(d.definitions) == 0 || int(d.definitions[i]) >= outerList:
			r.repetitions = append(r.repetitions, byte(d.repetitions[i]))
		}
	}
}

// addNumbers notes the start of each list in Ends.
func (l leaf) addNumbers(d *pageDecoder, n int, v *source.Values) {
	if l.size == l.width && len(d.values) == n*l.size {
		for i, repetition := range d.repetitions {
			if repetition == 0 {
				v.Ends = append(v.Ends, len(v.Data)+i*l.size)
			}
		}
		v.Data = append(v.Data, d.values...)
		return
	}
	for i, values := 0, d.values; i < n; i++ {
		if l.inList > 0 && d.repetitions[i] == 0 {
			v.Ends = append(v.Ends, len(v.Data))
		}
		switch {
		case len(d.definitions) == 0 || int(d.definitions[i]) == l.maxDefinition:
			v.Data, values = append(v.Data, values[:l.size]...), values[l.width:]
		case int(d.definitions[i]) >= l.inList:
			v.Nulls, v.Data = append(v.Nulls, len(v.Data)/l.size), append(v.Data, make([]byte, l.size)...)
		case int(d.definitions[i]) < l.outerList:
			v.NullRows = append(v.NullRows, len(v.Ends)-1)
		}
	}
}

func (l leaf) addStrings(d *pageDecoder, n int, v *source.Values) {
	for i, values := 0, d.strings.values; i < n; i++ {
		if len(d.definitions) == 0 || int(d.definitions[i]) == l.maxDefinition {
			v.Data, values = append(v.Data, values[0]...), values[1:]
		} else {
			v.NullRows = append(v.NullRows, len(v.Ends))
		}
		v.Ends = append(v.Ends, len(v.Data))
	}
}
