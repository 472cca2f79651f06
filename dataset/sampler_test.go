package dataset_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/tensorbench/tensorbench/dataset"
)

func shuffle(n, epoch int) []int {
	indices := make([]int, n)
	dataset.Shuffled().Fill(indices, dataset.Epoch{Seed: 1, Number: epoch, DatasetLen: n}, 0)
	return indices
}

func TestShuffleIsAPermutation(t *testing.T) {
	for _, n := range []int{0, 1, 2, 3, 1023, 1024, 1025, 2048, 60_000} {
		for i, index := range slices.Sorted(slices.Values(shuffle(n, 0))) {
			if i != index {
				t.Fatalf("a shuffle of %d lacks %d", n, i)
			}
		}
	}
}

// checkUniform applies a two-sided chi-squared test to cells of equal chance.
func checkUniform[K comparable](t *testing.T, what string, counts map[K]float64, cells int) {
	t.Helper()
	var total, squares float64
	for _, count := range counts {
		total, squares = total+count, squares+count*count
	}
	if p := (distuv.ChiSquared{K: float64(cells - 1)}).CDF(squares/(total/float64(cells)) - total); p < 1e-4 || p > 1-1e-4 {
		t.Errorf("%s are not uniform: p = %g", what, p)
	}
}

func TestShuffleIsUniform(t *testing.T) {
	orders := map[[5]int]float64{}
	for epoch := range 12_000 {
		orders[[5]int(shuffle(5, epoch))]++
	}
	checkUniform(t, "the orders of five", orders, 120)

	for _, n := range []int{1024, 60_000} {
		const bins = 32
		places, neighbours, lowBits := map[[2]int]float64{}, map[[2]int]float64{}, map[[2]int]float64{}
		for epoch := range 200_000 / n {
			indices := shuffle(n, epoch)
			// A tenth of each epoch, since a whole one fixes the margins.
			for i := 1; i < n/10; i++ {
				places[[2]int{i % bins, indices[i] % bins}]++
				neighbours[[2]int{indices[i-1] * bins / n, indices[i] * bins / n}]++
				lowBits[[2]int{indices[i-1] % bins, indices[i] % bins}]++
			}
		}
		checkUniform(t, "neighbours", neighbours, bins*bins)
		checkUniform(t, "neighbours' low bits", lowBits, bins*bins)
		if n > 1024 {
			checkUniform(t, "places", places, bins*bins)
		}
	}
}

func TestWeighted(t *testing.T) {
	const draws = 40_000
	weights := []float64{0, 1, 0, 3, 4, 0}
	counts := make([]float64, len(weights))
	for _, index := range order(t, numbered(6), dataset.Order(dataset.Weighted(weights, draws))) {
		counts[index]++
	}
	for i, weight := range weights {
		if want := draws * weight / 8; math.Abs(counts[i]-want) > 4*math.Sqrt(want) {
			t.Errorf("sample %d was drawn %v times, want about %v", i, counts[i], want)
		}
	}
}

func TestShards(t *testing.T) {
	for _, c := range []struct {
		n         int
		remainder dataset.Remainder
		want      [4][]int
	}{
		{10, dataset.KeepRemainder, [4][]int{{0, 4, 8}, {1, 5, 9}, {2, 6}, {3, 7}}},
		{10, dataset.PadRemainder, [4][]int{{0, 4, 8}, {1, 5, 9}, {2, 6, 0}, {3, 7, 1}}},
		{10, dataset.DropRemainder, [4][]int{{0, 4}, {1, 5}, {2, 6}, {3, 7}}},
		{1, dataset.KeepRemainder, [4][]int{{0}}},
		{1, dataset.PadRemainder, [4][]int{{0}, {0}, {0}, {0}}},
	} {
		for _, sampler := range []dataset.Sampler{dataset.Sequential(), dataset.Shuffled()} {
			whole := order(t, numbered(c.n), dataset.Order(sampler))
			for rank, positions := range c.want {
				var want []int
				for _, position := range positions {
					want = append(want, whole[position])
				}
				if got := order(t, numbered(c.n), dataset.Order(dataset.Sharded(sampler, rank, 4, c.remainder))); !cmp.Equal(got, want) {
					t.Errorf("%d samples, remainder %d, rank %d: got %v, want %v", c.n, c.remainder, rank, got, want)
				}
			}
		}
	}
}
