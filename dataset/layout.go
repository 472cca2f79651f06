package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/folder"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
)

// A folder is searched for the files that end in these.
var (
	tokenExtensions = []string{".bin", ".npy", ".tokens"}
	shardExtensions = []string{".parquet", ".jsonl", ".ndjson", ".csv", ".tsv", ".safetensors", ".npy", ".npz"}
	imageExtensions = []string{".png", ".jpg", ".jpeg"}
	jsonExtensions  = []string{".jsonl", ".ndjson", ".json"}
	textExtensions  = append([]string{".csv", ".tsv"}, jsonExtensions...)
	// descriptions are the JSON files that Hugging Face keeps beside the data.
	descriptions = []string{"config.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}
)

func extensionOf(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// filter returns the names for which keep holds.
func filter(names []string, keep func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}

func endingIn(extensions, names []string) []string {
	return filter(names, func(name string) bool { return slices.Contains(extensions, extensionOf(name)) })
}

// SplitsError refuses files of several splits, of which [FromSplit] must choose one. It wraps [ErrInvalid].
type SplitsError struct {
	Splits []string
	other  string // a file of no split, beside the only one
}

func (e *SplitsError) Error() string {
	const choose = "choose with the option FromSplit, or with --split"
	if e.other != "" {
		return fmt.Sprintf("it holds the split %s, and files of no split such as %s; %s, or name the files with a glob", e.Splits[0], e.other, choose)
	}
	return fmt.Sprintf("it holds the splits %s, which must not be read as one; %s", strings.Join(e.Splits, ", "), choose)
}

// Unwrap returns [ErrInvalid].
func (e *SplitsError) Unwrap() error { return ErrInvalid }

// layout is the files of a source, and the split that is read of them.
type layout struct {
	*folder.Listing
	data   []string // the shards, or the images, of all splits
	images bool
	splits folder.Splits
	named  bool // the files' names give the splits
	split  string
	notes  []string
}

func findLayout(ctx context.Context, pattern string, s *sourceSettings) (*layout, error) {
	list, err := folder.List(ctx, pattern)
	if err != nil {
		return nil, err
	}
	l := &layout{Listing: list}
	if err := l.findData(s); err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if l.splits = folder.SplitsOfShards(l.data); l.images {
		l.splits = folder.SplitsOfImages(l.data)
	}
	if l.named = len(l.splits.Names) > 0; !l.named {
		root, _ := filepath.Abs(l.Root) // at worst, the folder's name is not known
		l.splits = folder.Whole(filepath.Base(root))
	}
	if err = l.choose(s.split); err == nil && !l.images {
		err = l.checkShards(pattern)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	return l, nil
}

func (l *layout) findData(s *sourceSettings) error {
	extensions := shardExtensions
	if s.window > 0 {
		extensions = tokenExtensions
	}
	shards, images := endingIn(extensions, l.Files), endingIn(imageExtensions, l.Files)
	if len(shards) == 0 && s.window == 0 {
		shards = filter(endingIn([]string{".json"}, l.Files), func(name string) bool { return !slices.Contains(descriptions, path.Base(name)) })
	}
	switch {
	case len(l.Files) == 0 && l.Chosen:
		return fmt.Errorf("%w: no file matches", ErrNotFound)
	case s.Decoder != nil && s.window == 0 && areTheData(images, shards):
		l.data, l.images = images, true
	case l.Chosen && len(l.Folders) == 0:
		l.data = l.Files
	case len(shards) == 0:
		return fmt.Errorf("%w: no file in it ends in %s; for PNG or JPEG images, give the option images.Decode", ErrNotFound, strings.Join(extensions, ", "))
	default:
		l.data = shards
	}
	return nil
}

// areTheData tells images with tables that describe them from tables with pictures that document them.
func areTheData(images, shards []string) bool {
	if parquet := endingIn([]string{".parquet"}, shards); len(parquet) > 0 {
		return len(images) > 10*len(parquet)
	}
	tables := filter(shards, func(name string) bool { return !isMetadata(name) && extensionOf(name) != ".json" })
	inFolders := filter(images, func(name string) bool { return path.Dir(name) != "." })
	return len(images) > 0 && (len(tables) == 0 || len(inFolders) > 1 || len(images) > 10*len(tables))
}

func (l *layout) choose(asked string) error {
	all := l.splits.Names
	loose := filter(l.data, func(name string) bool { return l.splits.Of(name) == "" })
	found := l.splits.Find(asked)
	switch {
	case asked == "" && len(all) > 1, len(found) > 1:
		return &SplitsError{Splits: all}
	case asked == "" && len(loose) > 0 && l.Chosen:
		l.splits, l.named, l.split = folder.Whole(""), false, "train"
		return nil
	case asked == "" && len(loose) > 0:
		return &SplitsError{Splits: all, other: loose[0]}
	case asked == "":
		found = all
	case len(found) == 0:
		return fmt.Errorf("%w: the split %q; it holds %s", ErrNotFound, asked, strings.Join(all, ", "))
	}
	if l.split = found[0]; len(loose) > 0 {
		l.notes = append(l.notes, fmt.Sprintf("files that are in no split, and are not read: %d, such as %s", len(loose), loose[0]))
	}
	return nil
}

func (l *layout) inSplit(name string) bool { return l.splits.Of(name) == l.split }

func (l *layout) inOtherSplit(name string) bool { return !l.inSplit(name) && l.splits.Of(name) != "" }

// checkShards refuses a folder of several kinds, since it cannot tell the data from what describes it.
func (l *layout) checkShards(pattern string) error {
	names := filter(l.data, l.inSplit)
	if len(names) == 1 && l.Path(names[0]) == filepath.Clean(pattern) {
		return nil
	}
	subsets := map[string]bool{}
	for _, name := range names {
		if extensionOf(name) != extensionOf(names[0]) && !l.Chosen {
			glob := l.Path(path.Join(path.Dir(name), "*"+extensionOf(name)))
			return format.Unsupportedf("it holds both %s and %s; choose with a glob such as %s", l.Path(names[0]), l.Path(name), glob)
		}
		if top, rest, nested := strings.Cut(name, "/"); nested && l.splits.Of(rest) == l.split && len(folder.Partitions(name)) == 0 {
			subsets[top] = true
		}
	}
	if l.named && len(subsets) > 1 {
		l.notes = append(l.notes, fmt.Sprintf("the folders %s each hold a split %s, and are read as one", someOf(slices.Sorted(maps.Keys(subsets))), l.split))
	}
	return l.CheckPlain(names)
}

// open returns the shards of the files that are wanted. The caller must close them, even after an error.
func (l *layout) open(ctx context.Context, s *sourceSettings, wanted func(name string) bool) ([]*source.Shard, error) {
	if l.images {
		return l.openImages(ctx, s, wanted)
	}
	return s.openShards(ctx, l.Listing, filter(l.data, wanted))
}

func closeShards(shards []*source.Shard) (err error) {
	for _, shard := range shards {
		if shard != nil && shard.Close != nil {
			err = cmp.Or(err, shard.Close())
		}
	}
	return err
}
