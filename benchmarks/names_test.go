package benchmarks

import (
	"slices"
	"sort"
	"strings"
	"testing"
	"time"
)

type (
	quick  struct{}
	sorter struct {
		name string
		sort func([]int)
	}
	tuned struct {
		Sort    func([]int)
		Workers int
	}
)

func TestVariantsHaveStableNames(t *testing.T) {
	one, two := 1, 2
	for want, names := range map[string][]string{
		"Ints Sort 3":       variantNames([]func([]int){sort.Ints, slices.Sort[[]int], func([]int) {}}),
		"std":               variantNames([]sorter{{"std", sort.Ints}}),
		"Ints,2 Ints,4":     variantNames([]*tuned{{sort.Ints, 2}, {sort.Ints, 4}}),
		"tuned-1 tuned-2":   variantNames([]tuned{{Sort: func([]int) {}}, {Sort: func([]int) {}}}),
		"quick <nil> 3":     variantNames([]any{quick{}, nil, make(chan int)}),
		"1 2":               variantNames([]*int{&one, &two}),
		"1s {1 2} [3] a  1": variantNames([]any{time.Second, struct{ X, Y int }{1, 2}, []int{3}, "a", "", 1}),
	} {
		if got := strings.Join(names, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
