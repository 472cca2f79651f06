package dataset

import (
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/csv"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

// SourceOption says how [OpenSource] reads. Only this module can make one.
type SourceOption = source.Option

// sourceSettings are the options, with those that only this package knows.
type sourceSettings struct {
	source.Options
	csv            csv.Options
	tokens         tensor.DType
	window, stride int
	split          string
}

func sourceSettingsOf(opts []SourceOption) (*sourceSettings, error) {
	s := &sourceSettings{Options: source.NewOptions()}
	s.Own = s
	for _, opt := range opts {
		if err := source.Apply(opt, &s.Options); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func sourceOption(apply func(*sourceSettings) error) SourceOption {
	return source.NewOption(func(o *source.Options) error { return apply(o.Own.(*sourceSettings)) })
}

// FromSplit reads one split, such as "train", of files that have several. Another usual spelling
// finds it too, as "val" does "validation". Files without splits are the split "train".
func FromSplit(name string) SourceOption {
	return sourceOption(func(s *sourceSettings) error { s.split = name; return nil })
}

// Columns takes only these, in this order. One that cannot be a field is then an error.
func Columns(names ...string) SourceOption {
	names = slices.Clone(names)
	return sourceOption(func(s *sourceSettings) error { s.Columns = append(s.Columns, names...); return nil })
}

// Pin sets a column's type, whatever the shards hold. A sample with a null or a fraction
// is then bad if the type is an integer one, and is not rounded.
func Pin(column string, dtype tensor.DType) SourceOption {
	return sourceOption(func(s *sourceSettings) error {
		s.Types[column] = dtype
		_, err := tensor.ByteSize(dtype)
		return err
	})
}

// Labels reads a column of text as class numbers. Without classes, they are its values in
// all shards of all splits, sorted. Give a test set that lies elsewhere the Classes of the training set.
// A sample with any other label is bad.
func Labels(column string, classes ...string) SourceOption {
	classes = slices.Clone(classes)
	return sourceOption(func(s *sourceSettings) error { s.Classes[column] = classes; return nil })
}

// Sequences reads a column of lists as ragged, even if all have one length. If longest
// is positive, a longer list is cut to it.
func Sequences(column string, longest int) SourceOption {
	return sourceOption(func(s *sourceSettings) error {
		if s.Sequences[column] = longest; longest < 0 {
			return invalidf("sequences of at most %d", longest)
		}
		return nil
	})
}

// TokenWindows reads each file as a run of tokens: raw and little-endian, or an .npy vector. A sample is
// the field "tokens", of length tokens, and the next starts stride later. No window spans two files.
// For a language model's inputs and targets, take a length of one more than the stride.
func TokenWindows(dtype tensor.DType, length, stride int) SourceOption {
	return sourceOption(func(s *sourceSettings) error {
		if s.tokens, s.window, s.stride = dtype, length, stride; length < 1 || stride < 1 {
			return invalidf("windows of %d tokens, %d apart", length, stride)
		}
		_, err := tensor.ByteSize(dtype, length)
		return err
	})
}

// CacheBytes bounds the decoded row groups of Parquet that are kept. The default is 512 MiB.
func CacheBytes(n int) SourceOption {
	return sourceOption(func(s *sourceSettings) error {
		if s.CacheBytes = n; n < 1 {
			return invalidf("a cache of %d bytes", n)
		}
		return nil
	})
}

// CSV applies the options of [Open] to each shard.
func CSV(opts ...FileOption) SourceOption {
	return sourceOption(func(s *sourceSettings) (err error) {
		s.csv, err = csvOptions(opts)
		return err
	})
}
