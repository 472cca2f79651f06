// Package csv reads delimited text, as people and spreadsheets save it, into
// one tensor for each numeric column.
//
// It works out the encoding, delimiter, decimal mark and header from the text,
// and stops with the cause where the text could mean two things. The rows are
// then parsed in parallel, straight into their columns.
package csv

import (
	"bytes"
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tensorbench/tensorbench/internal/format"
)

// Options settle what would otherwise be worked out from the text.
type Options struct {
	Delimiter rune
	Decimal   rune
	Header    *bool
	SkipLines int
}

// chunkBytes is the text that one goroutine parses at a time.
const chunkBytes = 1 << 20

// Parse reads a table. The result does not share file.
func Parse(ctx context.Context, file []byte, opts Options) (*format.Contents, error) {
	return parse(ctx, file, opts, chunkBytes)
}

func parse(ctx context.Context, file []byte, opts Options, chunkBytes int) (*format.Contents, error) {
	contents := new(format.Contents)
	text, err := decode(file)
	if err != nil {
		return nil, err
	}
	l, err := detectLayout(text, opts, contents)
	if err != nil {
		return nil, err
	}

	text = l.text
	var chunks []*chunk
	for start := l.start; start < len(text); {
		end := l.recordAfter(start, start+chunkBytes)
		chunks = append(chunks, &chunk{layout: l, from: start, to: end})
		start = end
	}
	err = inParallel(ctx, chunks, func(c *chunk) error {
		// A row takes a line, and a byte a cell. The second bound keeps a wide
		// header above many blank lines from claiming much memory.
		c.newlines = bytes.Count(text[c.from:c.to], newline)
		c.capacity = min(c.newlines, (c.to-c.from)/len(l.names)+1)
		if text[c.to-1] != '\n' {
			c.capacity++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	columns := allocate(chunks, len(l.names))
	if err := inParallel(ctx, chunks, (*chunk).parse); err != nil {
		return nil, err
	}
	assemble(l, chunks, columns, contents)
	return contents, nil
}

// allocate gives each chunk its stretch of each column.
func allocate(chunks []*chunk, width int) [][]int64 {
	rows := 0
	for _, c := range chunks {
		c.firstRow, rows = rows, rows+c.capacity
	}
	columns := make([][]int64, width)
	// Clearing fresh memory is slow enough to be worth sharing out.
	var group sync.WaitGroup
	stride := max(1, min(runtime.GOMAXPROCS(0), len(chunks)))
	for first := range stride {
		group.Go(func() {
			for i := first; i < width; i += stride {
				columns[i] = make([]int64, rows)
			}
		})
	}
	group.Wait()
	for _, c := range chunks {
		c.columns = columns
	}
	return columns
}

// inParallel returns the error of the earliest chunk that fails.
func inParallel(ctx context.Context, chunks []*chunk, work func(*chunk) error) error {
	errs := make([]error, len(chunks))
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range chunks {
		if failed.Err() != nil {
			break
		}
		group.Go(func() error {
			errs[i] = format.CatchFault(func() error { return work(c) })
			return errs[i]
		})
	}
	_ = group.Wait() // it reports the first in time, not in the file
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
