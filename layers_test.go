package tensorbench_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tensorbench/tensorbench/"

// layers lists our packages from the top. A package may import only from later lines.
var layers = []string{
	"cmd/tensorbench scripts/trial examples/train benchmarks/suites",
	"internal/report internal/runner",
	"internal/history internal/shard internal/roofline",
	"internal/policy internal/blame internal/record internal/bisect",
	"internal/scaling internal/trend",
	"results internal/sequential internal/checkout internal/table internal/worker",
	"internal/rule",
	"internal/benchtext internal/stats",
	"benchmarks dataset/parquet tensor/gonumview",
	"dataset checkpointer profiler",
	"internal/ckptfile internal/csv internal/idx internal/npy",
	"internal/safetensors internal/format internal/vfs/vfstest",
	"tensor internal/charset internal/kernel internal/memprobe internal/decimal internal/fanout internal/mmap internal/rawmem internal/reexec internal/vfs",
}

// dependencies maps each package to all that it links beside the standard library. Ours start with ./.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Deps " "}}{{if .CgoFiles}} cgo.C{{end}}{{end}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		if fields := strings.Fields(line); len(fields) > 0 {
			deps[strings.TrimPrefix(fields[0], "./")] = slices.DeleteFunc(fields[1:], func(path string) bool {
				first, _, _ := strings.Cut(path, "/")
				return !strings.Contains(first, ".")
			})
		}
	}
	return deps
}

func TestImportsPointDown(t *testing.T) {
	layerOf := func(pkg string) int {
		return slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), pkg) })
	}
	for pkg, deps := range dependencies(t) {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer: add it", pkg)
		}
		for _, dep := range deps {
			if ours, ok := strings.CutPrefix(dep, "./"); ok && layerOf(ours) <= layerOf(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, ours)
			}
		}
	}
}

func TestLibrariesLinkOnlyWhatTheyNeed(t *testing.T) {
	const formats = "./tensor ./internal/ github.com/klauspost/ golang.org/x/sys/ "
	deps := dependencies(t)
	for pkg, allowed := range map[string]string{
		"internal/worker": "./internal/memprobe", // it is compiled into users' modules
		"profiler":        "./internal/memprobe",
		"tensor":          "",
		"benchmarks":      "./internal/memprobe github.com/google/go-cmp/",
		"results":         "./internal/benchtext ./internal/charset ./internal/rule ./internal/stats golang.org/x/ gonum.org/v1/gonum/ github.com/aclements/go-moremath/",
		"dataset":         formats + "golang.org/x/text/",
		"checkpointer":    formats + "github.com/zeebo/xxh3",
	} {
		linked, ok := deps[pkg]
		if !ok {
			t.Errorf("there is no package %s", pkg)
		}
		for _, dep := range linked {
			if !slices.ContainsFunc(strings.Fields(allowed), func(prefix string) bool { return strings.HasPrefix(dep, prefix) }) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}
