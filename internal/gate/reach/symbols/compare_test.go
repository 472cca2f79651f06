package symbols

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

const module = "example.com/m"

// An edit is a package whose function Hit depends on what changes. In its
// texts, «a¦b» is a in the base and b in the head.
type edit struct {
	name  string
	code  string            // of p.go, after the package clause
	files map[string]string // by path from the package's folder
	amd64 bool
	cgo   bool

	changed, touched []string // without the package's import path
	empty            bool
	startup, atStart bool
	native           bool
	unreached        bool // Hit gets to the change only through start-up or C, if at all
}

const noinline = "\n//go:noinline\n"

var edits = []edit{
	{name: "comment", empty: true, unreached: true, code: `«¦// More lines.

		»var table = []string{"a", "b"}
		type T struct{ n int }
		func (t T) Get() int { return t.n }
		func Hit() any { «¦/* why */
			»return func(i int) any { return T{len(table[i])} } }`},
	{name: "reordered", empty: true, unreached: true, code: `
		var «a = []int{1, 2}¦b = []int{3}»
		var «b = []int{3}¦a = []int{1, 2}»
		func Hit() any { return a[0] + b[0] }`},
	{name: "body", changed: []string{".cost"},
		code: noinline + `func cost() int { return «1¦2» }; func Hit() any { return cost() }`},
	{name: "callee", changed: []string{".Hit"},
		code: noinline + `func a() any { return 1 }` + noinline + `func b() any { return 2 }; func Hit() any { return «a¦b»() }`},
	{name: "literal", changed: []string{".Hit"}, code: `func Hit() any { return "«ab¦cd»" }`},
	{name: "float", changed: []string{".Hit"}, code: `var X float64; func Hit() any { return X * «1.5¦2.5» }`},
	{name: "inlined", changed: []string{".Hit", "/lib.Cost"},
		code:  `import "example.com/m/inlined/lib"; func Hit() any { return lib.Cost() }`,
		files: map[string]string{"lib/lib.go": `package lib; const N = «1¦2»; func Cost() int { return N }`}},
	{name: "variable", touched: []string{".Hit"}, code: `var N = «0¦2»; func Hit() any { return N }`},
	{name: "table", touched: []string{".Hit"},
		code: `type row struct{ cells []string }; var Rows = []*row{{[]string{"a", "«b¦c»"}}}; func Hit() any { return Rows }`},
	{name: "pointer", touched: []string{".Hit"},
		code:  `import "example.com/m/pointer/lib"; var P = &lib.N; func Hit() any { return *P }`,
		files: map[string]string{"lib/lib.go": `package lib; var N = «1¦2»`}},
	{name: "shared", touched: []string{".Hit"},
		code: `var A = []int{1}; var B = «A¦[]int{1}»; func Hit() any { B[0]++; return A[0] }`},
	{name: "layout", touched: []string{".Hit"},
		code: `type T struct{ «A, B¦B, A» int }; func Hit() any { return (*T)(nil) }`},
	{name: "tag", touched: []string{".Hit"},
		code:  `import "example.com/m/tag/lib"; func Hit() any { return []lib.T(nil) }`,
		files: map[string]string{"lib/lib.go": `package lib; type T struct{ A int "json:\"«a¦b»\"" }`}},
	{name: "embedstring", touched: []string{".Hit"},
		code:  "import _ \"embed\"\n//go:embed f.txt\nvar S string; func Hit() any { return S }",
		files: map[string]string{"f.txt": "«a¦b»"}},
	{name: "embedbytes", touched: []string{".Hit"}, // the compiler does not load large files
		code:  "import _ \"embed\"\n//go:embed f.txt\nvar B []byte; func Hit() any { return B }",
		files: map[string]string{"f.txt": strings.Repeat("x", 5000) + "«a¦b»"}},
	{name: "embedfs", touched: []string{".Hit"},
		code:  "import \"embed\"\n//go:embed f.txt\nvar FS embed.FS; func Hit() any { return &FS }",
		files: map[string]string{"f.txt": strings.Repeat("x", 5000) + "«a¦b»"}},
	{name: "initbody", changed: []string{".init.0"}, atStart: true, unreached: true,
		code: `var N int; func init() { N = «1¦2» }; func Hit() any { return N }`},
	{name: "initgone", startup: true, atStart: true, unreached: true,
		code: `var N int; «func init() { N = 1 };¦» func Hit() any { return N }`},
	{name: "initmap", changed: []string{".init"}, atStart: true, unreached: true,
		code: `var M = map[int]int{1: «1¦2»}; func Hit() any { return M }`},
	{name: "initreads", touched: []string{".init.0"}, atStart: true, unreached: true,
		code: `var N, M = «1¦2», 0; func init() { M = N }; func Hit() any { return M }`},
	{name: "initstores", changed: []string{".cost"}, atStart: true, unreached: true,
		code: `var F func() int; func cost() int { return «1¦2» }; func init() { F = cost }; func Hit() any { return F() }`},
	{name: "imported", startup: true, atStart: true, unreached: true,
		code: `«¦import _ "os";» var N int; func init() { N = 1 }; func Hit() any { return N }`},
	{name: "testmain", startup: true, atStart: true, unreached: true,
		code: `«func TestMain() {};¦» func Hit() any { return nil }`},
	{name: "linkname", changed: []string{".cost"}, atStart: true,
		code: "import _ \"unsafe\"\n//go:linkname cost" + noinline + `func cost() int { return «1¦2» }; func Hit() any { return cost() }`},
	{name: "generic", changed: []string{"/lib.Scale[go.shape.int]"},
		code:  `import "example.com/m/generic/lib"; var N int; func Hit() any { return lib.Scale(N) }`,
		files: map[string]string{"lib/lib.go": `package lib` + noinline + `func Scale[T ~int](x T) T { return x * «3¦5» }`}},
	{name: "dictionary", changed: []string{".(*T).Cost"},
		code: `type T struct{}` + noinline + `func (*T) Cost() int { return «1¦2» }` + noinline +
			`func call[C interface{ Cost() int }](c C) int { return c.Cost() }; func Hit() any { return call(new(T)) }`},
	{name: "closure", changed: []string{".Hit.func1"},
		code: noinline + `func Hit() any { n := 0; return func() int { n += «2¦3»; return n } }`},
	{name: "funcvalue", touched: []string{".Hit"},
		code: `func a() int { return 1 }; func b() int { return 2 }; var F = «a¦b»; func Hit() any { return F() }; var Keep = []any{a, b}`},
	{name: "method", changed: []string{".(*T).Cost"},
		code: `type T struct{}; func (*T) Cost() int { return «1¦2» }
		var I interface{ Cost() int } = &T{}; func Hit() any { return I.Cost() }`},
	{name: "asserted", changed: []string{".(*T).Cost"},
		code: `type T struct{}; func (*T) Cost() int { return «1¦2» }
		var I any = &T{}; func Hit() any { return I.(interface{ Cost() int }).Cost() }`},
	{name: "methodgone", touched: []string{".Hit"},
		code: `type T struct{}; «func (*T) Fast() {};¦» func Hit() any { return (*T)(nil) }`},
	{name: "interfacetype", changed: []string{".I.B"}, touched: []string{".Hit"},
		code: `type I interface{ «A¦B»() }; var V any; func Hit() any { _, ok := V.(I); return ok }`},
	{name: "iterator", changed: []string{".Hit-range1"},
		code: noinline + `func seq(yield func(int) bool) { yield(1) }; var N int
		func Hit() any { for i := range seq { N = i * «3¦5» }; return nil }`},
	{name: "shape", changed: []string{`.(*box[go.shape.struct { A int "k:\"a b\"" }]).cost`},
		code: `type box[T any] struct{ v T }` + noinline + `func (*box[T]) cost() int { return «1¦2» }
		func Hit() any { return new(box[struct{ A int "k:\"a b\"" }]).cost() }`},
	{name: "dotted.v2", changed: []string{".Hit"}, code: `func Hit() any { return «1¦2» }`},
	{name: "assembly", amd64: true, changed: []string{".cost"},
		code:  `func cost() int; func Hit() any { return cost() }`,
		files: map[string]string{"p.s": "TEXT ·cost(SB),4,$0-8\nMOVQ $«1¦2», ret+0(FP)\nRET\n"}},
	{name: "assemblydata", amd64: true, changed: []string{".cost"},
		code: `func cost() int; func Hit() any { return cost() }`,
		files: map[string]string{"p.s": "DATA n<>(SB)/8, $«1¦2»\nGLOBL n<>(SB),8,$8\n" +
			"TEXT ·cost(SB),4,$0-8\nMOVQ n<>(SB), AX\nMOVQ AX, ret+0(FP)\nRET\n"}},
	{name: "assemblytext", amd64: true, changed: []string{"constants"}, touched: []string{".cost"},
		code: `func cost() int; func Hit() any { return cost() }`,
		files: map[string]string{"p.s": "TEXT constants<>(SB),4,$0\nQUAD $«1¦2»\n" +
			"TEXT ·cost(SB),4,$0-8\nMOVQ constants<>(SB), AX\nMOVQ AX, ret+0(FP)\nRET\n"}},
	{name: "cbody", cgo: true, native: true, unreached: true,
		code: "// static int cost(void) { return «1¦2»; }\nimport \"C\"\nfunc Hit() any { return int(C.cost()) }"},
	{name: "ccomment", cgo: true, empty: true, unreached: true,
		code: "«¦// Why.\n\n»// static int cost(void) { return 1; }\nimport \"C\"\nfunc Hit() any { return int(C.cost()) }"},
}

var alternatives = regexp.MustCompile(`«([^¦]*)¦([^»]*)»`)

// scratch holds the modules that the tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "symbols"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "GOFLAGS=-buildvcs=false", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(out), nil
}

func writeFiles(dir string, side int, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(alternatives.ReplaceAllString(text, fmt.Sprintf("${%d}", side+1))), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// compileSides writes each side of a module to dir/0 and dir/1, and lists the
// archives of its packages.
func compileSides(dir string, files map[string]string, flags ...string) (sides [2][]Archive, err error) {
	if files["go.mod"] == "" {
		files["go.mod"] = "module " + module + "\n\ngo 1.24\n"
	}
	for side := range sides {
		root := filepath.Join(dir, fmt.Sprint(side))
		if err := writeFiles(root, side, files); err != nil {
			return sides, err
		}
		out, err := goCommand(root, slices.Concat([]string{"list", "-export", "-f", "{{.Export}}\t{{.ImportPath}}"}, flags, []string{"./..."})...)
		if err != nil {
			return sides, err
		}
		for line := range strings.Lines(out) {
			file, path, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if path, _, _ = strings.Cut(path, " "); !strings.HasSuffix(path, ".test") {
				sides[side] = append(sides[side], Archive{ImportPath: path, File: file})
			}
		}
	}
	return sides, nil
}

var hasCgo = sync.OnceValue(func() bool {
	out, _ := goCommand(scratch, "env", "CGO_ENABLED")
	return strings.TrimSpace(out) == "1" && runtime.GOOS == "linux"
})

func (e edit) supported() bool {
	return (!e.amd64 || runtime.GOARCH == "amd64") && (!e.cgo || hasCgo())
}

// compileEdits builds all edits as one module, with a program that uses those
// that need no C linker.
var compileEdits = sync.OnceValues(func() ([2][]Archive, error) {
	files := map[string]string{}
	var imports, uses string
	for i, e := range edits {
		if !e.supported() {
			continue
		}
		files[e.name+"/p.go"] = "package p\n\n" + e.code + "\n\nfunc Miss(i int) int { return []int{4, 5, 6}[i] }\n"
		for name, text := range e.files {
			files[e.name+"/"+name] = text
		}
		if !e.cgo {
			imports += fmt.Sprintf("import p%d %q\n", i, module+"/"+e.name)
			uses += fmt.Sprintf("p%d.Hit, ", i)
		}
	}
	files["main.go"] = "package main\nimport \"reflect\"\n" + imports + "var hits = []func() any{" + uses + "}\n" +
		"func main() { for _, hit := range hits { hit() }; print(reflect.ValueOf(main).Pointer()) }\n"
	return compileSides(filepath.Join(scratch, "edits"), files)
})

// archives returns the edit's packages on each side.
func (e edit) archives(t testing.TB) (base, head []Archive) {
	t.Helper()
	if !e.supported() {
		t.Skip("cannot be built here")
	}
	sides, err := compileEdits()
	if err != nil {
		t.Fatal(err)
	}
	other := func(a Archive) bool { return !strings.HasPrefix(a.ImportPath+"/", module+"/"+e.name+"/") }
	return slices.DeleteFunc(slices.Clone(sides[0]), other), slices.DeleteFunc(slices.Clone(sides[1]), other)
}

// short drops the import path from the names of the edit's functions.
func (e edit) short(names []string) (out []string) {
	for _, name := range names {
		out = append(out, strings.TrimPrefix(name, module+"/"+strings.ReplaceAll(e.name, ".", "%2e")))
	}
	return out
}

func TestCompare(t *testing.T) {
	var r Reader
	for _, e := range edits {
		t.Run(e.name, func(t *testing.T) {
			d, err := r.Compare(e.archives(t))
			if err != nil {
				t.Fatal(err)
			}
			if got := e.short(d.Changed); !slices.Equal(got, e.changed) {
				t.Errorf("Changed = %q, want %q", got, e.changed)
			}
			if got := e.short(d.Touched); !slices.Equal(got, e.touched) {
				t.Errorf("Touched = %q, want %q", got, e.touched)
			}
			check := func(what string, got, want bool) {
				if got != want {
					t.Errorf("%s = %t, want %t", what, got, want)
				}
			}
			path := module + "/" + e.name
			check("Empty", d.Empty(), e.empty)
			check("Startup", d.Startup, e.startup)
			check("Native", d.Native, e.native)
			check("ReachesAtStart", d.ReachesAtStart(), e.atStart)
			check("Reaches(Hit)", d.Reaches(path, "Hit"), !e.unreached)
			check("Reaches(Miss)", d.Reaches(path, "Miss"), false)
			if !e.empty && !e.startup && !e.native {
				check("SharesWithStart(Hit)", d.SharesWithStart(path, "Hit"), true)
				check("SharesWithStart(Miss)", d.SharesWithStart(path, "Miss"), false)
			}
			check("Reaches(Unknown)", d.Reaches(path, "Unknown"), !e.empty)
		})
	}
}

func TestBenchmarksInsideAndOutsideThePackage(t *testing.T) {
	sides, err := compileSides(t.TempDir(), map[string]string{
		"p.go": "package m" + noinline + "func Cost() int { return «1¦2» }",
		"in_test.go": `package m; import "testing"
			func BenchmarkIn(b *testing.B) { b.Run("sub", func(*testing.B) { Cost() }) }
			func BenchmarkIdle(b *testing.B) {}
			func BenchmarkTwice(b *testing.B) {}`,
		"out_test.go": `package m_test; import ("testing"; "example.com/m")
			func BenchmarkOut(b *testing.B) { go m.Cost() }
			func BenchmarkIdleOut(b *testing.B) {}
			func BenchmarkTwice(b *testing.B) { m.Cost() }`,
	}, "-test")
	if err != nil {
		t.Fatal(err)
	}
	d, err := new(Reader).Compare(sides[0], sides[1])
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"In": true, "Out": true, "Twice": true, "Idle": false, "IdleOut": false} {
		if got := d.Reaches(module, "Benchmark"+name); got != want {
			t.Errorf("Reaches(Benchmark%s) = %t, want %t", name, got, want)
		}
	}
}
