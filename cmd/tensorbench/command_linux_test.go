package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

// newHarnessProject is a project that imports this checkout's libraries.
func newHarnessProject(t *testing.T, files map[string]string) *project {
	root, _ := filepath.Abs("../..")
	mod, _ := os.ReadFile(filepath.Join(root, "go.mod"))
	sum, _ := os.ReadFile(filepath.Join(root, "go.sum"))
	const module = "github.com/tensorbench/tensorbench"
	requirements, _, _ := strings.Cut(strings.Replace(string(mod), module, "example.com/shop", 1), "\ntool (")
	files["go.mod"] = fmt.Sprintf("%s\nrequire %s v0.0.0\n\nreplace %[2]s => %q\n", requirements, module, root)
	files["go.sum"], files[".tensorbench.yaml"] = string(sum), "version: 1\nprograms: off\n"
	return newProject(t, files)
}

const commandSubject = `package main

import "os"

var total int

func work() {
	for i := range %d {
		total += i * i
	}
}

func unused() int { return %[1]d }

func main() {
	work()
	text, _ := os.ReadFile(os.Args[1])
	os.Stdout.Write(text)
	os.Stderr.WriteString("a remark")
	os.Exit(0)
}
`

func TestGateSeesIntoACommand(t *testing.T) {
	t.Parallel()
	const line = "func Benchmark%s(b *testing.B) {\n\tbenchmarks.Command(b, benchmarks.Program{Package: %q, Args: []string{\"testdata/in\"}, Stdout: []byte(\"hello\")})\n}\n"
	p := newHarnessProject(t, map[string]string{
		"cmd/edited/main.go": fmt.Sprintf(commandSubject, 5_000_000), "cmd/other/main.go": fmt.Sprintf(commandSubject, 1), "bench/testdata/in": "hello",
		"bench/bench_test.go": "package bench\n\nimport (\n\t\"testing\"\n\n\t\"github.com/tensorbench/tensorbench/benchmarks\"\n)\n\n" +
			fmt.Sprintf(line, "Edited", "../cmd/edited") + fmt.Sprintf(line, "Other", "example.com/shop/cmd/other"),
	})
	p.write(map[string]string{"cmd/edited/main.go": fmt.Sprintf(commandSubject, 100_000_000)})
	o := p.gate("--threshold=100%", "./bench").want(1)
	o.wantReason("BenchmarkEdited", "sec/op", "cmd/edited/main.go:8: main.work costs more")
	if r := o.record(); r.ChangedFunctions != 2 || len(r.Unmeasured) != 1 || !strings.HasSuffix(r.Unmeasured[0].Function, "unused") {
		t.Errorf("of %d functions, these were not measured: %v", r.ChangedFunctions, r.Unmeasured)
	}
	if other, peak := o.row("BenchmarkOther-2", "sec/op"), o.row("BenchmarkEdited-2", "peak-process-B"); other.Evidence == results.Measured || *peak.Head < 1<<18 {
		t.Errorf("the other command was %s, and the peak is %v", other.Evidence, *peak.Head)
	}

	p.write(map[string]string{"cmd/edited/main.go": fmt.Sprintf(commandSubject, 5_000_000), "bench/testdata/in": "goodbye"})
	p.gate("--as-written", "--bench=Other", "./bench").want(2, `is \"goodbye\", and should be \"hello\"`, "a remark")
}

func TestGateNamesAStallInAServer(t *testing.T) {
	long(t)
	t.Parallel()
	read := func(name string) string {
		text, _ := os.ReadFile("../../examples/wordserver/" + name)
		return string(text)
	}
	p := newHarnessProject(t, map[string]string{"main.go": read("main.go"), "main_test.go": strings.Replace(read("main_test.go"), "Rate: 2000", "Rate: 400", 1)})
	stalling := strings.Replace(read("main.go"), "\tfmt.Fprintln(", "\tif served.Add(1)%20 == 0 {\n\t\ttime.Sleep(200 * time.Millisecond)\n\t}\n\tfmt.Fprintln(", 1)
	p.write(map[string]string{"main.go": strings.Replace(stalling, "\t\"net/http\"\n)", "\t\"net/http\"\n\t\"sync/atomic\"\n\t\"time\"\n)\nvar served atomic.Int64", 1)})
	o := p.gate("--threshold=200%").want(1, `"latency"`)
	o.wantReason("BenchmarkWordserver", "p99-sec", "main.go:23: main.count spends")
}
