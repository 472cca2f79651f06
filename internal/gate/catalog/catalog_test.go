package catalog

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWhatLooksLikeAHelper(t *testing.T) {
	for _, c := range []struct {
		path                 string
		importsTesting, want bool
	}{
		{"m/testutil", false, true}, {"m/fixtures", false, true}, {"m/benchdata", false, true},
		{"m/storetest", true, true}, {"m/internal/fakeclock", false, true},
		{"m/bytestream", false, false}, {"m/internal/bytestream", true, false}, {"m/attestation", false, false},
		{"m/faker", false, false}, {"m/latest", false, false},
	} {
		if got := looksLikeHelper(c.path, c.importsTesting); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestWhatASourceTells(t *testing.T) {
	includes, links := func(s *source) bool { return s.includes }, func(s *source) bool { return s.links }
	for _, c := range []struct {
		file, text string
		fact       func(*source) bool
		want       bool
	}{
		{"a.c", "#include \"own.h\"\n#include <sys/mman.h>\n#include <vector>", includes, false},
		{"a.c", `#include "rounds.inc"`, includes, true},
		{"a.c", `#include <rounds.def>`, includes, true},
		{"a.c", ` # include "../shared.h"`, includes, true},
		{"a.c", `#include "impl.c"`, includes, true},
		{"a.c", `#include TABLE`, includes, true},
		{"a.S", `.incbin "table.bin"`, includes, true},
		{"a.go", "package a\n// #include \"rounds.inc\"\nimport \"C\"", includes, true},
		{"a.go", "package a\n//go:linkname f b.f", links, true},
		{"a.s", "CALL b·f(SB)", links, true},
		{"a.go", "package a", links, false},
		{"a.go", "package a; var _ = os.ReadFile", func(s *source) bool { return s.opens }, true},
		{"a.go", "package a; var _ = filepath.Glob", func(s *source) bool { return s.lists }, true},
		{"a.go", "package a; var _ = os.StartProcess", func(s *source) bool { return s.runs }, true},
		{"a.go", `package a; var _ = "../data"`, func(s *source) bool { return s.climbs }, true},
	} {
		path := filepath.Join(t.TempDir(), c.file)
		if err := os.WriteFile(path, []byte(c.text), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := c.fact(new(sources).read(path)); got != c.want {
			t.Errorf("%s with %q: got %t", c.file, c.text, got)
		}
	}
}

func TestWhichFilesABenchmarkSeldomOpens(t *testing.T) {
	for name, want := range map[string]bool{
		"a.go": true, "README.md": true, "go.sum": true, ".github/workflows/ci.yml": true,
		"testdata/a.go": false, "model.bin": false, "config.yaml": false, "rounds.inc": false,
	} {
		if isInert(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
