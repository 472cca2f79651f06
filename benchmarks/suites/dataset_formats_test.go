package suites_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

const datasetColumns = 32

// datasetTable returns rows of 32 multiples of 1/64, whose sum is exact in any
// order.
func datasetTable(rows int) (values []float64, sum float64) {
	rng := rand.New(rand.NewPCG(datasetSeed, 0))
	for range rows * datasetColumns {
		v := float64(rng.IntN(1280)-640) / 64
		values, sum = append(values, v), sum+v
	}
	return values, sum
}

func datasetEncode(format string, values []float64) []byte {
	rows, raw := len(values)/datasetColumns, tensor.Vector(values).Bytes()
	var out bytes.Buffer
	switch format {
	case "npy":
		header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d)}", rows, datasetColumns)
		fmt.Fprintf(&out, "\x93NUMPY\x01\x00\x76\x00%-117s\n%s", header, raw)
	case "safetensors":
		header := fmt.Sprintf(`{"data":{"dtype":"F64","shape":[%d,%d],"data_offsets":[0,%d]}}`, rows, datasetColumns, len(raw))
		fmt.Fprintf(&out, "\x78\x00\x00\x00\x00\x00\x00\x00%-120s%s", header, raw)
	case "idx":
		return datasetMust(binary.Append(datasetMust(binary.Append(nil, binary.BigEndian, []int32{0x0e02, int32(rows), datasetColumns})), binary.BigEndian, values))
	case "idx.gz":
		w := datasetMust(gzip.NewWriterLevel(&out, gzip.BestSpeed))
		datasetMust(w.Write(datasetEncode("idx", values)))
		datasetMust(0, w.Close())
	case "npz":
		w := zip.NewWriter(&out)
		datasetMust(datasetMust(w.Create("data.npy")).Write(datasetEncode("npy", values)))
		datasetMust(0, w.Close())
	case "csv", "tsv":
		delimiter := map[string]byte{"csv": ',', "tsv": '\t'}[format]
		var text []byte
		for i, v := range values {
			if text = append(strconv.AppendFloat(text, v, 'f', 6, 64), delimiter); (i+1)%datasetColumns == 0 {
				text[len(text)-1] = '\n'
			}
		}
		return text
	}
	return out.Bytes()
}

// datasetSumFile visits every value, so that a mapped file is really read.
func datasetSumFile(file *dataset.File, err error) (sum float64, _ error) {
	if err != nil {
		return 0, err
	}
	for _, c := range file.Columns {
		for _, v := range tensor.MustValues[float64](c.Tensor) {
			sum += v
		}
	}
	return sum, file.Close()
}

func datasetFormat(_ datasetWork, format string) datasetWork {
	return datasetRead(format, func(values []float64) []byte { return datasetEncode(format, values) },
		func(ctx context.Context, path string) (*dataset.File, error) { return dataset.Open(ctx, path) })
}

// datasetRead opens and sums a file of size rows.
func datasetRead(format string, encode func([]float64) []byte, open func(context.Context, string) (*dataset.File, error)) datasetWork {
	return datasetWork{bytesPerEntry: datasetColumns * 8, setup: func(tb testing.TB, size int) datasetOperation {
		values, sum := datasetTable(size)
		path := filepath.Join(tb.TempDir(), "table."+format)
		if err := os.WriteFile(path, encode(values), 0o600); err != nil {
			tb.Fatal(err)
		}
		return datasetOperation{
			run:  func(ctx context.Context) (float64, error) { return datasetSumFile(open(ctx, path)) },
			want: func() float64 { return sum },
		}
	}}
}

var datasetFormatOptions = []benchmarks.Option{
	benchmarks.Sizes(4_000), datasetCheck,
	benchmarks.Variants("format", datasetFormat, "npy", "npz", "safetensors", "idx", "idx.gz", "csv", "tsv"),
}

func BenchmarkDatasetFormat(b *testing.B) { benchmarks.Run(b, datasetWork{}, datasetFormatOptions...) }
func TestDatasetFormat(t *testing.T)      { benchmarks.Test(t, datasetWork{}, datasetFormatOptions...) }

// datasetLargeCSV reads size rows of 32 floats. The peer script names its own
// file in TENSORBENCH_CSV, so that all readers get the same bytes.
var datasetLargeCSV = datasetWork{bytesPerEntry: datasetColumns * 8, setup: func(tb testing.TB, size int) datasetOperation {
	path := os.Getenv("TENSORBENCH_CSV")
	if path == "" {
		values, _ := datasetTable(size)
		path = filepath.Join(tb.TempDir(), "large.csv")
		if err := os.WriteFile(path, datasetEncode("csv", values), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return datasetOperation{
		run: func(ctx context.Context) (cells float64, err error) {
			file, err := dataset.Open(ctx, path)
			if err != nil {
				return 0, err
			}
			for _, c := range file.Columns {
				cells += float64(len(tensor.MustValues[float64](c.Tensor)))
			}
			return cells, file.Close()
		},
		want: func() float64 { return float64(size * datasetColumns) },
	}
}}

func BenchmarkLargeCSV(b *testing.B) {
	if testing.Short() {
		b.Skip("needs a file of 60 MB; run without -short")
	}
	benchmarks.Run(b, datasetLargeCSV, benchmarks.Sizes(200_000), datasetCheck)
}

func TestLargeCSV(t *testing.T) {
	t.Setenv("TENSORBENCH_CSV", "")
	benchmarks.Test(t, datasetLargeCSV, benchmarks.Sizes(10_000), datasetCheck)
}
