//go:build !noparquet

package main

import "github.com/tensorbench/tensorbench/dataset/parquet"

var openParquet, parquetShards = parquet.Open, parquet.Shards
