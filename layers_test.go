package tensorbench_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tensorbench/tensorbench/"

// readLayers returns the folders in each row of the manual's first table, from the top.
func readLayers(t *testing.T) (layers []string) {
	text, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	table, _, _ := strings.Cut(string(text), "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]+)\\|").FindAllStringSubmatch(table, -1) {
		layers = append(layers, strings.NewReplacer("`", "", ",", "").Replace(row[1]))
	}
	return layers
}

// folderOf returns the entry of layers that holds a package, and its line.
func folderOf(layers []string, pkg string) (folder string, layer int) {
	for i, line := range layers {
		for _, folder := range strings.Fields(line) {
			if strings.HasPrefix(pkg+"/", folder+"/") {
				return folder, i
			}
		}
	}
	return "", -1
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
	layers := readLayers(t)
	for pkg, deps := range dependencies(t) {
		folder, layer := folderOf(layers, pkg)
		if layer < 0 {
			t.Errorf("%s is in no row of docs/architecture.md", pkg)
		}
		for _, dep := range deps {
			dep, ours := strings.CutPrefix(dep, "./")
			other, below := folderOf(layers, dep)
			// Package results is the public face of internal/verdict, so the two count as one folder.
			if ours && below <= layer && other != folder && (below < layer || !strings.Contains(layers[layer], "results")) {
				t.Errorf("%s imports %s, which is not below it", pkg, dep)
			}
		}
	}
}

func TestStagesMeetOnlyInThePlanAndTheBench(t *testing.T) {
	stageOf := func(pkg string) string {
		rest, ok := strings.CutPrefix(strings.TrimPrefix(pkg, "./"), "internal/gate/")
		if !ok {
			return ""
		}
		stage, _, _ := strings.Cut(rest, "/")
		return stage
	}
	for pkg, deps := range dependencies(t) {
		for _, dep := range deps {
			if from, to := stageOf(pkg), stageOf(dep); from != "" && to != "" && to != from && to != "plan" && to != "bench" {
				t.Errorf("the stage %s imports the stage %s", pkg, dep)
			}
		}
	}
}

func TestLibrariesLinkOnlyWhatTheyNeed(t *testing.T) {
	const formats = "./tensor ./internal/ github.com/klauspost/ golang.org/x/sys/ github.com/KimMachineGun/automemlimit/ github.com/pbnjay/memory "
	deps := dependencies(t)
	for pkg, allowed := range map[string]string{
		"internal/inject/worker": "./internal/inject/memprobe", // it is compiled into users' modules
		"profiler":               "./internal/inject/memprobe ./profiler/internal/",
		"tensor":                 "golang.org/x/sys/cpu",
		"benchmarks":             "./internal/inject/memprobe ./internal/sys/launch ./internal/sys/proc ./tensor golang.org/x/sys/ github.com/klauspost/cpuid/ github.com/google/go-cmp/ github.com/HdrHistogram/",
		"results":                "./internal/verdict golang.org/x/ gonum.org/v1/gonum/ github.com/aclements/go-moremath/",
		"dataset":                formats + "golang.org/x/text/",
		"dataset/images":         formats + "./dataset golang.org/x/text/",
		"checkpointer":           formats + "github.com/zeebo/xxh3",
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
