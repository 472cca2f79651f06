package benchmarks

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/go-cmp/cmp"
)

// An Option changes how [Run] and [Test] drive a workload.
// An option made for other types than the workload's fails before timing.
type Option interface{ option() }

type (
	sizeList []int

	check struct {
		reference any // func(In) Out
		cmpOpts   []cmp.Option
	}

	fresh struct {
		clone any // func(In) In
		cold  bool
	}

	variants struct {
		key      string
		names    []string
		workload reflect.Type
		apply    func(workload any, i int) any
	}
)

func (sizeList) option() {}
func (check) option()    {}
func (fresh) option()    {}
func (variants) option() {}

// Sizes runs the workload at each size, as sub-benchmarks named size=N.
// Without it the size is 1 and there is no sub-benchmark.
func Sizes(sizes ...int) Option { return sizeList(slices.Clone(sizes)) }

// Check compares the workload's first two answers with that of reference, and one after the timing.
// The options go to [cmp.Diff]; floating-point answers need [Close].
//
// The reference gets its own input from a second Setup, so neither side can
// see what the other wrote. Setup must therefore be deterministic.
func Check[In, Out any](reference func(in In) Out, opts ...cmp.Option) Option {
	return check{reference, opts}
}

// Fresh is for a Run that consumes its input, such as a sort in place. Each
// Run gets its own clone of the input from Setup. The clones are made in
// batches with the clock stopped, and their allocations are not counted.
func Fresh[In any](clone func(in In) In) Option { return fresh{clone, false} }

// Variants runs the workload once for each value, as sub-benchmarks named
// key=value below the size. The function returns the workload w changed to use
// that value. Several Variants give every combination.
//
// A value is named as %v prints it, unless that would show an address. A function
// then goes by its name, and a struct by a field called name or by its other fields.
// What has no name, such as a function literal, is numbered from 1.
func Variants[W, V any](key string, with func(w W, value V) W, values ...V) Option {
	values = slices.Clone(values)
	v := variants{key: key, workload: reflect.TypeFor[W]()}
	for _, name := range variantNames(values) {
		v.names = append(v.names, key+"="+name)
	}
	if with != nil {
		v.apply = func(workload any, i int) any { return with(workload.(W), values[i]) }
	}
	return v
}

// settings are the options, checked against the workload's types.
type settings[In, Out any] struct {
	sizes    []int
	axes     []axis
	variants []variants
	check    func(In) Out
	cmpOpts  []cmp.Option
	fresh    func(In) In
	cold     bool
	memory   bool
}

func resolve[In, Out any](w Benchmarkable[In, Out], opts []Option) (settings[In, Out], error) {
	var s settings[In, Out]
	if w == nil {
		return s, errors.New("the workload is nil")
	}
	kernel, isKernel := w.(Kernel[In, Out])
	if isKernel && (kernel.setup == nil || kernel.run == nil || kernel.work == nil) {
		return s, errors.New("a function of the Kernel is nil")
	}
	var keys []string
	for i, opt := range opts {
		var err error
		switch opt := opt.(type) {
		case sizeList:
			s.sizes = append(s.sizes, opt...)
			err = validateSizes(opt, s.sizes)
		case check:
			s.cmpOpts = opt.cmpOpts
			err = setFunc(&s.check, opt.reference, "Check")
		case fresh:
			s.cold = opt.cold
			err = setFunc(&s.fresh, opt.clone, map[bool]string{false: "Fresh", true: "Cold"}[opt.cold])
		case axis:
			s.axes, keys = append(s.axes, opt), append(keys, opt.keys...)
			err = opt.validate(isKernel)
		case memory:
			s.memory = true
		case variants:
			s.variants = append(s.variants, opt)
			err = opt.validate(reflect.TypeOf(w))
		default:
			err = fmt.Errorf("option %d is nil", i+1)
		}
		if err != nil {
			return s, err
		}
	}
	if key, ok := firstRepeated(keys); ok {
		return s, fmt.Errorf("the axis %s is given twice", key)
	}
	return s, nil
}

// setFunc stores f, the function given to the named option, if it has the workload's types.
func setFunc[F any](dst *F, f any, option string) error {
	typed, ok := f.(F)
	switch {
	case !ok:
		return fmt.Errorf("%s was given a %T, but this workload needs a %T", option, f, typed)
	case reflect.ValueOf(f).IsNil():
		return fmt.Errorf("%s was given a nil function", option)
	case !reflect.ValueOf(*dst).IsNil():
		return fmt.Errorf("%s is given twice: keep one", option)
	}
	*dst = typed
	return nil
}

func validateSizes(added, all []int) error {
	if len(added) == 0 {
		return errors.New("option Sizes has no size: give one or more, or leave it out for size 1")
	}
	if least := slices.Min(added); least < 0 {
		return fmt.Errorf("option Sizes has the negative size %d", least)
	}
	if size, ok := firstRepeated(all); ok {
		return fmt.Errorf("option Sizes has %d twice", size)
	}
	return nil
}

func (v variants) validate(workload reflect.Type) error {
	switch {
	case isBadKey(v.key):
		return fmt.Errorf("option Variants has the key %q: use one word, such as workers", v.key)
	case len(v.names) == 0:
		return fmt.Errorf("option Variants(%q) has no value", v.key)
	case v.apply == nil:
		return fmt.Errorf("option Variants(%q) was given a nil function", v.key)
	case workload != v.workload && (v.workload.Kind() != reflect.Interface || !workload.Implements(v.workload)):
		return fmt.Errorf("option Variants(%q) was made for a %v, but this workload is a %v", v.key, v.workload, workload)
	}
	if name, ok := firstRepeated(v.names); ok {
		return fmt.Errorf("option Variants has %s twice", name)
	}
	return nil
}

func firstRepeated[T comparable](list []T) (repeated T, ok bool) {
	for i, item := range list {
		if slices.Contains(list[:i], item) {
			return item, true
		}
	}
	return repeated, false
}
