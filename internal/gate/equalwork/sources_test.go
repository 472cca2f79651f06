package equalwork

import (
	"strings"
	"testing"
)

const written = `package shop

import (
	"math/rand"
	"testing"

	"example.com/shop/internal/testutil"
)

const (
	small = 1 << iota
	large
)

type source struct{}

func (*source) Read([]byte) (int, error) { return 8, nil }

func size() int { return rand.Intn(large) }

//go:embed testdata/input
var input string

func BenchmarkWork(b *testing.B) { Work(size(), &source{}) }
func BenchmarkHelped(b *testing.B) { Work(testutil.Size(), input) }
func TestWork(t *testing.T) { Work(3, nil) }
`

func TestWhichEditsChangeABenchmark(t *testing.T) {
	for _, c := range []struct {
		old, new string
		differs  bool
	}{
		{"Work(3, nil)", "Work(4, nil)", false},
		{"func size() int { return rand.Intn(large) }", "// size is random.\nfunc size() int {\n\treturn rand.Intn(\n\t\tlarge,\n\t)\n}", false},
		{"func TestWork", "func helper() {}\nfunc TestWork", false},
		{"&source{}", "nil", true},
		{"Intn(large)", "Intn(small)", true},
		{"1 << iota", "4 << iota", true},
		{"return 8", "return 1", true},
		{`"math/rand"`, `"math/rand/v2"`, true},
		{"func TestWork", "func init() { Tune(1) }\nfunc TestWork", true},
		{"func TestWork(t *testing.T)", "func TestMain(m *testing.M)", true},
	} {
		sources := &comparison{sides: [2]map[string]*declaration{{}, {}}}
		declare(sources.sides[0], "a_test.go", []byte(written))
		declare(sources.sides[1], "a_test.go", []byte(strings.Replace(written, c.old, c.new, 1)))
		if file, _ := sources.differ("BenchmarkWork", "BenchmarkWork"); (file != "") != c.differs {
			t.Errorf("%q for %q: got %q", c.new, c.old, file)
		}
	}
}

func TestHelpersAndEmbeddedData(t *testing.T) {
	declared := map[string]*declaration{}
	declare(declared, "a_test.go", []byte(written))
	sources := &comparison{sides: [2]map[string]*declaration{declared, declared}}
	if file, embeds := sources.differ("BenchmarkHelped", "BenchmarkHelped"); file != "" || !embeds {
		t.Errorf("got %q, %t", file, embeds)
	}
	sources.helper, sources.helpers = "internal/testutil/size.go", []string{`"example.com/shop/internal/testutil"`}
	for name, want := range map[string]string{"BenchmarkHelped": sources.helper, "BenchmarkWork": ""} {
		if file, _ := sources.differ(name, name); file != want {
			t.Errorf("%s: got %q", name, file)
		}
	}
}
