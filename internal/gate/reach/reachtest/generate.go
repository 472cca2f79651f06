// Package reachtest generates edits whose truth is known, to test that the
// gate skips no benchmark that an edit slows down.
//
// A benchmark calls a random chain of hops (hops.go) that ends in a leaf
// (leaves.go). The leaf returns a cost, and the benchmark reports the largest
// that it saw as its ns/op. So no result depends on the machine, nor on b.N
// from 10,000 on. An edit doubles the cost of a leaf.
//
// Linking dominates the time of a test, so one case holds many benchmarks.
package reachtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A Case is a repository before and after a set of edits. Its 15 to 25
// benchmarks are all in the root package, and are named without the -N suffix.
type Case struct {
	Base, Head map[string]string // path -> text

	// Slowed take twice as long in the head; all others take the same time.
	// Untouched execute nothing that changed, not even at start-up. Both are sorted.
	Slowed, Untouched []string

	// Kinds has every benchmark's kind of edit. That of a slowed one is body,
	// constant, variable, table, init, once, layout, tag, embed, file, late,
	// setup or sub-benchmark. The others are:
	//
	//	none      nothing that it can get to is edited
	//	comment   only a comment is
	//	dormant   it could call an edited function, but never does
	//	sibling   another sub-benchmark of its parent is slowed
	//	harmless  it executes an edit that keeps its cost, so it is in neither list
	Kinds map[string]string
}

const module = "example.com/shop"

// layers are the packages that hold chains. Each may import those after it.
var layers = []string{"shop", "cart", "price", "stock"}

// Generate returns the case of a seed. Odd seeds edit start-up code, so they
// have no Untouched benchmarks; even seeds never do.
func Generate(seed uint64) Case {
	g := &generator{
		rand:    rand.New(rand.NewPCG(seed, 0)),
		sources: map[string]*source{},
		Case:    Case{Base: map[string]string{}, Head: map[string]string{}, Kinds: map[string]string{}},
	}
	startup := seed%2 == 1
	for i, kind := range g.chooseKinds(startup) {
		g.benchmark(fmt.Sprintf("Benchmark%c", 'A'+i), kind)
	}
	g.write("go.mod", "module "+module+"\n\ngo 1.24\n")
	g.write("flow/flow.go", flow)
	for path, s := range g.sources {
		g.write(path, s.String())
	}
	if startup {
		g.Untouched = nil
	}
	slices.Sort(g.Slowed)
	slices.Sort(g.Untouched)
	return g.Case
}

type generator struct {
	Case
	rand    *rand.Rand
	sources map[string]*source // by path
	ids     int                // how many hops and leaves there are
}

func pick[T any](g *generator, from []T) T { return from[g.rand.IntN(len(from))] }

func (g *generator) shuffle(s []string) {
	g.rand.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}

// chooseKinds returns the kinds of 15 to 23 top-level benchmarks. A few kinds
// are left out, so that one that makes the gate measure everything cannot hide
// a wrong skip in every case.
func (g *generator) chooseKinds(startup bool) []string {
	kinds := slices.DeleteFunc(append(leafKinds(), "sub-benchmark"), func(k string) bool { return k == "init" })
	g.shuffle(kinds)
	kinds = kinds[g.rand.IntN(5):]
	if startup {
		kinds = append(kinds, "init")
	}
	kinds = append(kinds, "none", "comment", "dormant", "harmless")
	for n := 15 + g.rand.IntN(9); len(kinds) < n; {
		kinds = append(kinds, pick(g, []string{"none", "none", "dormant", "body"}))
	}
	g.shuffle(kinds)
	return kinds
}

func (g *generator) benchmark(name, kind string) {
	var body string
	if kind == "sub-benchmark" {
		kinds := []string{kind, "sibling", "sibling"}
		g.shuffle(kinds)
		for i, kind := range kinds {
			sub := fmt.Sprintf("part%d", i)
			body += fmt.Sprintf("b.Run(%q, func(b *testing.B) {\n%s})\n", sub, g.body(name+"/"+sub, kind))
		}
	} else {
		body = g.body(name, kind)
	}
	g.testSource().add(fmt.Sprintf("func %s(b *testing.B) {\n%s}", name, body), "testing")
}

// body writes a chain, records its truth, and returns the code that runs it.
func (g *generator) body(name, kind string) string {
	g.Kinds[name] = kind
	l, slowed := g.chooseLeaf(kind)
	if slowed {
		g.Slowed = append(g.Slowed, name)
	} else if kind != "harmless" {
		g.Untouched = append(g.Untouched, name)
	}

	f, setup := g.leaf(l, slowed)
	for range g.rand.IntN(5) {
		f = g.hop(f)
	}
	var code string
	if setup.name != "" {
		code = g.testSource().refer(setup) + "()\nb.ResetTimer()\n"
	}
	loop := pick(g, []string{"i < b.N", "b.Loop()"})
	return code + fmt.Sprintf(`work := 0
for i := 0; %s; i++ {
work = max(work, %s(i))
}
b.ReportMetric(float64(work), "ns/op")
`, loop, g.testSource().refer(f))
}

// A function is an exported function of a layer.
type function struct {
	layer int
	name  string
}

// newID returns a suffix that makes the names in a piece of code unique.
func (g *generator) newID() string {
	g.ids++
	return fmt.Sprint(g.ids)
}

var alternatives = regexp.MustCompile(`«([^¦]*)¦([^»]*)»`)

// write adds a file in which «a¦b» is a in the base and b in the head.
func (g *generator) write(path, text string) {
	g.Base[path] = alternatives.ReplaceAllString(text, "$1")
	g.Head[path] = alternatives.ReplaceAllString(text, "$2")
}

// A source is a Go file in the making. Chains share files, so that an edit
// moves the lines of code that it does not change.
type source struct {
	layer   int
	imports map[string]bool
	code    strings.Builder
}

func folder(layer int) string {
	if layer == 0 {
		return ""
	}
	return layers[layer] + "/"
}

func (g *generator) testSource() *source { return g.source(0, "_test.go") }

func (g *generator) source(layer int, suffix string) *source {
	path := folder(layer) + layers[layer] + suffix
	if g.sources[path] == nil {
		g.sources[path] = &source{layer: layer, imports: map[string]bool{}}
	}
	return g.sources[path]
}

func (s *source) add(code string, imports ...string) {
	s.code.WriteString("\n" + code + "\n")
	for _, path := range imports {
		s.imports[path] = true
	}
}

// refer returns the name of f in s, and imports its package if need be.
func (s *source) refer(f function) string {
	if f.layer == s.layer {
		return f.name
	}
	s.imports[module+"/"+layers[f.layer]] = true
	return layers[f.layer] + "." + f.name
}

func (s *source) String() string {
	text := "package " + layers[s.layer] + "\n\n"
	for _, path := range slices.Sorted(maps.Keys(s.imports)) {
		text += fmt.Sprintf("import %q\n", path)
	}
	return text + s.code.String()
}
