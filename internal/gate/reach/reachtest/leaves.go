package reachtest

import (
	"fmt"
	"slices"
	"strings"
)

// A leaf declares Leaf#, which returns the cost of iteration i. COST stands
// for a number that an edit doubles, and SAME for its value in the base.
type leaf struct {
	kind     string
	code     string
	imports  []string
	setup    bool // the benchmark calls Setup# before it starts the timer
	embedded bool // cost#.txt, beside the code, has COST bytes
	opened   bool // as embedded, but read at run time; not in testdata, where both sides would get one version
}

var leaves = []leaf{
	{kind: "body", code: `//go:noinline
func Leaf#(i int) int { return COST }`},

	{kind: "body", code: `func Leaf#(i int) int { return COST }`},

	{kind: "constant", code: `const cost# = COST
func Leaf#(i int) int { return cost# }`},

	{kind: "variable", code: `var cost# = COST
func Leaf#(i int) int { return cost# }`},

	{kind: "table", code: `type row# struct{ costs []int }
var rows# = []*row#{{[]int{1, 2}}, {[]int{3, COST}}}
func Leaf#(i int) int { return rows#[1].costs[1] }`},

	{kind: "init", code: `var costs# = map[string]int{}
func init() { costs#["item"] = COST }
func Leaf#(i int) int { return costs#["item"] }`},

	{kind: "init", code: `var items# = build#()
//go:noinline
func build#() []int { return make([]int, COST) }
func Leaf#(i int) int { return len(items#) }`},

	{kind: "once", imports: []string{"sync"}, code: `var once# sync.Once
var cost# int
//go:noinline
func load#() { cost# = COST }
func Leaf#(i int) int {
	once#.Do(load#)
	return cost#
}`},

	{kind: "layout", imports: []string{"reflect"}, code: `type record# struct {
	Pad [COST]byte
	End byte
}
func Leaf#(i int) int { return int(reflect.TypeOf((*record#)(nil)).Elem().Field(1).Offset) }`},

	{kind: "tag", imports: []string{"reflect", "strconv"}, code: `type record# struct {
	Item int "cost:\"COST\""
}
func Leaf#(i int) int {
	cost, _ := strconv.Atoi(reflect.TypeOf(record#{}).Field(0).Tag.Get("cost"))
	return cost
}`},

	{kind: "embed", embedded: true, imports: []string{"embed"}, code: `var _ embed.FS
//go:embed cost#.txt
var text# string
func Leaf#(i int) int { return len(text#) }`},

	{kind: "file", opened: true, imports: []string{"os"}, code: `func Leaf#(i int) int {
	if i != 0 {
		return 0
	}
	text, err := os.ReadFile("data/cost#.txt")
	if err != nil {
		panic(err)
	}
	return len(text)
}`},

	{kind: "late", code: `//go:noinline
func rare#() int { return COST }
func Leaf#(i int) int {
	if i%10000 == 9999 {
		return rare#()
	}
	return SAME
}`},

	{kind: "setup", setup: true, code: `var items# []int
//go:noinline
func Setup#() { items# = make([]int, COST) }
func Leaf#(i int) int { return len(items#) }`},
}

// decoys hold edits that leave the cost alone.
var decoys = map[string]leaf{
	"comment": {code: `«¦// The cost is fixed.
»func Leaf#(i int) int { return SAME }`},

	"dormant": {code: `var closed# bool
//go:noinline
func refund#() int { return «1¦2» }
func Leaf#(i int) int {
	if closed# {
		return refund#()
	}
	return SAME
}`},

	"harmless": {code: `var visits# int
func Leaf#(i int) int {
	visits# += «2¦3»
	return SAME
}`},
}

func leafKinds() (kinds []string) {
	for _, l := range leaves {
		kinds = append(kinds, l.kind)
	}
	return slices.Compact(kinds)
}

func (g *generator) chooseLeaf(kind string) (l leaf, slowed bool) {
	if l, ok := decoys[kind]; ok {
		return l, false
	}
	switch kind {
	case "none", "sibling":
		return pick(g, leaves), false
	case "sub-benchmark":
		kind = "body"
	}
	return pick(g, slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool { return l.kind != kind })), true
}

// leaf writes l into a random package. The setup has no name if l needs none.
func (g *generator) leaf(l leaf, slowed bool) (f, setup function) {
	id, layer, n := g.newID(), g.rand.IntN(len(layers)), 10+g.rand.IntN(40)
	cost, text := fmt.Sprint(n), strings.Repeat("x", n)
	if slowed {
		cost, text = fmt.Sprintf("«%d¦%d»", n, 2*n), text+"«¦"+text+"»"
	}
	g.source(layer, ".go").add(strings.NewReplacer("#", id, "COST", cost, "SAME", fmt.Sprint(n)).Replace(l.code), l.imports...)
	switch {
	case l.embedded:
		g.write(folder(layer)+"cost"+id+".txt", text)
	case l.opened:
		g.write("data/cost"+id+".txt", text)
	case l.setup:
		setup = function{layer, "Setup" + id}
	}
	return function{layer, "Leaf" + id}, setup
}
