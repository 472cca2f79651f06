package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

// programFile is a program that leaves a mark if its main function ever runs.
func programFile(imports, rest string) string {
	return fmt.Sprintf("package main\n\nimport \"os\"\n%s\n\nfunc main() { os.WriteFile(os.Getenv(\"MARK\"), nil, 0o600); use() }\n\n%s\n", imports, rest)
}

func (o outcome) wantReason(name, unit, want string) {
	o.t.Helper()
	for _, d := range o.record().Details {
		if strings.HasPrefix(d.Name, name) && d.Unit == unit && len(d.Reasons) > 0 {
			if got := fmt.Sprint(d.Reasons[0].Place, ": ", d.Reasons[0].Text); !strings.HasPrefix(got, want) {
				o.t.Errorf("%s %s:\n got %s\nwant %s", name, unit, got, want)
			}
			return
		}
	}
	o.t.Errorf("%s has no reason in %s:\n%s", name, unit, o.stdout)
}

func TestGateNamesWhyAProgramGrewOrStartsSlowly(t *testing.T) {
	t.Parallel()
	const (
		goMod = "module example.com/shop\n\ngo 1.24\n\nrequire example.com/widths v%d.0.0\n"
		slow  = "package widths\n\nimport \"time\"\n\nfunc init() { time.Sleep(%d * time.Millisecond) }\n"
		table = "package table\n\nvar Rows = make([]byte, size())\n\n//go:noinline\nfunc size() int { return %d }\n"
		quiet = "func use() {}"
	)
	vendored := func(version, ms int) map[string]string {
		return map[string]string{
			"go.mod": fmt.Sprintf(goMod, version), "vendor/example.com/widths/widths.go": fmt.Sprintf(slow, ms),
			"vendor/modules.txt": fmt.Sprintf("# example.com/widths v%d.0.0\n## explicit\nexample.com/widths\n", version),
		}
	}
	p := newProject(t, map[string]string{
		"cmd/update/main.go": programFile(`import _ "example.com/widths"`, quiet), "cmd/embed/main.go": programFile("", quiet),
		"cmd/same/main.go": programFile("", quiet), "cmd/broken/main.go": programFile("", "func use() { missing() }"),
		"table/table.go": fmt.Sprintf(table, 10),
	})
	p.write(vendored(0, 0))
	p.commit()
	mark := filepath.Join(t.TempDir(), "ran")
	p.env = []string{"MARK=" + mark}
	p.gate().want(0).wantVerdicts("binary-B", map[string]results.Verdict{
		"BenchmarkProgram/update-2": results.Unchanged, "BenchmarkProgram/embed-2": results.Unchanged, "BenchmarkProgram/same-2": results.Unchanged, "BenchmarkProgram/broken-2": results.Unchanged,
	})

	p.write(vendored(1, 200))
	p.write(map[string]string{
		"cmd/embed/main.go": programFile(`import _ "embed"`, "//go:embed big.txt\nvar big string\n\nfunc use() { println(big) }"), "cmd/embed/big.txt": strings.Repeat("x", 2<<20),
		"cmd/broken/main.go": programFile("", "func use() { gone() }"), "table/table.go": fmt.Sprintf(table, 8<<20),
	})
	o := p.gate().want(1, "cmd/broken is left out")
	o.wantReason("BenchmarkProgram/update", "init-sec", "go.mod:5: example.com/widths v0.0.0 -> v1.0.0: its init takes")
	o.wantReason("BenchmarkProgram/embed", "binary-B", "cmd/embed/main.go:8: embeds cmd/embed/big.txt: +2.0 MiB")
	o.wantReason("BenchmarkImport/table", "init-B", "table/table.go:6: with size as it is here, the init of example.com/shop/table allocates 8.0 MiB")
	if got := fmt.Sprint(o.record().Dependencies); got != "[{example.com/widths v0.0.0 v1.0.0 true [start-up] [example.com/shop/cmd/update]}]" {
		t.Errorf("the dependencies are %s", got)
	}
	if _, err := os.Stat(mark); err == nil || o.row("BenchmarkProgram/same-2", "binary-B").Evidence != results.Identical {
		t.Error("a main function has run, or a program was built in vain")
	}

	p.write(map[string]string{".tensorbench.yaml": "version: 1\nprograms: [./cmd/embed]\n"})
	p.git("add", "--all")
	p.git("switch", "--quiet", "--create", "topic")
	p.git("commit", "--quiet", "--message", "grow\n\nTensorbench-Accept: BenchmarkProgram/embed +900% it has its manual")
	p.gate().want(0, "accepted")
	p.write(map[string]string{".tensorbench.yaml": "version: 1\nprograms: [./cmd/embed]\nlimits: [{unit: binary-B, max: 2MiB}]\n"})
	p.gate().want(1, "over its limit")
}

func TestGateNamesWhatKeepsCodeInAProgram(t *testing.T) {
	long(t)
	t.Parallel()
	methods := "type T struct{}\n"
	for i := range 6000 {
		methods += fmt.Sprintf("func (T) M%d() { println(%[1]d, os.Args[%[1]d], os.Getenv(os.Args[1]+os.Args[2])) }\n", i)
	}
	p := newProject(t, map[string]string{
		"imports/main.go":  programFile("", "func use() {}"),
		"reflects/main.go": programFile(`import "reflect"`, "func use() {\n\tprintln(reflect.ValueOf(T{}).NumMethod())\n}\n"+methods),
		"dies/main.go":     programFile("", "func use() {}"),
	})
	p.write(map[string]string{
		"imports/debug.go": "package main\n\nimport _ \"net/http/pprof\"\n",
		"reflects/main.go": programFile(`import "reflect"`, "func use() {\n\tprintln(reflect.ValueOf(T{}).MethodByName(os.Args[0]).IsValid())\n}\n"+methods),
		"dies/main.go":     programFile("", "func use() {}\nfunc init() { panic(\"no key\") }"),
	})
	o := p.gate().want(2, "no key")
	o.wantReason("BenchmarkProgram/imports", "binary-B", "imports/debug.go:3: imports net/http/pprof: +")
	o.wantReason("BenchmarkProgram/reflects", "binary-B", "reflects/main.go:9: looks up methods by reflection")
}
