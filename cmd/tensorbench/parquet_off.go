//go:build noparquet

package main

import (
	"context"
	"fmt"

	"github.com/tensorbench/tensorbench/dataset"
)

func openParquet(_ context.Context, path string, _ ...string) (*dataset.File, error) {
	return nil, fmt.Errorf("%s: this tensorbench was built with the tag noparquet: build it without", path)
}

func parquetShards() (none dataset.SourceOption) { return none }
