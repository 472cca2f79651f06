package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func runDataCommand(t *testing.T, args ...string) (stdout, stderr string, err error) {
	var out, errs strings.Builder
	cmd := newDataCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(&out)
	cmd.SetErr(&errs)
	cmd.SetArgs(args)
	err = cmd.ExecuteContext(t.Context())
	return out.String(), errs.String(), err
}

type dataReport struct {
	Schema   int
	Tensors  []dataTensor
	Skipped  []struct{ Name string }
	Metadata map[string]string
}

type dataTensor struct {
	Name, DType string
	Shape       []int
	Bytes       int
	Stats       struct {
		Min, Mean, Max *float64
		NaN, Inf       int
	}
}

func inspectDataAsJSON(t *testing.T, args ...string) dataReport {
	t.Helper()
	out, _, err := runDataCommand(t, append([]string{"inspect", "--format", "json"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	var report dataReport
	if err := json.Unmarshal([]byte(out), &report); err != nil || report.Schema != 1 {
		t.Fatalf("%v in %s", err, out)
	}
	return report
}

func writeDataFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestDataInspect(t *testing.T) {
	t.Chdir(t.TempDir())
	writeDataFile(t, "t.csv", "Title\nn;x;who|\x1b\n1;2,5;ann\n4;NA;bo\n")
	out, _, err := runDataCommand(t, "inspect", "t.csv")
	want := `t.csv (csv)

tensor  type     shape  bytes  min  mean  max  NaN  Inf
n       int64    [2]       16    1   2.5    4    0    0
x       float64  [2]       16  2.5   2.5  2.5    1    0

not a tensor  because
who|\x1b      line 3: "ann" is not a number

notes
the table starts on line 2; the text above it is not read
cells are separated by ';'
numbers have a decimal comma
`
	if diff := cmp.Diff(want, out); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	if out, _, _ := runDataCommand(t, "inspect", "--format", "markdown", "--no-stats", "t.csv"); !strings.Contains(out, `| n | int64 | \[2\] | 16 |`+"\n") {
		t.Errorf("markdown:\n%s", out)
	}
	writeDataFile(t, "odd.csv", "junk\n0:1\n1,234:inf\n")
	odd := inspectDataAsJSON(t, "--skip-lines=1", "--delimiter=:", "--decimal=,", "--header=yes", "odd.csv").Tensors
	if *odd[0].Stats.Max != 1.234 || odd[1].Name != "1" || odd[1].Stats.Inf != 1 || odd[1].Stats.Max != nil {
		t.Errorf("got %+v and %+v", odd[0].Stats, odd[1].Stats)
	}
}

func TestDataConvertKeepsEveryTensor(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.safetensors")
	for _, name := range []string{"testdata/plants.csv", "testdata/float32.npy", "testdata/mixed.npz", "testdata/types.safetensors", "parquet/testdata/dictionary.parquet"} {
		in := filepath.Join("../../dataset", name)
		_, warnings, err := runDataCommand(t, "convert", in, out)
		if err != nil {
			t.Fatal(err)
		}
		byName := func(r dataReport) map[string]dataTensor {
			tensors := map[string]dataTensor{}
			for _, t := range r.Tensors {
				tensors[t.Name] = t
			}
			return tensors
		}
		before, after := inspectDataAsJSON(t, in), inspectDataAsJSON(t, out)
		if diff := cmp.Diff(byName(before), byName(after)); diff != "" || len(after.Tensors) == 0 || after.Metadata["source"] != before.Metadata["source"] {
			t.Errorf("%s: metadata %v\n%s", name, after.Metadata, diff)
		}
		for _, s := range before.Skipped {
			if !strings.Contains(warnings, `left out "`+s.Name+`"`) {
				t.Errorf("%s: %s was left out in silence", name, s.Name)
			}
		}
	}
}

func TestDataFailuresLeaveTheFilesAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	files := map[string]string{"old.safetensors": "old", "text.csv": "who\nann\n", "cut.csv": "a,b\n1,2\n3", "reserved.csv": "__metadata__\n1\n"}
	for name, text := range files {
		writeDataFile(t, name, text)
	}
	for args, says := range map[string]string{
		"convert text.csv old.safetensors":               "no column can be a tensor",
		"convert --columns who text.csv old.safetensors": `"ann" is not a number`,
		"convert cut.csv old.safetensors":                "cut.csv: line 3",
		"convert reserved.csv old.safetensors":           "__metadata__",
		"convert old.safetensors text.csv":               "must end in .safetensors",
		"convert old.safetensors ./old.safetensors":      "both the input and the output",
		"inspect absent.npy":                             "absent.npy",
		"inspect --header maybe text.csv":                "yes or no",
		"inspekt text.csv":                               "unknown command",
	} {
		if _, _, err := runDataCommand(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", args, err, says)
		}
	}
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		if text, _ := os.ReadFile(entry.Name()); string(text) != files[entry.Name()] || len(text) == 0 {
			t.Errorf("%s now holds %q", entry.Name(), text)
		}
	}
}

func TestDataBench(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "bench.txt")
	out, _, err := runDataCommand(t, "bench", "--budget=100ms", "--batch=2,4", "--workers=0,1", "--format=json", "--save", saved, "../../dataset/parquet/testdata/shards")
	var report struct {
		Samples  int
		Fields   []string
		Warnings []string
		Runs     []struct {
			Rate float64 `json:"samples_per_second"`
		}
	}
	if err != nil || json.Unmarshal([]byte(out), &report) != nil || report.Samples != 12 || len(report.Runs) != 4 || !(report.Runs[3].Rate > 0) ||
		strings.Join(report.Fields, " ") != "id image label tokens tokens_length pair count" || !strings.Contains(strings.Join(report.Warnings, ""), "caption is left out") {
		t.Errorf("%v: %s", err, out)
	}
	if text, _ := os.ReadFile(saved); !strings.Contains(string(text), "BenchmarkData/batch=4/workers=1\t") {
		t.Errorf("saved %s", text)
	}
	for args, says := range map[string]string{"absent": "absent", "--batch=0 .": "--batch", "--image-size=big .": "224x224", "--tokens=word .": "--tokens"} {
		if _, _, err := runDataCommand(t, strings.Fields("bench "+args)...); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", args, err, says)
		}
	}
}

func TestDataInspectShowsSplitsAndImages(t *testing.T) {
	out, _, err := runDataCommand(t, "inspect", "../../dataset/parquet/testdata/splits")
	want := `../../dataset/parquet/testdata/splits (data set)

split  files  samples
train      1        2
test       1        2

field  type   shape
label  int64  []

label  class         train  test
   -1  (unlabelled)      0     1
    0  dog               1     0
    1  cat               0     0
    2  ant               1     1

notes                                                            only in
column "label" is -1, which means unlabelled, in 1 of 2 samples  test
`
	if diff := cmp.Diff(want, out); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	page := filepath.Join(t.TempDir(), "sheet.html")
	_, _, err = runDataCommand(t, "inspect", "--html", page, "../../dataset/parquet/testdata/shards/*.parquet")
	if text, _ := os.ReadFile(page); err != nil || strings.Count(string(text), `src="data:image/png;base64,`) != 12 || strings.Count(string(text), "<figcaption>dog") != 6 {
		t.Errorf("%v: %s", err, text)
	}
}
