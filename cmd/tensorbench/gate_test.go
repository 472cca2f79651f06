package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

type verdicts = map[string]results.Verdict

// benchFile returns a test file of package shop. Its report function claims a
// time, so no verdict in these tests depends on the speed of the machine.
func benchFile(imports, body string) string {
	var header strings.Builder
	for _, path := range strings.Fields("testing " + imports) {
		fmt.Fprintf(&header, "import %q\n", path)
	}
	return "package shop\n\n" + header.String() + `
func report(b *testing.B, ns float64) { b.ReportMetric(ns, "ns/op") }
` + body
}

func costFile(ns int) string { return fmt.Sprintf("package shop\n\nvar cost = %d.0\n", ns) }

func TestGateNamesWhatChanged(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"cost.go":          costFile(1000),
		"testdata/fixture": "present",
		"shop_test.go": benchFile("fmt os", `
var ready bool
var sink []byte

func TestMain(m *testing.M) { ready = true; os.Exit(m.Run()) }

func TestNeverRun(t *testing.T) { t.Fatal("the gate runs no tests") }

func BenchmarkCodec(b *testing.B) {
	if _, err := os.ReadFile("testdata/fixture"); err != nil || !ready {
		b.Fatal(err, ready)
	}
	b.Run("a (b)+[c", func(b *testing.B) { report(b, cost) })
	b.Run("steady", func(b *testing.B) {
		b.Run("size-8", func(b *testing.B) {
			fmt.Print("BenchmarkCodec/steady/size-8-2 1 ", cost, " ns/op")
			os.WriteFile("litter", nil, 0o600)
			report(b, 1000)
		})
	})
}

func BenchmarkAllocate(b *testing.B) {
	for b.Loop() {
		sink = make([]byte, int(cost))
	}
	report(b, 1000)
}
`),
		"external_test.go": "package shop_test\n\nimport \"testing\"\n\nfunc BenchmarkExternal(b *testing.B) { b.ReportMetric(1000, \"ns/op\") }\n",
	})
	// The base is the merge base, not the tip of main, and the head is not committed.
	p.git("checkout", "--quiet", "-b", "feature")
	p.git("checkout", "--quiet", "main")
	p.write(map[string]string{"cost.go": costFile(2000)})
	p.commit()
	p.git("checkout", "--quiet", "feature")
	p.write(map[string]string{"cost.go": "", "untracked.go": costFile(2000)})

	saved := t.TempDir()
	want := verdicts{
		"BenchmarkCodec/a_(b)+[c-2":      results.Regressed,
		"BenchmarkCodec/steady/size-8-2": results.Unchanged,
		"BenchmarkAllocate-2":            results.Unchanged,
		"BenchmarkExternal-2":            results.Unchanged,
	}
	o := p.gate("--save", saved).want(1, `"change": 1,`, "sampling: ").wantVerdicts("sec/op", want)
	for _, row := range o.comparison().Benchmarks {
		if row.Name == "BenchmarkAllocate-2" && row.Unit == "B/op" && row.Verdict != results.Regressed {
			t.Errorf("B/op doubled, but is %s", row.Verdict)
		}
	}
	if text, err := os.ReadFile(filepath.Join(saved, "head.txt")); err != nil || !strings.HasPrefix(string(text), "goos: ") {
		t.Errorf("saved %q, %v", text, err)
	}
	p.run("compare", "--format=json", filepath.Join(saved, "base.txt"), filepath.Join(saved, "head.txt")).want(1).wantVerdicts("sec/op", want)
}

func TestGateSurvivesBadBenchmarks(t *testing.T) {
	t.Parallel()
	const common = `
// The runtime asks for its text after package testing has moved on to the next benchmark.
type slowError struct{}

func (slowError) Error() string { time.Sleep(100 * time.Millisecond); return "ring overran" }

func BenchmarkFamily(b *testing.B) {
	b.Run("panics", func(b *testing.B) { if broken { b.TempDir(); panic(slowError{}) }; report(b, 1) })
	b.Run("hangs", func(b *testing.B) { if broken { time.Sleep(time.Hour) }; report(b, 1) })
	b.Run("fine", func(b *testing.B) { report(b, 1000) })
}
func BenchmarkFatal(b *testing.B) {
	if broken { b.Fatal("fixture is missing") }
	b.Run("hidden", func(b *testing.B) { report(b, 1) })
}
func BenchmarkLate(b *testing.B)  { if broken && b.N > 1 { b.Fatal("pool ran dry") }; report(b, 1000) }
func BenchmarkExits(b *testing.B) { if broken { os.Exit(0) }; report(b, 1) }
func BenchmarkSkips(b *testing.B) { if broken { b.Skip("needs a GPU") }; report(b, 1) }
`
	other := strings.Replace(benchFile("", "func BenchmarkOther(b *testing.B) { report(b, 1) }\n"), "shop", "other", 1)
	p := newProject(t, map[string]string{
		"shop_test.go":        benchFile("os time", "var broken = false\nfunc BenchmarkGone(b *testing.B) { report(b, 1) }\n"+common),
		"other/other_test.go": other,
	})
	p.write(map[string]string{
		"shop_test.go":   benchFile("os time", "var broken = true\nfunc BenchmarkNew(b *testing.B) { report(b, 1) }\n"+common),
		"other/other.go": "package other\n\nvar x = undefinedName\n",
	})
	p.gate("--timeout=5s").
		want(2, `panic: ring overran\n  at example.com/shop.BenchmarkFamily.func1 (`, "shop_test.go:", "timed out after 5s", "time.Sleep", "fixture is missing", "pool ran dry", "ended early",
			"needs a GPU", "--allow-removed", "the build failed in the working tree", "other/other.go:3:9: undefined: undefinedName").
		wantVerdicts("sec/op", verdicts{
			"BenchmarkFamily/panics-2": results.Failed,
			"BenchmarkFamily/hangs-2":  results.Failed,
			"BenchmarkFamily/fine-2":   results.Unchanged,
			"BenchmarkFatal-2":         results.Failed,
			"BenchmarkLate-2":          results.Failed,
			"BenchmarkExits-2":         results.Failed,
			"BenchmarkSkips-2":         results.Removed,
			"BenchmarkGone-2":          results.Removed,
			"BenchmarkNew-2":           results.Added,
			"":                         results.Failed,
		})
	p.gate("--bench=Gone|New", "--allow-removed", ".").want(0, `"verdict": "passed"`)
}

func TestGateOnIdenticalBinaries(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"cost.go":       "// One wording.\n" + costFile(1),
		"testdata/cost": "x",
		"shop_test.go": benchFile("os", `
func BenchmarkRead(b *testing.B) { data, _ := os.ReadFile("testdata/cost"); report(b, 1000*cost*float64(len(data))) }
`),
	})
	p.gate().want(0, "no change was tested")
	p.write(map[string]string{"cost.go": "// Another wording.\n" + costFile(1)})
	p.gate("--strict").want(0, "the binaries are identical").wantVerdicts("sec/op", verdicts{"BenchmarkRead-2": results.Unchanged})
	p.write(map[string]string{"testdata/cost": "xx"})
	p.gate().want(1).wantVerdicts("sec/op", verdicts{"BenchmarkRead-2": results.Regressed})

	// Without a budget, nothing is called unchanged.
	p.gate("--budget=1ns").want(3, "--budget").wantVerdicts("sec/op", verdicts{"BenchmarkRead-2": results.Inconclusive})
	p.gate("--budget=1ns", "--rule-out=off", "--strict").want(3)
}

func TestGateInAnUnusualRepository(t *testing.T) {
	long(t)
	t.Parallel()
	library := newProject(t, map[string]string{"go.mod": "module example.com/lib\n", "lib.go": "package lib\n\nvar Cost = 1000.0\n"})
	p := newProject(t, map[string]string{
		"go.mod":              "",
		".gitignore":          "generated.go\n",
		".gitattributes":      "*_test.go export-ignore\n",
		"../sibling/go.mod":   "module example.com/sibling\n",
		"../sibling/one.go":   "package sibling\n\nconst One = 1\n",
		"svc/generated.go":    "package main\n\nconst generated = 1\n",
		"svc/main.go":         "package main\n\nfunc main() {}\n",
		"svc/testdata/needed": "x",
		"svc/go.mod": "module example.com/svc\n\ngo 1.16\n\nrequire (\n\texample.com/lib v0.0.0\n\texample.com/sibling v0.0.0\n)\n\n" +
			"replace example.com/lib => ../lib\n\nreplace example.com/sibling => ../../sibling\n",
		"svc/main_test.go": "//go:build heavy\n\n" + strings.Replace(benchFile("os path/filepath runtime example.com/lib example.com/sibling", `
func BenchmarkLib(b *testing.B) {
	_, file, _, _ := runtime.Caller(0)
	if _, err := os.Stat(filepath.Join(filepath.Dir(file), "testdata", "needed")); err != nil {
		b.Fatal(err)
	}
	report(b, lib.Cost*generated*sibling.One)
}
`), "shop", "main", 1),
	})
	p.git("submodule", "--quiet", "add", library.root, "lib")
	p.commit()
	p.write(map[string]string{"lib/lib.go": "package lib\n\nvar Cost = 500.0\n"})
	p.dir = filepath.Join(p.root, "svc")
	p.run("gate").want(0, "Nothing to measure: there is no benchmark")
	p.gate("--tags=heavy").want(0, "git ignores svc/generated.go").
		wantVerdicts("sec/op", verdicts{"BenchmarkLib-2": results.Improved})
}

func TestGateNamesTheCauseAndTheCure(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"shop_test.go": benchFile("", `func BenchmarkA(b *testing.B) { b.Run("x", func(*testing.B) {}) }`)})
	p.gate("--bench=Nothing").want(2, `matches --bench "Nothing"`, "go test -list")
	p.gate("--bench=A/nothing").want(2, "go test -list")
	p.gate("--bench=(").want(2, "missing closing )")
	p.gate("--base=typo").want(2, `"typo" is not a commit`)
	p.gate("./typo").want(2, "typo")
	p.gate("sort").want(2, "not in this repository")
	p.gate("--threshold=3").want(2, "such as 3%")
	p.gate("--threshold=NaN%").want(2, "such as 3%")
	p.gate("--budget=0s").want(2, "positive time")
	p.gate("--format=xml").want(2, "text, markdown or json")

	p.write(map[string]string{"main_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) { println(\"no database\") }\n"})
	p.gate().want(2, "TestMain never let the benchmarks start", "no database")

	p.write(map[string]string{"main_test.go": "package shop\n\nfunc {"})
	p.commit()
	p.write(map[string]string{"main_test.go": ""})
	p.gate().want(2, "the build failed in the base", "choose a --base")

	p.git("checkout", "--quiet", "-b", "feature")
	p.commit()
	for _, branches := range []string{"--single-branch", "--no-single-branch"} {
		clone := &project{t: t, root: t.TempDir(), temp: p.temp}
		clone.dir = clone.root
		clone.git("clone", "--quiet", "--depth=1", branches, "file://"+filepath.ToSlash(p.root), ".")
		clone.gate().want(2, "shallow clone", "git fetch --unshallow")
		clone.gate("--base=HEAD~1").want(2, "shallow clone", "fetch-depth: 0")
	}

	p.dir = t.TempDir()
	p.gate().want(2, "inside a git working tree")
}

func TestGateTreatsADependencyBumpAsAChange(t *testing.T) {
	long(t)
	t.Parallel()
	library := func(cost int) string { return fmt.Sprintf("package lib\n\nvar Cost = %d.0\n", cost) }
	bench := benchFile("example.com/lib", "func BenchmarkLib(b *testing.B) { report(b, lib.Cost) }\n")
	vendored := func(version string, cost int) map[string]string {
		return map[string]string{
			"go.mod":                        "module example.com/shop\n\ngo 1.24\n\nrequire example.com/lib " + version + "\n",
			"vendor/modules.txt":            "# example.com/lib " + version + "\n## explicit\nexample.com/lib\n",
			"vendor/example.com/lib/lib.go": library(cost),
			"shop_test.go":                  bench,
		}
	}
	workspace := func(folder string, cost int) map[string]string {
		return map[string]string{
			"go.work":          "go 1.24\n\nuse .\nuse ./" + folder + "\n",
			folder + "/go.mod": "module example.com/lib\n",
			folder + "/lib.go": library(cost),
			"shop_test.go":     bench,
		}
	}
	for name, sides := range map[string][2]map[string]string{
		"vendor":    {vendored("v1.0.0", 1000), vendored("v1.1.0", 2000)},
		"workspace": {workspace("old", 1000), workspace("new", 2000)},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, sides[0])
			p.write(sides[1])
			p.gate("--budget=30s").want(1).wantVerdicts("sec/op", verdicts{"BenchmarkLib-2": results.Regressed})
		})
	}
}
