package dataset

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/folder"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

const (
	imageField = "image"
	labelField = "label"
	// fileColumn is the column of a metadata file that names the image. NAME_file_name gives a further field, NAME.
	fileColumn = "file_name"
)

// isMetadata reports whether a file describes images as the Hub does, with a row for each.
func isMetadata(name string) bool {
	return slices.Contains([]string{"metadata.csv", "metadata.jsonl"}, strings.ToLower(path.Base(name)))
}

// openImages gives a shard for each metadata file, or else one for all images.
func (l *layout) openImages(ctx context.Context, s *sourceSettings, wanted func(name string) bool) (shards []*source.Shard, _ error) {
	classes, images, read := l.Classes(l.data, l.splits), filter(l.data, wanted), map[string]bool{}
	for _, name := range filter(l.Files, isMetadata) {
		shard, err := l.openMetadata(ctx, s, name, classes, wanted, read)
		if err != nil {
			return nil, err
		}
		if shard != nil {
			shards = append(shards, shard)
		}
	}
	why := "no metadata file lists them"
	if len(shards) == 0 {
		why = "they are in no class or are not named as PNG or JPEG"
		shards = append(shards, l.shardOfImages(images, classes, read))
	}
	if left := filter(l.Files, func(name string) bool { return wanted(name) && !read[name] }); len(left) > 0 {
		shards[0].Notes = append(shards[0].Notes, fmt.Sprintf("files that are not read, as %s: %d, such as %s", why, len(left), left[0]))
	}
	return shards, nil
}

func (l *layout) shardOfImages(images []string, classes folder.Classes, read map[string]bool) *source.Shard {
	if labelled := filter(images, func(name string) bool { return classes.Of(name) != "" }); len(labelled) > 0 {
		images = labelled
	}
	var paths source.Values
	for _, name := range images {
		paths.Append(l.Path(name))
		read[name] = true
	}
	shard := &source.Shard{Path: l.Root, Columns: []source.Column{{Name: imageField, Kind: source.Bytes, InFiles: true}}}
	values := []source.Values{paths}
	switch len(classes.Names) {
	case 0:
		shard.Notes = []string{"the images are in no folders of classes, so they have no label"}
	case 1:
		shard.Notes = []string{fmt.Sprintf("all images are of one class, %s", classes.Names[0])}
		fallthrough
	default:
		column, labels := labelsOf(images, classes)
		shard.Columns, values = append(shard.Columns, column), append(values, labels)
	}
	shard.Blocks = []source.Block{source.InMemory(len(images), values)}
	return shard
}

func labelsOf(images []string, classes folder.Classes) (source.Column, source.Values) {
	codes := make([]int64, len(images))
	for i, name := range images {
		codes[i] = Unlabelled
		if code, ok := slices.BinarySearch(classes.Names, classes.Of(name)); ok {
			codes[i] = int64(code)
		}
	}
	column := source.Column{Name: labelField, Kind: source.Text, DType: tensor.Int64, Coded: true, Classes: classes.Names}
	return column, source.Values{Data: tensor.Vector(codes).Bytes()}
}

// fieldOfFiles returns the field that a column of file names gives, or "".
func fieldOfFiles(c source.Column) string {
	if c.Name == fileColumn {
		return imageField
	}
	if field, ok := strings.CutSuffix(c.Name, "_"+fileColumn); ok {
		return field
	}
	return ""
}

// openMetadata returns the rows whose image is wanted, or nil if there is none. It adds their files to read.
func (l *layout) openMetadata(ctx context.Context, s *sourceSettings, name string, classes folder.Classes, wanted func(string) bool, read map[string]bool) (*source.Shard, error) {
	if l.splits.Of(name) != "" && !wanted(name) {
		return nil, nil
	}
	whole := *s
	whole.Columns = nil
	table, err := whole.openShard(ctx, l.Path(name))
	if err != nil {
		return nil, err
	}
	defer closeShards([]*source.Shard{table}) //nolint:errcheck // its text is in memory
	first := slices.IndexFunc(table.Columns, func(c source.Column) bool { return fieldOfFiles(c) != "" && c.Kind == source.Text })
	if first < 0 {
		return nil, nil
	}
	var files source.Values
	if err := table.Blocks[0].Read(first, &files); err != nil {
		return nil, err
	}
	var rows []int
	var images []string
	for row := range files.Ends {
		if image := besideMetadata(name, files.Row(row)); wanted(image) {
			rows, images = append(rows, row), append(images, image)
		}
	}
	values, err := table.Take(rows)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	shard := &source.Shard{Path: l.Path(name), Columns: table.Columns, Notes: table.Notes, Sparse: table.Sparse}
	for i, c := range shard.Columns {
		if field := fieldOfFiles(c); field != "" && c.Kind == source.Text {
			shard.Columns[i] = source.Column{Name: field, Kind: source.Bytes, InFiles: true}
			if values[i], err = l.pathsOf(name, &values[i], read); err != nil {
				return nil, fmt.Errorf("%s: column %q: %w", shard.Path, c.Name, err)
			}
		}
	}
	if shard.Index(labelField) < 0 && len(classes.Names) > 1 && shard.Columns[first].Name == imageField {
		column, labels := labelsOf(images, classes)
		shard.Columns, values = append(shard.Columns, column), append(values, labels)
	}
	shard.Blocks, read[name] = []source.Block{source.InMemory(len(rows), values)}, true
	return shard, nil
}

// besideMetadata returns the name of a file that a metadata file lists, which may have been written on Windows.
func besideMetadata(metadata string, file []byte) string {
	return path.Join(path.Dir(metadata), strings.ReplaceAll(string(file), `\`, "/"))
}

func (l *layout) pathsOf(metadata string, files *source.Values, read map[string]bool) (paths source.Values, _ error) {
	for row := range files.Ends {
		name := besideMetadata(metadata, files.Row(row))
		if !filepath.IsLocal(name) || path.IsAbs(string(files.Row(row))) {
			return paths, format.Corruptf("%q is outside the folder", files.Row(row))
		}
		if len(files.Row(row)) == 0 {
			paths.NullRows = append(paths.NullRows, row)
			paths.Append("")
			continue
		}
		paths.Append(l.Path(name))
		read[name] = true
	}
	return paths, nil
}
