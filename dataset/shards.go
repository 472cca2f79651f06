package dataset

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/folder"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/jsonl"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

const maxShards = 50_000 // each may take one of the system's 65,530 mappings

// openShards returns those that it has opened even after an error, for the caller to close.
func (s *sourceSettings) openShards(ctx context.Context, list *folder.Listing, names []string) ([]*source.Shard, error) {
	if len(names) > maxShards {
		return nil, fmt.Errorf("%s: %w", list.Root, format.Unsupportedf("there are %d shards, past the limit of %d", len(names), maxShards))
	}
	shards := make([]*source.Shard, len(names))
	return shards, fanout.Each(ctx, fanout.Workers(len(names)), len(names), func(_, i int) (err error) {
		path := list.Path(names[i])
		if len(names) > 1 && isBlank(ctx, path) {
			shards[i] = &source.Shard{Path: path, Notes: []string{"the file is empty"}}
			return nil
		}
		if shards[i], err = s.openShard(ctx, path); err != nil {
			return err
		}
		shards[i].Path = path
		for _, p := range folder.Partitions(names[i]) {
			if shards[i].Index(p.Column) < 0 && s.window == 0 {
				shards[i].AddConstant(p.Column, p.Value)
			}
		}
		return nil
	})
}

// isBlank reports whether a file holds nothing, as some parts that Spark writes do.
func isBlank(ctx context.Context, path string) (blank bool) {
	const mostBytes = 256 // of gzip's header, with a file's name
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > mostBytes {
		return false
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = unpacked(ctx, data)
	}
	isText := slices.Contains(textExtensions, extensionOf(path))
	return err == nil && (len(data) == 0 || isText && len(bytes.Trim(data, "\ufeff \r\n")) == 0)
}

func (s *sourceSettings) openShard(ctx context.Context, path string) (shard *source.Shard, err error) {
	extension := extensionOf(path)
	if open := s.Formats[extension]; open != nil && s.window == 0 {
		return open(ctx, path)
	}
	table := &reading{Options: s.csv}
	table.AsText = func(name string, words bool) bool {
		_, labelled := s.Classes[name]
		return labelled || words && s.wants(name)
	}
	f, err := openFile(path, func(f *File, data []byte) (err error) {
		switch {
		case s.window > 0:
			return f.readTokens(data, s.tokens)
		case slices.Contains(jsonExtensions, extension):
			if data, _, err = unpacked(ctx, data); err == nil {
				shard, err = jsonl.Parse(ctx, data, s.wants)
			}
			return cmp.Or(err, f.unmap())
		}
		return f.read(ctx, data, table)
	})
	switch open := s.Formats[".parquet"]; {
	case errors.Is(err, errParquet) && open != nil:
		return open(ctx, path)
	case err != nil || shard != nil:
		return shard, err
	}
	return shardOfFile(f, table, s), nil
}

func (s *sourceSettings) wants(column string) bool {
	return len(s.Columns) == 0 || slices.Contains(s.Columns, column)
}

// held is a column whose values are in memory.
type held struct {
	source.Column
	values source.Values
	rows   int // -1 if it has none
}

// columnsOf returns them in the file's order.
func columnsOf(f *File, table *reading) (columns []held) {
	for i, c := range slices.Concat(f.index, f.Columns) {
		if c.Tensor.Rank() == 0 {
			columns = append(columns, held{Column: source.Column{Name: c.Name, Skipped: "it is a scalar"}, rows: -1})
			continue
		}
		own := source.Column{Name: c.Name, DType: c.Tensor.DType(), Shape: c.Tensor.Shape()[1:], OnlyNulls: f.Format == "csv" && isAllNaN(c.Tensor)}
		if i < len(f.index) {
			own.Aside = format.RowIndex
		}
		columns = append(columns, held{own, source.Values{Data: c.Tensor.Bytes()}, c.Tensor.Dim(0)})
	}
	for _, t := range table.text {
		own := source.Column{Name: t.Name, Kind: source.Text}
		if t.IsIndex {
			own.Aside = format.RowIndex
		}
		columns = append(columns, held{own, source.Values{Data: t.Data, Ends: t.Ends}, len(t.Ends)})
	}
	for _, skipped := range f.Skipped {
		columns = append(columns, held{Column: source.Column{Name: skipped.Name, Skipped: skipped.Reason}, rows: -1})
	}
	places := map[string]int{}
	for i, name := range table.order {
		places[name] = i
	}
	slices.SortStableFunc(columns, func(a, b held) int { return places[a.Name] - places[b.Name] })
	return columns
}

func isAllNaN(t tensor.Tensor) bool {
	values, err := tensor.Values[float64](t)
	return err == nil && !slices.ContainsFunc(values, func(v float64) bool { return !math.IsNaN(v) })
}

// shardOfFile takes the number of samples from the first wanted column.
func shardOfFile(f *File, table *reading, s *sourceSettings) *source.Shard {
	shard := &source.Shard{Notes: f.Notes, Close: f.Close, Tensors: map[string]tensor.Tensor{}}
	for _, c := range slices.Concat(f.index, f.Columns) {
		shard.Tensors[c.Name] = c.Tensor
	}
	values, rows, empty := []source.Values(nil), -1, true
	for _, c := range columnsOf(f, table) {
		empty = empty && c.rows == 0
		if rows < 0 && s.wants(c.Name) {
			rows = c.rows
		}
		if c.rows != rows && c.Skipped == "" && s.wants(c.Name) {
			c.Skipped = fmt.Sprintf("it has %d samples, and the columns before it %d", c.rows, rows)
		}
		shard.Columns, values = append(shard.Columns, c.Column), append(values, c.values)
	}
	if rows < 0 && !empty {
		rows = 1 // an empty shard may lack a column, and this one must not pass for that
	}
	shard.Blocks = []source.Block{source.InMemory(max(rows, 0), values)}
	return shard
}
