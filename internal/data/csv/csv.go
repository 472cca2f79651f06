// Package csv reads delimited text, as people and spreadsheets save it, into
// one tensor for each numeric column.
//
// It works out the delimiter, decimal mark and header from the text,
// and stops with the cause where the text could mean two things. The rows are
// then parsed in parallel, straight into their columns.
package csv

import (
	"bytes"
	"cmp"
	"context"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// Options settle what would otherwise be worked out from the text.
type Options struct {
	Delimiter rune
	Decimal   rune
	Header    *bool
	SkipLines int
	KeepEmpty *bool // rows of empty cells
	// AsText, if set, says which columns to return as text. words is true of one that has no number.
	AsText func(name string, words bool) bool
}

const (
	maxColumns     = 250_000
	maxHeaderBytes = 16 << 20
)

var newline = []byte{'\n'}

// chunkBytes is the text that one goroutine parses at a time. A chunk keeps
// some bytes for each column, which must stay a small part of its text.
func chunkBytes(columns int) int { return max(1<<20, 256*columns) }

// Parse reads a table. The result does not share file.
func Parse(ctx context.Context, file []byte, opts Options) (*format.Contents, error) {
	return parse(ctx, file, opts, chunkBytes)
}

func parse(ctx context.Context, file []byte, opts Options, chunkBytes func(columns int) int) (*format.Contents, error) {
	contents := new(format.Contents)
	text, err := decode(file)
	if err != nil {
		return nil, err
	}
	l, err := detectLayout(text, opts, contents)
	if err != nil {
		return nil, err
	}

	text, l.edited = l.text, l.edited || len(text) != len(file)
	var chunks []*chunk
	for start := l.start; start < len(text); {
		end := l.recordAfter(start, start+chunkBytes(len(l.names)))
		chunks = append(chunks, &chunk{layout: l, from: start, to: end})
		start = end
	}
	err = inParallel(ctx, chunks, func(c *chunk) error {
		// A row takes a line, and a byte a cell. The second bound keeps a wide
		// header above many blank lines from claiming much memory.
		c.capacity = min(bytes.Count(text[c.from:c.to], newline), (c.to-c.from)/len(l.names)+1)
		if text[c.to-1] != '\n' {
			c.capacity++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	columns, err := allocate(ctx, chunks, len(l.names))
	if err != nil {
		return nil, err
	}
	if err := inParallel(ctx, chunks, (*chunk).parse); err != nil {
		return nil, err
	}
	if err := l.checkEmptyRows(chunks); err != nil {
		return nil, err
	}
	assemble(l, chunks, columns, opts.AsText, contents)
	return contents, nil
}

// decode returns text whose lines end in "\n" or "\r\n". For most files that is the file itself.
func decode(file []byte) ([]byte, error) {
	text, err := format.UTF8(file)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimSuffix(text, []byte{0x1a}) // DOS's copy ends a file so
	// A line feed soon after the first carriage return shows that it ended no line by itself.
	if end := bytes.IndexAny(text[:min(len(text), maxHeaderBytes)], "\r\n"); end >= 0 && !bytes.Contains(text[end:min(len(text), end+64<<10)], newline) {
		text = bytes.ReplaceAll(text, []byte{'\r'}, newline)
	}
	return text, nil
}

// allocate gives each chunk its stretch of each column.
func allocate(ctx context.Context, chunks []*chunk, width int) ([][]int64, error) {
	rows := 0
	for _, c := range chunks {
		c.firstRow, rows = rows, rows+c.capacity
	}
	if err := format.CheckFits(ctx, 8*float64(rows)*float64(width)); err != nil {
		return nil, err
	}
	columns := make([][]int64, width)
	var err error
	if format.Spills(ctx) {
		var all []byte
		all, err = format.Allocate(ctx, 8*rows*width)
		for i := 0; err == nil && i < width; i++ {
			columns[i] = tensor.MustValues[int64](tensor.Must(tensor.FromBytes(tensor.Int64, all[8*rows*i:][:8*rows], rows)))
		}
	} else {
		// Clearing fresh memory is slow enough to be worth sharing out.
		err = fanout.Each(ctx, fanout.Workers(len(chunks)), width, func(_, i int) error {
			columns[i] = make([]int64, rows)
			return nil
		})
	}
	for _, c := range chunks {
		c.columns = columns
	}
	return columns, err
}

// inParallel returns the error of the earliest chunk that fails.
func inParallel(ctx context.Context, chunks []*chunk, work func(*chunk) error) error {
	err := fanout.Each(ctx, fanout.Workers(len(chunks)), len(chunks), func(_, i int) error {
		return format.CatchFault(func() error { return work(chunks[i]) })
	})
	return cmp.Or(err, ctx.Err())
}
