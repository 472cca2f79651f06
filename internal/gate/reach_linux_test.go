package gate

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/snapshot"
)

// An edit is written «base¦head» in its file.
var edit = regexp.MustCompile(`(?s)«(.*?)¦(.*?)»`)

const (
	noinline = "\n//go:noinline\n"
	header   = "package p\nimport \"testing\"\n"
	idle     = "\nfunc BenchmarkIdle(b *testing.B) {}\n"
)

// TestReach runs catalog and reach, and nothing after them, on one edit each.
func TestReach(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  map[string]plan.Reach
	}{
		"comment": {
			map[string]string{"p_test.go": header + "// «a¦b»" + idle},
			map[string]plan.Reach{"Idle": plan.Identical}},
		"timed, setup, late and dormant": {
			map[string]string{"p.go": "package p" + noinline + "func Work() int { return «1¦2» }", "p_test.go": header + idle + `var never bool
				func BenchmarkTimed(b *testing.B) { Work() }
				func BenchmarkSetup(b *testing.B) { Work(); b.ResetTimer() }
				func BenchmarkLate(b *testing.B) { for i := range b.N { if i == 5000 { Work() } } }
				func BenchmarkDormant(b *testing.B) { for range b.N { if never { Work() } } }`},
			map[string]plan.Reach{"Idle": plan.Unreached, "Timed": plan.Timed, "Setup": plan.Setup, "Late": plan.Timed, "Dormant": plan.Unreached}},
		"init": {
			map[string]string{"p.go": "package p\nimport \"runtime/debug\"\nfunc init() { debug.SetGCPercent(«400¦10») }", "p_test.go": header + idle},
			map[string]plan.Reach{"Idle": plan.Setup}},
		"linkname without an import": {
			map[string]string{
				"core/core.go": "package core\nvar Keep = work" + noinline + "func work() int { return «1¦2» }",
				"fast/fast.go": "package fast\nimport _ \"unsafe\"\n//go:linkname work example.com/p/core.work\nfunc work() int" + noinline + "func Work() int { return work() }",
				"fast/empty.s": "",
				"p_test.go":    header + "import (_ \"example.com/p/core\"; \"example.com/p/fast\")\nfunc BenchmarkWork(b *testing.B) { fast.Work() }"},
			map[string]plan.Reach{"Work": plan.Timed}},
		"assembly that includes a file of its own folder": {
			map[string]string{
				"p.go": "package p\nvar rounds int64\nfunc Work() int64 { return rounds }", "rounds.inc": "#define ROUNDS «1¦2»\n",
				"p.s":       "#include \"rounds.inc\"\nDATA ·rounds(SB)/8, $ROUNDS\nGLOBL ·rounds(SB), 16, $8\n",
				"p_test.go": header + "var sink int64\nfunc BenchmarkWork(b *testing.B) { sink = Work() }"},
			map[string]plan.Reach{"Work": plan.Timed}},
		"late in a registry, after a slow setup": {
			map[string]string{
				"registry/r.go": "package registry\nvar Put func(int)",
				"driver/d.go": "package driver\nimport \"example.com/p/registry\"\nfunc init() { registry.Put = func(i int) { if i == 99 { flush() } } }" +
					noinline + "func flush() int { return «1¦2» }",
				"p_test.go": header + `import ("time"; _ "example.com/p/driver"; "example.com/p/registry")
					func BenchmarkWork(b *testing.B) { time.Sleep(time.Second); for i := 0; b.Loop(); i++ { registry.Put(i) } }`},
			map[string]plan.Reach{"Work": plan.Timed}},
		"test data": {
			map[string]string{"testdata/in.txt": "«a¦b»", "p_test.go": header + "import \"os\"\nfunc BenchmarkRead(b *testing.B) { os.ReadFile(\"testdata/in.txt\") }" + idle},
			map[string]plan.Reach{"Read": plan.Timed, "Idle": plan.Identical}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := map[string]plan.Reach{}
			opts := Options{Request: plan.Request{Dir: editedRepository(t, c.files), Base: "main", Bench: "."}, Budget: 10 * time.Second}
			err := open(t.Context(), opts, snapshot.Take, func(ctx context.Context, g *gate) error {
				cases, err := g.find(ctx)
				for _, c := range cases {
					if c.Failure != "" {
						t.Fatal(c.Failure)
					}
					got[c.Name()[len("Benchmark"):]] = c.Reach
				}
				if warnings := g.log.Warnings(); len(warnings) > 0 {
					t.Error(warnings)
				}
				return err
			})
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%v (-want +got)\n%s", err, diff)
			}
		})
	}
}

// editedRepository has the base of each file on main, and the head in its working tree.
func editedRepository(t *testing.T, files map[string]string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("builds test binaries")
	}
	root := t.TempDir()
	files["go.mod"] = "module example.com/p\n\ngo 1.24\n"
	write := func(side string) {
		for name, text := range files {
			path := filepath.Join(root, name)
			_ = os.MkdirAll(filepath.Dir(path), 0o755)
			if err := os.WriteFile(path, []byte(edit.ReplaceAllString(text, side)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	write("${1}")
	for _, args := range [][]string{{"init", "-b", "main"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-m", "base"}} {
		if out, err := exec.Command("git", append([]string{"-C", root}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	write("${2}")
	return root
}
