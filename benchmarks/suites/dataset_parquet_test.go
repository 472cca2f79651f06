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

// Sixteen shards are more than a block shuffle keeps, so each epoch decodes them anew.
var sourceShards = sourceEpoch{func(save func(string, []byte), size int) {
	values := make([]float64, size/16*datasetColumns)
	for i := range values {
		values[i] = 1 / float64(i+1)
	}
	shard := datasetEncodeParquet(values)
	for i := range 16 {
		save(fmt.Sprint(i, ".parquet"), shard)
	}
}, parquet.Shards()}

func BenchmarkLoaderParquet(b *testing.B) {
	benchmarks.Run(b, sourceShards, benchmarks.Sizes(16_000), loaderCheck)
}

func TestLoaderParquet(t *testing.T) {
	benchmarks.Test(t, sourceShards, benchmarks.Sizes(16_000), loaderCheck)
}
