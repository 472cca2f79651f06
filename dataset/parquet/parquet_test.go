package parquet_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/dataset/parquet"
	"github.com/tensorbench/tensorbench/tensor"
)

func ExampleOpen() {
	file, err := parquet.Open(context.Background(), "testdata/dictionary.parquet", "grids", "bool")
	if err != nil {
		log.Fatal(err)
	}
	ds, err := file.Dataset()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ds.Len(), ds.Fields())
	// Output: 3 [grids int64[2 3] bool bool[]]
}

// describe gives each column's first values, or the reason it was skipped.
func describe(t *testing.T, path string) map[string]string {
	t.Helper()
	file, err := parquet.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	columns := map[string]string{}
	for _, c := range file.Columns {
		values := tensor.MustValues[float64](tensor.Must(c.Tensor.To(tensor.Float64)))
		columns[c.Name] = fmt.Sprint(c.Tensor, " ", values[:min(len(values), 8)])
	}
	for _, s := range file.Skipped {
		columns[s.Name] = s.Reason
	}
	return columns
}

func TestFilesFromArrow(t *testing.T) {
	want := map[string]string{
		"bool":      "bool[3] [1 0 1]",
		"int8":      "int8[3] [-128 0 127]",
		"uint16":    "uint16[3] [0 1 65535]",
		"int32":     "int32[3] [-1 0 1]",
		"uint32":    "uint32[3] [0 1 4.294967295e+09]",
		"uint64":    "uint64[3] [0 1 1.8446744073709552e+19]",
		"float16":   "float16[3] [1.5 -2 0]",
		"float64":   "float64[3] [0.1 -2.5 1e+300]",
		"holes":     "float64[3] [1 NaN -3]",
		"pairs":     "float32[3 2] [1 2 3 NaN 5 6]",
		"grids":     "int64[3 2 3] [0 1 2 3 4 5 6 7]",
		"point.x":   "float64[3] [1 2 3]",
		"point.tag": "it holds text",
		"ragged":    "its lists differ in length, first in row 2",
		"short_end": "its lists differ in length, first in row 3",
		"null_list": "row 2 has a null or empty list",
		"big_holes": "it has nulls, which need float64, and integers too large for that",
		"price":     "it holds values of type DECIMAL(3,2)",
		"day":       "it holds values of type DATE",
		"map":       "it holds maps",
	}
	for path, want := range map[string]map[string]string{
		"testdata/dictionary.parquet": want,
		"testdata/plain-v2.parquet":   want,
		"testdata/empty.parquet":      {"int32": "int32[0] []", "pairs": "float32[0 0] []"},
	} {
		if diff := cmp.Diff(want, describe(t, path)); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
	}
	if _, err := parquet.Open(t.Context(), "testdata/empty.parquet", "absent"); !errors.Is(err, dataset.ErrNotFound) {
		t.Errorf("an absent column gave %v", err)
	}
}

func TestEachEncodingAndCodec(t *testing.T) {
	file, err := parquet.Open(t.Context(), "testdata/encodings.parquet")
	if err != nil || len(file.Columns) != 14 {
		t.Fatalf("got %+v, %v", file, err)
	}
	for _, c := range file.Columns {
		for i := range 150 {
			want := float64(37*i*i%101 - 50)
			if strings.HasPrefix(c.Name, "bool") {
				want = min(want*want, 1)
			}
			if got := c.Tensor.At(i); math.IsNaN(got) != (i%7 == 3) || got != want && i%7 != 3 {
				t.Fatalf("row %d of %s is %v, want %v", i, c.Name, got, want)
			}
		}
	}
}
