package policy

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

const pkg = "example.com/shop/codec"

var lastDay = time.Date(2027, 1, 31, 23, 59, 0, 0, time.UTC)

// frozen is the sample of format version 1. It must never be edited.
func frozen(t *testing.T) *Policy {
	t.Helper()
	p, err := Load("testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestThresholdsAndRenames(t *testing.T) {
	p := frozen(t)
	for _, c := range []struct {
		pkg, name, unit string
		want            float64
	}{
		{pkg, "BenchmarkEncode/size=8", "sec/op", 0.005},
		{pkg, "BenchmarkEncode", "B/op", 0.05},
		{pkg, "BenchmarkEncoder", "sec/op", 0.05},
		{"example.com/other", "BenchmarkDecode", "sec/op", 0.03},
	} {
		if got := p.Threshold(c.pkg, c.name, c.unit, 0.03); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	for name, want := range map[string]string{"BenchmarkMarshal/a": "BenchmarkEncode/a", "BenchmarkMarshaler": "BenchmarkMarshaler"} {
		if got := p.Renamed(pkg, name); got != want {
			t.Errorf("%s became %s", name, got)
		}
	}
	if !p.NeedsMemoryPass() {
		t.Error("its peak limit needs the memory pass")
	}
}

func TestApply(t *testing.T) {
	p := frozen(t)
	for _, c := range []struct {
		name, unit string
		head       float64
		verdict    results.Verdict
		now        time.Time
		want       results.Verdict
	}{
		{"BenchmarkEncode", "allocs/op", 2, results.Unchanged, lastDay, results.Passed},
		{"BenchmarkEncode", "allocs/op", 3, results.Unchanged, lastDay, results.Regressed},
		{"BenchmarkEncode", "allocs/op", 3, results.Added, lastDay, results.Regressed},
		{"BenchmarkLoadAll", "peak-B", 33 << 20, results.Improved, lastDay, results.Regressed},
		{"BenchmarkLoadAll", "sec/op", 1, results.Added, lastDay, results.Inconclusive},
		{"BenchmarkServe", "leaked-fds/op", 0.5, results.Unchanged, lastDay, results.Regressed},
		{"BenchmarkServe", "leaked-B/op", 5, results.Unchanged, lastDay, results.Inconclusive},
		{"BenchmarkLegacy/a", "sec/op", 0, results.Removed, lastDay, results.Passed},
		{"BenchmarkLegacy", "sec/op", 0, results.Failed, lastDay, results.Failed},
		{"BenchmarkDecode", "sec/op", 1, results.Regressed, lastDay, results.Passed},
		{"BenchmarkDecode", "sec/op", 1, results.Regressed, lastDay.Add(time.Minute), results.Regressed},
		{"BenchmarkDecode", "B/op", 1, results.Regressed, lastDay, results.Regressed},
	} {
		rows := p.Apply(pkg, c.name, []results.Row{{Name: c.name + "-2", Unit: c.unit, Head: &c.head, Verdict: c.verdict, Gated: true}}, true, c.now)
		var gated []results.Verdict
		for _, row := range rows {
			if row.Gated {
				gated = append(gated, row.Verdict)
			}
		}
		if got := rule.Overall(gated); got != c.want {
			t.Errorf("%+v: got %s from %+v", c, got, rows)
		}
	}
}

func TestWarnings(t *testing.T) {
	p := frozen(t)
	if got := p.Expired(lastDay.AddDate(0, 0, 1)); len(got) != 1 || !strings.HasPrefix(got[0], "testdata/v1.yaml:23: ") {
		t.Errorf("expired: %q", got)
	}
	got := p.Unused([]benchtext.ID{{Package: pkg, Name: "BenchmarkEncode"}, {Package: pkg, Name: "BenchmarkLoad"}})
	if len(got) != 1 || !strings.HasPrefix(got[0], "testdata/v1.yaml:15: ") {
		t.Errorf("unused: %q", got)
	}
}

func TestCoverage(t *testing.T) {
	p, err := parse("p", []byte(`version: 1
coverage:
  - package: example.com/shop/*
  - package: codec
waivers:
  - {name: "*.Reset", reason: it runs once, expires: 2027-01-31}
`))
	if err != nil {
		t.Fatal(err)
	}
	for function, counts := range map[string]bool{"Encode": true, "(*Buffer).Reset": false, "Reset": false} {
		if row, demanded := p.Uncovered(pkg, function, lastDay); !demanded || row.Verdict != results.Failed || row.Gated != counts || !strings.Contains(row.Note, "p:3") {
			t.Errorf("%s: got %+v", function, row)
		}
	}
	if _, demanded := p.Uncovered("example.com/other", "Encode", lastDay); demanded {
		t.Error("it demands coverage of another package")
	}
	if warnings := p.UnusedCoverage([]string{pkg}); len(warnings) != 1 || !strings.HasPrefix(warnings[0], "p:4: ") {
		t.Errorf("got %q", warnings)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	const start = "version: 1\n"
	for text, want := range map[string]string{
		"":                                    "p:1: the file is empty",
		"limits: []\n":                        `p:1: the key "version" is missing`,
		"future: 1\nversion: 2\n":             `p:2: version "2"`,
		start + "\ntresholds:\n":              `p:3: unknown key "tresholds"`,
		start + "limits:\nlimits:\n":          `p:3: the key "limits" is given twice`,
		start + "limits:\n  name: x\n":        "p:3: limits must be a list",
		start + "limits:\n\t- x\n":            "p:3: indent with spaces",
		"```yaml\n" + start:                   "p:1: take out the ``` lines",
		start + "a: b: c\n":                   "p: yaml: line 2",
		start + "---\nlimits: []\n":           "keep one document",
		start + "removals:\n- BenchmarkA\n":   "p:3: expected key: value",
		start + "removals:\n- name: A\n":      `p:3: "A" would match nothing`,
		start + "removals:\n- name:\n":        "p:3: name must be a single value",
		start + "thresholds:\n- threshold: 5": "p:3: threshold: write a percentage",

		start + "limits:\n- unit: B/op\n  maximum: 1\n":             `p:4: unknown key "maximum"`,
		start + "limits:\n- unit: B/op\n  max: 1,5\n":               "p:4: max must be a number",
		start + "limits:\n- unit: sec/op\n  max: 1\n":               "p:3: a limit's unit",
		start + "waivers:\n- name: '*'\n  expires: 2027-01-01\n":    `p:3: the key "reason" is missing`,
		start + "waivers:\n- {name: '*', reason: x, expires: soon}": "p:3: expires must be a date",
	} {
		if _, err := parse("p", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestFormsThatPeopleSave(t *testing.T) {
	const text = "# Größe\nversion: 1\nthresholds:\n- &a {unit: gc-ns/op, threshold: 7 %}\n- *a\n"
	encode := func(e encoding.Encoding) string {
		saved, _ := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return saved
	}
	for _, saved := range []string{
		"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r"), "---\n" + text + "...\n", strings.ReplaceAll(text, " ", "\u00a0"),
		encode(charmap.Windows1252), encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
	} {
		if p, err := parse("p", []byte(saved)); err != nil || p.Threshold(pkg, "BenchmarkA", "gc-sec/op", 0) != 0.07 {
			t.Errorf("%q: got %+v, %v", saved, p, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for want, text := range map[string]string{
		"p: larger than the limit of 1 MiB":                        strings.Repeat("#", maxFileBytes),
		"p:2003: removals has more than the limit of 2000 entries": "removals:\n" + strings.Repeat("- name: '*'\n", maxEntries+1),
		"exceeded max depth":                                       "limits: " + strings.Repeat("[", 20_000),
	} {
		if _, err := parse("p", []byte("version: 1\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("version: 1\nlimits:\n- &a {name: 'Benchmark*', unit: B/op, max: 1KiB}\n- leaks: none\nwaivers:\n- {name: '*', reason: x, expires: 2027-01-01}\n---\n")
	sample, _ := os.ReadFile("testdata/v1.yaml")
	f.Add(string(sample))
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parse("p", []byte(text)); err == nil {
			p.Apply(pkg, "BenchmarkA", []results.Row{{Gated: true}}, true, lastDay)
		} else if !strings.HasPrefix(err.Error(), "p:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
