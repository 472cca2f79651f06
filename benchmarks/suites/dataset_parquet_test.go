//go:build !noparquet

package suites_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/dataset/parquet"
)

func datasetEncodeParquet(values []float64) []byte {
	group := pq.Group{}
	for i := range datasetColumns {
		group[fmt.Sprintf("c%02d", i)] = pq.Leaf(pq.DoubleType)
	}
	var out bytes.Buffer
	w := pq.NewWriter(&out, pq.NewSchema("table", group), pq.Compression(&pq.Snappy))
	row := make(pq.Row, datasetColumns)
	for r := range len(values) / datasetColumns {
		for i := range row {
			row[i] = pq.DoubleValue(values[r*datasetColumns+i]).Level(0, 0, i)
		}
		datasetMust(w.WriteRows([]pq.Row{row}))
	}
	datasetMust(0, w.Close())
	return out.Bytes()
}

var datasetParquet = datasetRead("parquet", datasetEncodeParquet,
	func(ctx context.Context, path string) (*dataset.File, error) { return parquet.Open(ctx, path) })

func BenchmarkDatasetParquet(b *testing.B) {
	benchmarks.Run(b, datasetParquet, benchmarks.Sizes(4_000), datasetCheck)
}

func TestDatasetParquet(t *testing.T) {
	benchmarks.Test(t, datasetParquet, benchmarks.Sizes(4_000), datasetCheck)
}
