package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/results"
)

func regressed(unit string, base, head float64) results.Row {
	row := results.Row{Name: "BenchmarkA/n=1-2", Unit: unit, Base: &base, Head: &head, Verdict: results.Regressed, Gated: true}
	if base > 0 {
		row.Change = new(head/base - 1)
	}
	return row
}

func TestTrailers(t *testing.T) {
	slower, allocates := regressed("sec/op", 100, 120), regressed("allocs/op", 0, 1)
	for _, c := range []struct {
		line     string
		row      results.Row
		accepted bool
	}{
		{"Tensorbench-Accept: BenchmarkA +20% it checks", slower, true},
		{"* tensorbench-accept :\u00a0BenchmarkA/n=1-8 20,5 % it checks\r", slower, true},
		{"Tensorbench-Accept: Benchmark* ns/op +25% it checks", slower, true},
		{"Tensorbench-Accept: BenchmarkB +90%, BenchmarkA +20% it checks", slower, true},
		{"Tensorbench-Accept: BenchmarkB +90%,BenchmarkA +19% it checks", slower, false},
		{"Tensorbench-Accept: BenchmarkA +19% it checks", slower, false},
		{"Tensorbench-Accept: BenchmarkA B/op +25% it checks", slower, false},
		{"Tensorbench-Accept: BenchmarkAB +25% it checks", slower, false},
		{"Tensorbench-Accept: BenchmarkA +900% it checks", allocates, false},
		{"Tensorbench-Accept: BenchmarkA allocs/op +Inf% it checks", allocates, true},
		{"Tensorbench-Accept: BenchmarkA +Inf% it checks", regressed("B/op", 100, 2000), false}, // over its limit
		{"Tensorbench-Accept: BenchmarkA +Inf% it checks", results.Row{Unit: "sec/op", Verdict: results.Failed, Gated: true}, false},
	} {
		p, _ := parse("p", []byte("version: 1\nlimits: [{unit: B/op, max: 1000}]"))
		warnings := p.Accept("abc", "Subject\n\n"+c.line+"\nSigned-off-by: a\n")
		if row := p.Apply(pkg, "BenchmarkA/n=1", []results.Row{c.row}, false, lastDay)[0]; row.Gated == c.accepted || (row.Excuse == results.Accepted) != c.accepted || warnings != nil {
			t.Errorf("%q: got %+v, %q", c.line, row, warnings)
		}
	}
	for _, value := range []string{"BenchmarkA +20%", "BenchmarkA 20 why", "+20% why", "BenchmarkA +1,000% why", "", "BenchmarkA +20% " + Placeholder, "BenchmarkA +20%, BenchmarkB +20%"} {
		p := new(Policy)
		if warnings := p.Accept("abc", "Tensorbench-Accept: "+value); len(warnings) != 1 || !strings.HasPrefix(warnings[0], "commit abc: ") || p.waivers != nil {
			t.Errorf("%q: got %q", value, warnings)
		}
	}
}

func TestTheOfferedTrailerLeavesRoom(t *testing.T) {
	rows := []results.Row{regressed("sec/op", 100, 120), regressed("B/op", 100, 543), regressed("allocs/op", 0, 1)}
	for i, want := range []string{"BenchmarkA +490%", "BenchmarkA +490%", "BenchmarkA allocs/op +Inf%"} {
		if got := new(Policy).Acceptance(pkg, "BenchmarkA", rows[i], rows); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWaiversCeiling(t *testing.T) {
	p, err := parse("p", []byte("version: 1\nwaivers: [{name: BenchmarkA, ceiling: 30%, reason: r, expires: 2027-01-31}]"))
	if err != nil {
		t.Fatal(err)
	}
	rows := p.Apply(pkg, "BenchmarkA", []results.Row{regressed("sec/op", 100, 130), regressed("B/op", 100, 131)}, true, lastDay)
	if rows[0].Excuse != results.Waived || rows[0].Gated || !rows[1].Gated || rows[1].Note != "it is past what was waived up to 30% until 2027-01-31 at p:2" {
		t.Errorf("got %+v", rows)
	}
}

func TestSettings(t *testing.T) {
	p, err := parse("p", []byte("version: 1\npackages: [./a/...]\nbudget: 2m\ninstruments: [Memory, tests]\nignore: [BenchmarkA/big, {package: '*/slow'}]"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(Settings{Packages: []string{"./a/..."}, Budget: 2 * time.Minute, Memory: true, Tests: true}, p.Settings); diff != "" {
		t.Error(diff)
	}
	if !p.Ignores(pkg, "BenchmarkA/big/1") || p.Ignores(pkg, "BenchmarkA") || !p.Ignores("x/slow", "BenchmarkB") {
		t.Error("it ignores the wrong benchmarks")
	}
	for text, want := range map[string]string{
		"budget: 60": "with its unit", "instruments: [cpu]": `no instrument "cpu"`, "packages: ./a": "must be a list", "packages: [-race]": "not a package",
		"ignore: [{}]": "needs a name or a package", "ignore: [Encode]": "would match nothing",
	} {
		if _, err := parse("p", []byte("version: 1\n"+text)); err == nil || !strings.HasPrefix(err.Error(), "p:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestOneTrailerAcceptsManyBenchmarks(t *testing.T) {
	got := JoinAcceptances([]string{
		"BenchmarkA/1 +10%", "BenchmarkA/2 +40%", "BenchmarkA/3 +20%", "BenchmarkA/4 +10%", "BenchmarkA/4 allocs/op +Inf%", "BenchmarkB/x +7%", "BenchmarkB/x +7%", "BenchmarkC +9%",
	})
	if want := "BenchmarkA +40%, BenchmarkA/4 allocs/op +Inf%, BenchmarkB/x +7%, BenchmarkC +9%"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if waivers, reason := parseTrailer(got + " it checks, and logs"); len(waivers) != 8 || reason != "it checks, and logs" {
		t.Errorf("it reads as %+v, %q", waivers, reason)
	}
}
