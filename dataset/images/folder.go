package images

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
)

// folderOf returns the opener of folders. Its column "image" holds paths, so it also changes the options' decoder.
// It gives no shard for a folder without images.
func folderOf(o *source.Options, wanted size) func(context.Context, string) (*source.Shard, error) {
	return func(ctx context.Context, dir string) (*source.Shard, error) {
		var paths, labels source.Values
		var others, loose []string
		err := source.Walk(dir, func(path string) error {
			relative, _ := filepath.Rel(dir, path)
			switch class, _, inClass := strings.Cut(relative, string(filepath.Separator)); {
			case !slices.Contains([]string{".png", ".jpg", ".jpeg"}, strings.ToLower(filepath.Ext(path))):
				others = append(others, relative)
			case !inClass:
				loose = append(loose, relative)
			default:
				paths.Data, labels.Data = append(paths.Data, path...), append(labels.Data, class...)
				paths.Ends, labels.Ends = append(paths.Ends, len(paths.Data)), append(labels.Ends, len(labels.Data))
			}
			return ctx.Err()
		})
		// A picture beside the shards of a table is its documentation.
		tables := slices.DeleteFunc(slices.Clone(others), func(name string) bool { return o.Formats[strings.ToLower(filepath.Ext(name))] == nil })
		switch {
		case err != nil || len(tables) > 0 && len(tables) >= len(paths.Ends)/10:
			return nil, err
		case len(paths.Ends) == 0 && len(loose) > len(others):
			return nil, fmt.Errorf("%s: %w", dir, format.Unsupportedf("its images are in no folder of a class: open the folder above it, or move them to one"))
		case len(paths.Ends) == 0:
			return nil, nil
		}
		o.Decoder = fromFile(wanted)
		shard := &source.Shard{
			Path: dir, Blocks: []source.Block{source.InMemory(len(paths.Ends), []source.Values{paths, labels})},
			Columns: []source.Column{{Name: "image", Kind: source.Bytes}, {Name: "label", Kind: source.Text}},
		}
		if len(o.Columns) == 0 {
			o.Columns = []string{"image", "label"} // so that neither can be left out in silence
		}
		if left := append(loose, others...); len(left) > 0 {
			shard.Notes = []string{fmt.Sprintf("files that are not read, as they are in no class or are not named as PNG or JPEG: %d, such as %s", len(left), left[0])}
		}
		return shard, nil
	}
}

func fromFile(wanted size) source.Decoder {
	return func(first []byte) (field source.Field, _ func(dst, path []byte) error, err error) {
		var decode func(dst, data []byte) error
		err = withFile(first, func(data []byte) (err error) {
			field, decode, err = wanted.decoder(data)
			return err
		})
		return field, func(dst, path []byte) error {
			return withFile(path, func(data []byte) error { return decode(dst, data) })
		}, err
	}
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func withFile(path []byte, use func(data []byte) error) error {
	file, err := os.Open(string(path))
	if err != nil {
		return err
	}
	defer file.Close()
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(io.LimitReader(file, maxFileBytes+1)); err != nil {
		return err
	}
	if buffer.Len() > maxFileBytes {
		err = format.Unsupportedf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	} else {
		err = use(buffer.Bytes())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
