package record

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tensorbench/tensorbench/results"
)

func frozen(t testing.TB) string {
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheFrozenSampleOpensWholeInEveryForm(t *testing.T) {
	text := frozen(t)
	var compact bytes.Buffer
	var want any
	if err := json.Compact(&compact, []byte(text)); err != nil || json.Unmarshal(compact.Bytes(), &want) != nil {
		t.Fatal(err)
	}
	sorted, _ := json.Marshal(want)
	for _, row := range want.(map[string]any)["benchmarks"].([]any) {
		row.(map[string]any)["bound"] = nil // a field that came later
	}
	powershell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	for form, data := range map[string]string{
		"as printed":     text,
		"on one line":    compact.String(),
		"sorted keys":    string(sorted),
		"PowerShell":     powershell,
		"BOM and CR":     "\ufeff" + strings.ReplaceAll(text, "\n", "\r"),
		"among progress": "building a (1 of 1)\n{\"level\":\"info\"}\n\n" + text + "exit status 1\n",
		"in a CI log":    strings.ReplaceAll("\n"+text, "\n", "\n2026-01-31T10:00:00.1234567Z \x1b[0m"),
	} {
		records, err := Read("file", strings.NewReader(data))
		if err != nil || len(records) != 1 {
			t.Errorf("%s: %d records, %v", form, len(records), err)
			continue
		}
		var got any
		if again, err := json.Marshal(records[0]); err != nil || json.Unmarshal(again, &got) != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", form, diff)
		}
	}
}

func TestARowWithoutGatedCounts(t *testing.T) {
	records, err := Read("file", strings.NewReader(`{"schema": 1, "verdict": "regressed", "benchmarks": [{"name": "BenchmarkA", "verdict": "regressed"}]}`))
	if err != nil || records[0].Verdict != results.Regressed {
		t.Errorf("got %v, %v", records, err)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	text := frozen(t)
	for want, data := range map[string]string{
		"file: there is no JSON":       "",
		"cut off":                      text[:len(text)/2],
		"file:3: damaged JSON":         strings.Replace(text, `"verdict":`, `"verdict"`, 1),
		"schema 2, from a newer":       strings.Replace(text, `"schema": 1`, `"schema": 2`, 1),
		"it has been edited":           strings.Replace(text, `"regressed"`, `"passed"`, 1),
		"there is no shard 3 of 2":     strings.Replace(text, `"index": 1`, `"index": 3`, 1),
		"cannot be a string":           strings.Replace(text, `"index": 1`, `"index": "1"`, 1),
		"needs the JSON of gate":       `{"schema": 1, "verdict": "passed", "benchmarks": [{"median": 1}]}`,
		"past the limits":              `{"schema": 1, "benchmarks": [` + strings.Repeat("{},", maxObjects),
		"exceeded max depth":           `{"schema": 1, "x": ` + strings.Repeat("[", 20_000),
		`a list of "benchmarks"`:       `{"schema": 1, "commit": null}`,
		"this is binary data, not the": strings.Repeat("\x00\x00\x01", 100),
	} {
		if _, err := Read("file", strings.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
