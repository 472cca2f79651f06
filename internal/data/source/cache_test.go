package source

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/tensor"
)

const blockRows = 400

// numbered has blocks whose cell holds 100 times its row plus its column. Row 7 of column 3 is null.
func numbered(t *testing.T, blocks int, types ...tensor.DType) (*Table, []tensor.Tensor) {
	shard, opts := &Shard{Path: "shard"}, NewOptions()
	var sample []tensor.Tensor
	for i, dtype := range types {
		shard.Columns = append(shard.Columns, Column{Name: fmt.Sprint("c", i), DType: dtype})
		sample = append(sample, tensor.Must(tensor.New(dtype)))
	}
	for b := range blocks {
		shard.Blocks = append(shard.Blocks, Block{Rows: blockRows, Size: func(int) int { return 8 * blockRows }, Read: func(column int, v *Values) error {
			for row := range blockRows {
				v.Data = append(v.Data, binary.LittleEndian.AppendUint64(nil, uint64(100*(b*blockRows+row)+column))[:types[column].Size()]...)
			}
			if b == 0 && column == 3 {
				v.Nulls = append(v.Nulls, 7)
			}
			return nil
		}})
	}
	table, err := Open(t.Context(), []*Shard{shard}, &opts)
	if err != nil {
		t.Fatal(err)
	}
	return table, sample
}

func TestBundledColumnsKeepTheirValuesAndTheirFaults(t *testing.T) {
	var types []tensor.DType
	for range 10 {
		types = append(types, tensor.Int32, tensor.Int64)
	}
	table, sample := numbered(t, 20, types...)
	if len(table.bundles) >= len(types)/2 {
		t.Fatalf("the bundles are %v", table.bundles)
	}
	for row := range table.Len() {
		if _, err := table.Read(t.Context(), []int{row}, sample); row == 7 && err != nil && strings.Contains(err.Error(), `row 8, column "c3": it is null`) {
			continue
		} else if err != nil || row == 7 {
			t.Fatalf("row %d: %v", row, err)
		}
		for column, cell := range sample {
			if cell.At() != float64(100*row+column) {
				t.Fatalf("row %d, column %d holds %v", row, column, cell.At())
			}
		}
	}
}

func TestTheCacheGrowsOnlyWhereBlocksComeBack(t *testing.T) {
	const blocks = 200
	random := rand.New(rand.NewPCG(1, 2))
	table, sample := numbered(t, blocks, tensor.Int64)
	read := func(row int) {
		if _, err := table.Read(t.Context(), []int{row}, sample); err != nil {
			t.Fatal(err)
		}
	}
	// One rank of eight reads a part of each block, and gives up some epochs early.
	for epoch := range 6 {
		order := random.Perm(blocks)[:blocks/(1+epoch%2)]
		for ; len(order) > 0; order = order[fewBlocks:] {
			for range fewBlocks * blockRows / 8 {
				read(order[random.IntN(fewBlocks)]*blockRows + random.IntN(blockRows))
			}
		}
	}
	if len(table.slots) > 2*fewBlocks {
		t.Errorf("a block shuffle keeps %d blocks", len(table.slots))
	}
	for range 5000 {
		read(random.IntN(table.Len()))
	}
	if len(table.slots) < blocks*9/10 {
		t.Errorf("a full shuffle keeps only %d blocks", len(table.slots))
	}
}
