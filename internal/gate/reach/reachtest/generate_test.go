package reachtest

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

var resultLine = regexp.MustCompile(`(?m)^(Benchmark\S+)-2\s+\d+\s+(\S+) ns/op`)

// run returns the ns/op of each benchmark in a repository.
func run(t *testing.T, files map[string]string) map[string]float64 {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("go", "test", "-bench", ".", "-benchtime", "200000x", "-cpu", "2")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=", "GOWORK=off")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go test: %v\n%s", err, out)
	}
	times := map[string]float64{}
	for _, m := range resultLine.FindAllStringSubmatch(string(out), -1) {
		if times[m[1]], err = strconv.ParseFloat(m[2], 64); err != nil {
			t.Fatal(err)
		}
	}
	return times
}

func TestExactlyTheSlowedDouble(t *testing.T) {
	missing := append(leafKinds(), "sub-benchmark")
	for _, seed := range []uint64{1, 2} {
		c := Generate(seed)
		base, head := run(t, c.Base), run(t, c.Head)
		if got, want := slices.Sorted(maps.Keys(base)), slices.Sorted(maps.Keys(c.Kinds)); !slices.Equal(got, want) {
			t.Fatalf("seed %d: ran %q, want %q", seed, got, want)
		}
		for name, kind := range c.Kinds {
			want := base[name]
			if slices.Contains(c.Slowed, name) {
				want *= 2
				missing = slices.DeleteFunc(missing, func(k string) bool { return k == kind })
			}
			if want == 0 || head[name] != want {
				t.Errorf("seed %d: %s (%s) went from %g to %g ns/op, want %g", seed, name, kind, base[name], head[name], want)
			}
		}
	}
	if len(missing) > 0 {
		t.Errorf("these seeds have no edit of the kinds %q", missing)
	}
}

func TestEverySeedKeepsThePromises(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := Generate(seed)
			if !reflect.DeepEqual(c, Generate(seed)) {
				t.Error("the seed gave two different cases")
			}
			if n := len(c.Kinds); n < 15 || n > 25 {
				t.Errorf("%d benchmarks, want 15 to 25", n)
			}
			startup := slices.Contains(slices.Collect(maps.Values(c.Kinds)), "init")
			if startup != (seed%2 == 1) || startup != (len(c.Untouched) == 0) {
				t.Errorf("start-up edited: %t, with %d untouched", startup, len(c.Untouched))
			}
			for _, name := range c.Untouched {
				if slices.Contains(c.Slowed, name) || c.Kinds[name] == "harmless" {
					t.Errorf("%s (%s) is listed as untouched", name, c.Kinds[name])
				}
			}
		})
	}
}
