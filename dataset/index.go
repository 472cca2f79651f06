package dataset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// indexName matches the file that lists the parts of a large model, or of a variant such as fp16.
var indexName = regexp.MustCompile(`(?i)\.index(\.[\w-]+)?\.json$`)

const (
	indexSuffix   = ".safetensors.index.json"
	maxIndexBytes = 100 << 20
)

// modelIn returns the index in a folder, or its one safetensors file.
func modelIn(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	for _, pattern := range []string{"*" + indexSuffix, "*.safetensors.index.*.json", "*.safetensors"} {
		found := slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool {
			matches, _ := filepath.Match(pattern, e.Name()) // the patterns are sound
			return !matches || e.Name()[0] == '.'
		})
		if len(found) == 1 {
			return filepath.Join(dir, found[0].Name()), nil
		}
	}
	if err == nil {
		err = fmt.Errorf("%s: %w", dir, format.Unsupportedf("it is a folder without exactly one *%s: name a file in it, or open it as shards with OpenSource", indexSuffix))
	}
	return "", err
}

// parseIndex returns the names of the tensors in each file.
func parseIndex(text []byte) (map[string][]string, error) {
	if len(text) > maxIndexBytes {
		return nil, format.Unsupportedf("the index is larger than the limit of %d MiB", maxIndexBytes>>20)
	}
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, format.Corruptf("the index is not the JSON that it should be: %v", err)
	}
	if len(index.WeightMap) == 0 {
		return nil, format.Corruptf("the index has no weight_map, or an empty one")
	}
	files := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(index.WeightMap)) {
		file := index.WeightMap[name]
		if !filepath.IsLocal(file) || strings.Contains(file, `\`) {
			return nil, format.Corruptf("the index puts tensor %q in %q, which is outside its folder", name, file)
		}
		files[file] = append(files[file], name)
	}
	return files, nil
}

// readIndex opens each part, and takes the tensors that the index gives it.
func (f *File) readIndex(ctx context.Context, text []byte) error {
	files, err := parseIndex(text)
	f.Format, f.Metadata = "safetensors", map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		part, err := openFile(filepath.Join(filepath.Dir(f.Path), name), func(part *File, data []byte) error { return part.readAs(ctx, "safetensors", data, nil) })
		if err != nil {
			return err
		}
		f.regions = append(f.regions, part.regions...)
		maps.Copy(f.Metadata, part.Metadata)
		held := map[string]Column{}
		for _, c := range part.Columns {
			held[c.Name] = c
		}
		for _, wanted := range files[name] {
			if c, ok := held[wanted]; ok {
				f.Columns = append(f.Columns, c)
			} else if _, err := part.Tensor(wanted); errors.Is(err, ErrNotFound) {
				return format.Corruptf("the index puts tensor %q in %s, which does not have it", wanted, name)
			}
			delete(held, wanted)
		}
		if f.Skipped = append(f.Skipped, part.Skipped...); len(held) > 0 {
			f.Notes = append(f.Notes, fmt.Sprintf("%s also holds %s, which the index does not put there", name, someOf(slices.Sorted(maps.Keys(held)))))
		}
	}
	return err
}
