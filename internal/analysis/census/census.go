// Package census looks at a data set as a training program would get it: its splits, its fields and the samples of each class.
//
// It is the work of tensorbench data inspect, and package report shows its result.
package census

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

// Split is one split, or all of a data set that has none.
type Split struct {
	Name    string   `json:"name"`
	Files   int      `json:"files"`
	Samples int      `json:"samples"`
	Fields  []Field  `json:"fields"`
	Skipped []Column `json:"skipped"`
	Notes   []string `json:"notes"`
	// Sheet is the first shuffled batch, if it was asked for and has images.
	Sheet []Sample `json:"-"`
}

// Field is one tensor of a sample.
type Field struct {
	Name    string  `json:"name"`
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Classes []Class `json:"classes,omitempty"`
	// Bad counts the samples whose label cannot be read.
	Bad int `json:"bad,omitempty"`
}

// Class is one value of a field of labels. Its name is empty if the files give it none.
type Class struct {
	Number  int64  `json:"number"`
	Name    string `json:"name"`
	Samples *int   `json:"samples,omitempty"`
}

// Column is one that is no field.
type Column struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Census says what to look at.
type Census struct {
	// Open takes an empty split or no columns for the user's own choice.
	Open          func(ctx context.Context, split string, columns []string) (*dataset.Source, error)
	Counts, Sheet bool
}

// Take describes the split that Open gives, or each of them if it needs a choice.
func (c *Census) Take(ctx context.Context) ([]Split, error) {
	only, err := c.describe(ctx, "")
	several, ok := errors.AsType[*dataset.SplitsError](err)
	if !ok {
		return []Split{only}, err
	}
	splits := make([]Split, len(several.Splits))
	for i, name := range several.Splits {
		if splits[i], err = c.describe(ctx, name); err != nil {
			return nil, err
		}
	}
	return splits, nil
}

func (c *Census) describe(ctx context.Context, name string) (s Split, _ error) {
	src, err := c.Open(ctx, name, nil)
	if err != nil {
		return s, err
	}
	defer src.Close()
	s = Split{Name: src.Split, Files: len(src.Files), Samples: src.Len(), Skipped: []Column{}, Notes: append([]string{}, src.Notes...)}
	for _, skipped := range src.Skipped {
		s.Skipped = append(s.Skipped, Column(skipped))
	}
	var labels []*Field
	fields := src.Fields()
	s.Fields = make([]Field, len(fields))
	for n, f := range fields {
		field := Field{Name: f.Name, DType: f.DType.String(), Shape: append([]int{}, f.Shape...)}
		for i, class := range src.Classes[f.Name] {
			field.Classes = append(field.Classes, Class{Number: int64(i), Name: class})
		}
		if s.Fields[n] = field; c.Counts && len(labels) < MostCounted && isLabel(src, f) {
			labels = append(labels, &s.Fields[n])
		}
	}
	if err := c.count(ctx, name, labels); err != nil {
		return s, err
	}
	if c.Sheet {
		s.Sheet, err = sheetOf(ctx, src)
	}
	return s, err
}

func isLabel(src *dataset.Source, f dataset.Field) bool {
	switch {
	case len(f.Shape) > 0:
		return false
	case src.Classes[f.Name] != nil:
		return true
	case !source.LabelName.MatchString(f.Name) || f.DType.IsFloat():
		return false
	}
	_, notRagged := dataset.Lengths(src, strings.TrimSuffix(f.Name, source.LengthSuffix))
	return notRagged != nil
}

// MostCounted is the columns whose classes are counted, which keeps a wide table of words quick.
const MostCounted = 256

// mostUnnamed is how many numbers without a name can be classes. More are quantities.
const mostUnnamed = 1000

// count opens the labels by themselves, so that no image is decoded.
func (c *Census) count(ctx context.Context, split string, labels []*Field) error {
	if len(labels) == 0 {
		return nil
	}
	names, counts := make([]string, len(labels)), make([]map[int64]int, len(labels))
	for i, f := range labels {
		names[i], counts[i] = f.Name, map[int64]int{}
		for _, class := range f.Classes {
			counts[i][class.Number] = 0
		}
	}
	src, err := c.Open(ctx, split, names)
	if err != nil {
		return err
	}
	defer src.Close()
	const valuesInBatch = 1 << 16
	loader, err := dataset.NewLoader(src, dataset.BatchSize(valuesInBatch/len(labels)), dataset.SkipBad(math.MaxInt))
	if err != nil {
		return err
	}
	areClasses := func(i int) bool { return len(counts[i]) <= len(labels[i].Classes)+mostUnnamed }
	for batch, err := range loader.Batches(ctx) {
		if err != nil {
			return err
		}
		for i, name := range names {
			if !areClasses(i) {
				continue
			}
			for _, number := range tensor.MustValues[int64](tensor.Must(batch.Field(name).To(tensor.Int64))) {
				counts[i][number]++
			}
		}
	}
	for i, f := range labels {
		if !areClasses(i) {
			continue
		}
		f.Classes, f.Bad = nil, len(loader.Skipped())
		for _, number := range slices.Sorted(maps.Keys(counts[i])) {
			f.Classes = append(f.Classes, Class{number, nameOf(src.Classes[f.Name], number), new(counts[i][number])})
		}
	}
	return nil
}

func nameOf(classes []string, number int64) string {
	switch {
	case number == dataset.Unlabelled && classes != nil:
		return "(unlabelled)"
	case 0 <= number && number < int64(len(classes)):
		return classes[number]
	}
	return ""
}

// Label returns the name, or else the number.
func (c Class) Label() string {
	if c.Name == "" {
		return strconv.FormatInt(c.Number, 10)
	}
	return c.Name
}
