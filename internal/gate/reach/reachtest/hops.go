package reachtest

import "strings"

// flow is a package that chains share, and that no edit changes.
const flow = `package flow

type Stepper interface{ Step(int) int }

//go:noinline
func Apply(f func(int) int, i int) int { return f(i) }

//go:noinline
func Step[S Stepper](s S, i int) int { return s.Step(i) }
`

var usesFlow = []string{module + "/flow"}

// A hop declares Hop#, which passes i to NEXT and returns its cost. Its
// variables need no start-up code, which could make every benchmark reach NEXT.
type hop struct {
	code    string
	imports []string
}

var hops = []hop{
	{code: `//go:noinline
func Hop#(i int) int { return NEXT(i) }`},

	{code: `func Hop#(i int) int { return NEXT(i) }`},

	{code: `type step# struct{}
func (step#) Step(i int) int { return NEXT(i) }
var stepper# flow.Stepper = step#{}
func Hop#(i int) int { return stepper#.Step(i) }`, imports: usesFlow},

	{code: `type step# struct{}
func (*step#) Step(i int) int { return NEXT(i) }
var value# any = &step#{}
func Hop#(i int) int { return value#.(flow.Stepper).Step(i) }`, imports: usesFlow},

	{code: `var next# = NEXT
func Hop#(i int) int { return next#(i) }`},

	{code: `func Hop#(i int) int { return flow.Apply(func(j int) int { return NEXT(i + j) }, 0) }`, imports: usesFlow},

	{code: `type step# struct{}
func (step#) Step(i int) int { return NEXT(i) }
func Hop#(i int) int { return flow.Step(step#{}, i) }`, imports: usesFlow},

	{code: `//go:noinline
func generic#[T ~int](i T) T { return T(NEXT(int(i))) }
func Hop#(i int) int { return generic#(i) }`},

	// Goroutines are slow, so only the iterations that a leaf waits for start one.
	{code: `func Hop#(i int) int {
	if i != 0 && i%1000 != 999 {
		return 0
	}
	cost := make(chan int)
	go func() { cost <- NEXT(i) }()
	return <-cost
}`},
}

// hop writes a function that leads to next, in its package or one above.
func (g *generator) hop(next function) function {
	h, id, layer := pick(g, hops), g.newID(), g.rand.IntN(next.layer+1)
	s := g.source(layer, ".go")
	s.add(strings.NewReplacer("#", id, "NEXT", s.refer(next)).Replace(h.code), h.imports...)
	return function{layer, "Hop" + id}
}
