package benchmarks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/tensor"
)

// Point is where a sub-benchmark lies on the axes of its options.
type Point struct {
	Size    int          // from [Sizes]; 1 without it
	DType   tensor.DType // from [DTypes]; float32 without it
	Threads int          // GOMAXPROCS, which [Threads] sets

	numbers map[string]int
}

// Int returns the value on an axis of [Axis] or [Shapes]. An unknown key fails the benchmark.
func (p Point) Int(key string) int {
	value, ok := p.numbers[key]
	if !ok {
		panic(unknownAxis(fmt.Sprintf("there is no axis %q, only %v: add it with Axis or Shapes", key, slices.Sorted(maps.Keys(p.numbers)))))
	}
	return value
}

type unknownAxis string

// axis gives sub-benchmarks, each of which moves the point.
type axis struct {
	kind        string // the name of its option
	keys, names []string
	move        func(p *Point, i int)
	err         error
}

func (axis) option() {}

// Axis runs a [Kernel] at each value, as sub-benchmarks named key=value.
func Axis(key string, values ...int) Option {
	var shapes [][]int
	for _, value := range values {
		shapes = append(shapes, []int{value})
	}
	return numbers("Axis", []string{key}, shapes)
}

// Shapes runs a [Kernel] at each shape. With the keys "m,n,k", the sub-benchmarks are named like m=64/n=32/k=8.
func Shapes(keys string, shapes ...[]int) Option {
	return numbers("Shapes", strings.Split(strings.ReplaceAll(keys, " ", ""), ","), shapes)
}

func numbers(option string, keys []string, shapes [][]int) axis {
	a := axis{kind: option, keys: keys}
	var points []map[string]int
	for _, shape := range shapes {
		if len(shape) != len(keys) {
			return axis{err: fmt.Errorf("option %s has the shape %v, but the keys %v", option, shape, keys)}
		}
		point, levels := map[string]int{}, []string{}
		for i, key := range keys {
			point[key], levels = shape[i], append(levels, fmt.Sprintf("%s=%d", key, shape[i]))
		}
		points, a.names = append(points, point), append(a.names, strings.Join(levels, "/"))
	}
	a.move = func(p *Point, i int) {
		moved := maps.Clone(points[i])
		maps.Copy(moved, p.numbers)
		p.numbers = moved
	}
	return a
}

// DTypes runs a [Kernel] for each element type, as sub-benchmarks named like dtype=float32.
func DTypes(dtypes ...tensor.DType) Option {
	dtypes = slices.Clone(dtypes)
	a := axis{kind: "DTypes", keys: []string{"dtype"}, move: func(p *Point, i int) { p.DType = dtypes[i] }}
	for _, dtype := range dtypes {
		if a.names = append(a.names, fmt.Sprint("dtype=", dtype)); dtype.Size() == 0 {
			a.err = fmt.Errorf("option DTypes has %v, which is no element type", dtype)
		}
	}
	return a
}

// Threads runs any workload with each GOMAXPROCS, as sub-benchmarks named threads=N.
func Threads(counts ...int) Option {
	counts = slices.Clone(counts)
	a := axis{kind: threadsOption, keys: []string{"threads"}, move: func(p *Point, i int) { p.Threads = counts[i] }}
	for _, count := range counts {
		if a.names = append(a.names, fmt.Sprint("threads=", count)); count < 1 {
			a.err = fmt.Errorf("option Threads has %d: give 1 or more", count)
		}
	}
	return a
}

const threadsOption = "Threads"

func (a axis) validate(takesPoint bool) error {
	switch {
	case a.err != nil:
		return a.err
	case len(a.names) == 0:
		return fmt.Errorf("option %s has no value", a.kind)
	case slices.ContainsFunc(a.keys, isBadKey):
		return fmt.Errorf("option %s has the keys %q: each must be one word, such as seq", a.kind, a.keys)
	case !takesPoint && a.kind != threadsOption:
		return fmt.Errorf("option %s needs a workload made by Func; use Variants for a type of your own", a.kind)
	}
	if name, ok := firstRepeated(a.names); ok {
		return fmt.Errorf("option %s has %s twice", a.kind, name)
	}
	return nil
}

func isBadKey(key string) bool { return key == "" || strings.ContainsAny(key, "/= \t") }
