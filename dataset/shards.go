package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/jsonl"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

const maxShards = 50_000 // each may take one of the system's 65,530 mappings

// A folder is searched for the files that end in these.
var (
	tokenExtensions = []string{".bin", ".npy", ".tokens"}
	shardExtensions = []string{".parquet", ".jsonl", ".ndjson", ".csv", ".tsv", ".safetensors", ".npy", ".npz"}
)

func extensionOf(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

func openShards(ctx context.Context, pattern string, s *sourceSettings) ([]*source.Shard, error) {
	info, err := os.Stat(pattern)
	paths := []string{pattern}
	switch {
	case err == nil && info.IsDir() && s.Folder != nil && s.window == 0:
		// Images go first, since a table of their metadata may lie beside them.
		shard, err := s.Folder(ctx, pattern)
		if shard != nil || err != nil {
			return []*source.Shard{shard}, err
		}
		fallthrough
	case err == nil && info.IsDir():
		paths, err = shardsIn(pattern, map[bool][]string{false: shardExtensions, true: tokenExtensions}[s.window > 0])
	case err != nil && strings.ContainsAny(pattern, "*?["):
		paths, err = filepath.Glob(pattern)
		if paths = slices.DeleteFunc(paths, source.IsHidden); err == nil && len(paths) == 0 {
			err = fmt.Errorf("%w: no file matches %s", ErrNotFound, pattern)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(paths) > maxShards {
		return nil, fmt.Errorf("%s: %w", pattern, format.Unsupportedf("there are %d shards, past the limit of %d", len(paths), maxShards))
	}
	shards := make([]*source.Shard, len(paths))
	return shards, fanout.Each(ctx, fanout.Workers(len(paths)), len(paths), func(_, i int) (err error) {
		if shards[i], err = s.openShard(ctx, paths[i]); err == nil {
			shards[i].Path = paths[i]
		}
		return err
	})
}

// shardsIn refuses a folder of several kinds, since it cannot tell the data from what describes it.
func shardsIn(dir string, extensions []string) (paths []string, err error) {
	err = source.Walk(dir, func(path string) error {
		if !slices.Contains(extensions, extensionOf(path)) {
			return nil
		}
		if paths = append(paths, path); extensionOf(path) != extensionOf(paths[0]) {
			return format.Unsupportedf("it holds both %s and %s; choose with a glob such as %s", paths[0], path, filepath.Join(filepath.Dir(path), "*"+extensionOf(path)))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%w: no file in it ends in %s; for a folder of PNG or JPEG images for each class, give the option images.Decode", ErrNotFound, strings.Join(extensions, ", "))
	}
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", dir, err)
	}
	return paths, err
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
		case extension == ".jsonl" || extension == ".ndjson":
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
	return shardOfFile(f, table.text, s), nil
}

func (s *sourceSettings) wants(column string) bool {
	return len(s.Columns) == 0 || slices.Contains(s.Columns, column)
}

// shardOfFile takes the number of samples from the first wanted column.
func shardOfFile(f *File, text []*format.Text, s *sourceSettings) *source.Shard {
	shard, rows := &source.Shard{Notes: f.Notes, Close: f.Close, Tensors: map[string]tensor.Tensor{}}, -1
	values, empty := []source.Values(nil), true
	add := func(c source.Column, v source.Values, length int) {
		empty = empty && length == 0
		if rows < 0 && length >= 0 && s.wants(c.Name) {
			rows = length
		}
		if length != rows && c.Skipped == "" && s.wants(c.Name) {
			c.Skipped = fmt.Sprintf("it has %d samples, and the columns before it %d", max(length, 0), rows)
		}
		shard.Columns, values = append(shard.Columns, c), append(values, v)
	}
	for _, c := range f.Columns {
		if c.Tensor.Rank() == 0 {
			add(source.Column{Name: c.Name, Skipped: "it is a scalar"}, source.Values{}, -1)
			continue
		}
		shard.Tensors[c.Name] = c.Tensor
		add(source.Column{Name: c.Name, DType: c.Tensor.DType(), Shape: c.Tensor.Shape()[1:]}, source.Values{Data: c.Tensor.Bytes()}, c.Tensor.Dim(0))
	}
	for _, t := range text {
		add(source.Column{Name: t.Name, Kind: source.Text}, source.Values{Data: t.Data, Ends: t.Ends}, len(t.Ends))
	}
	for _, skipped := range f.Skipped {
		add(source.Column{Name: skipped.Name, Skipped: skipped.Reason}, source.Values{}, -1)
	}
	if rows < 0 && !empty {
		rows = 1 // an empty shard may lack a column, and this one must not pass for that
	}
	shard.Blocks = []source.Block{source.InMemory(max(rows, 0), values)}
	return shard
}
