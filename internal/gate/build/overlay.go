package build

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

const (
	ownPackages = "github.com/tensorbench/tensorbench/internal/inject/"
	// languageVersion frees our files from an older go line in the user's go.mod.
	languageVersion = "go1.23"
)

// writeSources writes the files that are laid over the user's module, and maps each place to its file.
func (b *Builder) writeSources(t *plan.Target, folder string) (map[string]string, error) {
	imports, injected := t.ModulePath+"/"+plan.InjectFolder+"/", filepath.Join(t.ModuleDir, plan.InjectFolder)
	files := map[string]string{
		filepath.Join(t.Dir, "tensorbench_worker_test.go"): withLanguageVersion(workerTestFile(t, imports)),
		filepath.Join(injected, "layout", "layout.go"):     fmt.Sprintf(layoutFile, imports),
	}
	for name, source := range map[string]fs.FS{"worker": worker.Source, "memprobe": memprobe.Source} {
		entries, _ := fs.Glob(source, "*")
		for _, file := range entries {
			text, err := fs.ReadFile(source, file)
			if err != nil {
				return nil, err
			}
			if file != "source.go" && !strings.HasSuffix(file, "_test.go") {
				files[filepath.Join(injected, name, file)] = withLanguageVersion(strings.ReplaceAll(string(text), ownPackages, imports))
			}
		}
	}
	if len(t.Includers) > 0 {
		// The build cache hashes only the files in a package's own folder, so it would give both sides one object.
		digest := includableDigest(t.Tree, b.changes)
		for dir, name := range t.Includers {
			files[filepath.Join(dir, "tensorbench_includes.go")] = fmt.Sprintf("// %x\n\npackage %s\n", digest, name)
		}
	}

	for _, file := range t.TestFiles {
		source, _ := os.ReadFile(file) // what cannot be read is for the build to report
		if text := withTurns(string(source), imports+"worker"); text != "" && !b.Verbatim {
			files[file] = text
		}
	}
	maps.Copy(files, t.Overlay)

	// The assembler runs in its package's folder, which an overlay does not make.
	if err := errors.Join(os.MkdirAll(filepath.Join(injected, "worker"), 0o755), os.MkdirAll(folder, 0o755)); err != nil {
		return nil, err
	}
	overlay := map[string]string{}
	for path, text := range files {
		if overlay[path] = ""; text == "" {
			continue
		}
		// The compiler's errors name this file, so it keeps its name.
		overlay[path] = filepath.Join(folder, strconv.Itoa(len(overlay)), filepath.Base(path))
		if err := errors.Join(os.Mkdir(filepath.Dir(overlay[path]), 0o700), os.WriteFile(overlay[path], []byte(text), 0o600)); err != nil {
			return nil, err
		}
	}
	return overlay, nil
}

// writeOverlay writes the file for go's -overlay flag.
func writeOverlay(t *plan.Target, one *build, layout int) (string, error) {
	file, padding := filepath.Join(one.folder, "overlay.json"), filepath.Join(one.folder, "padding.go")
	overlay := struct{ Replace map[string]string }{maps.Clone(one.overlay)}
	overlay.Replace[filepath.Join(t.ModuleDir, plan.InjectFolder, "padding", "padding.go")] = padding
	data, err := json.Marshal(overlay)
	return file, errors.Join(err, os.WriteFile(file, data, 0o600), os.WriteFile(padding, []byte(paddingFile(layout, one.random(layout))), 0o600))
}

func includableDigest(tree *plan.Tree, changes []string) []byte {
	digest := sha256.New()
	_ = filepath.WalkDir(tree.Root, func(path string, _ fs.DirEntry, _ error) error {
		name := tree.Slashed(path)
		if _, changed := slices.BinarySearch(changes, name); plan.IsNative(name) || changed && !slices.Contains([]string{".go", ".md"}, filepath.Ext(name)) {
			content, _ := checkout.Digest(path)
			fmt.Fprintf(digest, "%q %x\n", name, content)
		}
		return nil
	})
	return digest.Sum(nil)
}

func withLanguageVersion(text string) string {
	if rest, ok := strings.CutPrefix(text, "//go:build "); ok {
		constraint, rest, _ := strings.Cut(rest, "\n")
		return fmt.Sprintf("//go:build %s && (%s)\n%s", languageVersion, strings.TrimSpace(constraint), rest)
	}
	return "//go:build " + languageVersion + "\n\n" + text
}

// workerTestFile is an external test, which sees the benchmarks of both test
// packages. Its imports have names that no user's declaration will have.
func workerTestFile(t *plan.Target, imports string) string {
	var list, subject strings.Builder
	for _, fn := range t.Functions {
		reference := fn.Name
		if !fn.External {
			subject.Reset()
			fmt.Fprintf(&subject, "tensorbenchSubject %q", t.ImportPath)
			reference = "tensorbenchSubject." + fn.Name
		}
		switch {
		case strings.HasPrefix(fn.Name, "Test"):
			reference = fmt.Sprintf("tensorbenchWorker.Test(%q, %s)", fn.Name, reference)
		case strings.HasPrefix(fn.Name, "Example"):
			reference = fmt.Sprintf("tensorbenchWorker.Example(%q, %s, %q, %t)", fn.Name, reference, fn.Output, fn.Unordered)
		}
		fmt.Fprintf(&list, "\t\t{Name: %q, F: %s},\n", fn.Name, reference)
	}
	return fmt.Sprintf(`package %s_test

import (
	tensorbenchTesting "testing"

	_ "%[2]slayout"
	tensorbenchWorker "%[2]sworker"
	%s
)

func %s(t *tensorbenchTesting.T) {
	if err := tensorbenchWorker.Serve([]tensorbenchTesting.InternalBenchmark{
%s	}); err != nil {
		t.Fatal(err)
	}
}
`, t.Name, imports, &subject, plan.WorkerTest, &list)
}
