package results_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/results"
)

func sharedText(t *testing.T, path ...string) string {
	t.Helper()
	const shared = "../../shared"
	if _, err := os.Stat(shared); err != nil {
		t.Skip("the shared test files are not beside this checkout")
	}
	text, err := os.ReadFile(filepath.Join(append([]string{shared}, path...)...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSharedCases(t *testing.T) {
	const slower = "regressed; Encode-4 sec/op regressed +30%"
	for name, want := range map[string]string{
		"bytes-only":          "regressed; Encode-4 B/op regressed +30%",
		"ci-timestamps":       slower,
		"control-plain":       slower,
		"cpu-model-differs":   slower,
		"failed-bench":        "failed; Encode-4 sec/op failed",
		"higher-is-better":    "regressed; Decode-4 rows/s improved +30%; Encode-4 rows/s regressed -30%",
		"json-count":          slower,
		"late-fail-exit-zero": "failed; Encode-4 sec/op failed",
		"log-splits-line":     slower,
		"panic-mid-run":       "failed; Encode-4 sec/op failed; Hash-4 sec/op removed",
		"same-name-two-pkgs":  slower,
		"skipped-bench":       "failed; Encode-4 sec/op removed",
		"utf16":               slower,
		"zero-baseline":       "regressed; Encode-4 B/op regressed; Encode-4 allocs/op regressed",
	} {
		t.Run(name, func(t *testing.T) {
			c := compare(t, sharedText(t, "cases/results", name, "old.txt"), sharedText(t, "cases/results", name, "new.txt"))
			if diff := cmp.Diff(want, summary(c)); diff != "" {
				t.Error(diff)
			}
			if warned := strings.Contains(fmt.Sprint(c.Warnings), "cpu lines differ"); warned != (name == "cpu-model-differs") {
				t.Errorf("warnings: %q", c.Warnings)
			}
			for _, row := range c.Benchmarks {
				if row.Base != nil && row.N != 10 {
					t.Errorf("%s has %d samples", row.Name, row.N)
				}
				if name == "same-name-two-pkgs" && row.Verdict == results.Regressed && row.Package != "example.com/shop/store" {
					t.Errorf("blamed %s", row.Package)
				}
				if name == "late-fail-exit-zero" && row.Verdict == results.Failed && !strings.Contains(row.Note, "3 of 10 runs") {
					t.Errorf("note: %s", row.Note)
				}
			}
		})
	}
}

func TestMediansAndPValuesAgreeWithBenchstat(t *testing.T) {
	pairs := map[string][2]string{}
	for _, prefix := range []string{"", "crc-"} {
		pairs[prefix+"old"] = [2]string{sharedText(t, "public/benchfmt", prefix+"old.txt"), sharedText(t, "public/benchfmt", prefix+"new.txt")}
	}
	for _, name := range []string{"smallSample", "units", "zero"} {
		before, after, _ := strings.Cut(sharedText(t, "public/benchfmt", name+".txt"), "note: after")
		pairs[name] = [2]string{before, after}
	}
	for name, texts := range pairs {
		t.Run(name, func(t *testing.T) {
			want, rows := benchstat(t, texts), compare(t, texts[0], texts[1]).Benchmarks
			if len(rows) != len(want) {
				t.Fatalf("%d rows, benchstat has %d", len(rows), len(want))
			}
			for _, row := range rows {
				cells := want[row.Name+" "+row.Unit]
				base, _ := strconv.ParseFloat(cells[1], 64)
				head, _ := strconv.ParseFloat(cells[3], 64)
				if math.Abs(*row.Base-base) > 1e-12*base || math.Abs(*row.Head-head) > 1e-12*head {
					t.Errorf("%s %s: %v and %v, benchstat has %q", row.Name, row.Unit, *row.Base, *row.Head, cells)
				}
				if p := cells[6]; strings.HasPrefix(p, "p=") && !strings.HasPrefix(p, fmt.Sprintf("p=%.3f ", *row.P)) {
					t.Errorf("%s %s: p=%v, benchstat has %s", row.Name, row.Unit, *row.P, p)
				}
			}
		})
	}
}

// benchstat returns the stock tool's CSV rows, by name and unit.
func benchstat(t *testing.T, texts [2]string) map[string][]string {
	args := []string{"tool", "benchstat", "-format=csv", "-ignore=note"}
	for i, text := range texts {
		path := filepath.Join(t.TempDir(), strconv.Itoa(i))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	t.Setenv("GOARCH", "") // the host's, if this test is emulated
	out, err := exec.Command("go", args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(strings.NewReader(string(out)))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	rows, unit := map[string][]string{}, ""
	for _, cells := range records {
		switch {
		case len(cells) < 7 || cells[0] == "geomean":
		case cells[2] == "CI":
			unit = cells[1]
		case cells[0] != "":
			rows["Benchmark"+cells[0]+" "+unit] = cells
		}
	}
	return rows
}
