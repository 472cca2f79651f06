package runner

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const (
	ownPackages = "github.com/tensorbench/tensorbench/internal/inject/"
	// overlayFolder is where those packages appear in the user's module.
	overlayFolder = "tensorbench_overlay"
	workerTest    = "TestTensorbenchWorker"
	// languageVersion frees our files from an older go line in the user's go.mod.
	languageVersion = "go1.23"
)

// overlaidPackages are the sources that are compiled into the user's test binary.
func overlaidPackages() map[string]fs.FS {
	return map[string]fs.FS{"worker": worker.Source, "memprobe": memprobe.Source}
}

// writeOverlay writes the file for go's -overlay flag, and the files that it names.
func (b *build) writeOverlay() error {
	imports := b.Module.Path + "/" + overlayFolder + "/"
	testingFile, hooked, hooks := b.side.hookedTesting()
	files := map[string]string{
		filepath.Join(b.Dir, "tensorbench_worker_test.go"): withLanguageVersion(b.workerTestFile(imports+"worker", hooks)),
	}
	if hooked != "" {
		files[testingFile] = hooked
	}
	for name, source := range overlaidPackages() {
		entries, err := fs.Glob(source, "*.go")
		if err != nil {
			return err
		}
		for _, file := range entries {
			if file == "source.go" || strings.HasSuffix(file, "_test.go") {
				continue
			}
			text, err := fs.ReadFile(source, file)
			if err != nil {
				return err
			}
			files[filepath.Join(b.Module.Dir, overlayFolder, name, file)] = withLanguageVersion(strings.ReplaceAll(string(text), ownPackages, imports))
		}
	}

	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for path, text := range files {
		actual := filepath.Join(b.scratch, strconv.Itoa(len(overlay.Replace))+".go")
		overlay.Replace[path] = actual
		if err := os.WriteFile(actual, []byte(text), 0o600); err != nil {
			return err
		}
	}
	data, err := json.Marshal(overlay)
	if err != nil {
		return err
	}
	return os.WriteFile(b.overlayFile(), data, 0o600)
}

func (b *build) overlayFile() string { return filepath.Join(b.scratch, "overlay.json") }

func withLanguageVersion(text string) string {
	if rest, ok := strings.CutPrefix(text, "//go:build "); ok {
		constraint, rest, _ := strings.Cut(rest, "\n")
		return fmt.Sprintf("//go:build %s && (%s)\n%s", languageVersion, strings.TrimSpace(constraint), rest)
	}
	return "//go:build " + languageVersion + "\n\n" + text
}

// workerTestFile is an external test, which sees the benchmarks of both test
// packages. Its imports have names that no user's declaration will have.
func (b *build) workerTestFile(workerPath, hooks string) string {
	var list strings.Builder
	subject := "_"
	for _, fn := range b.functions {
		reference := fn.name
		if !fn.external {
			subject, reference = "tensorbenchSubject", "tensorbenchSubject."+fn.name
		}
		fmt.Fprintf(&list, "\t\t{Name: %q, F: %s},\n", fn.name, reference)
	}
	importSubject := fmt.Sprintf("%s %q", subject, b.ImportPath)
	if subject == "_" {
		importSubject = ""
	}
	return fmt.Sprintf(`package %s_test

import (
	tensorbenchTesting "testing"

	tensorbenchWorker %q
	%s
)

func %s(t *tensorbenchTesting.T) {
	if err := tensorbenchWorker.Serve(tensorbenchWorker.Hooks{%s}, []tensorbenchTesting.InternalBenchmark{
%s	}); err != nil {
		t.Fatal(err)
	}
}
`, b.Name, workerPath, importSubject, workerTest, hooks, &list)
}
