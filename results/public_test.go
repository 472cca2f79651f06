//go:build public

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
)

func TestMediansAndPValuesAgreeWithBenchstat(t *testing.T) {
	pairs := map[string][2]string{}
	for _, prefix := range []string{"", "crc-"} {
		pairs[prefix+"old"] = [2]string{publicText(t, prefix+"old.txt"), publicText(t, prefix+"new.txt")}
	}
	for _, name := range []string{"smallSample", "units", "zero"} {
		before, after, _ := strings.Cut(publicText(t, name+".txt"), "note: after")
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

func publicText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(os.Getenv("PUBLIC"), "benchfmt", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
