package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/analysis/bisect"
	"github.com/tensorbench/tensorbench/internal/analysis/footprint"
	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/analysis/loading"
	"github.com/tensorbench/tensorbench/internal/analysis/roofline"
	"github.com/tensorbench/tensorbench/internal/gate/audit"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
	"github.com/tensorbench/tensorbench/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func timedRow(name string, change float64, verdict results.Verdict) results.Row {
	return results.Row{
		Package: "shop", Name: name, Unit: rule.Time, Base: new(2e-6), Head: new(2e-6 * (1 + change)), Change: &change,
		CI: &[2]float64{change - 1.0/64, change + 1.0/64}, Detectable: new(1.0 / 64), N: 12, Verdict: verdict, Gated: true,
	}
}

func benchmarkText(lines string) *benchtext.Output {
	return must(benchtext.Read("run.txt", strings.NewReader("goos: linux\ngoarch: amd64\npkg: shop\ncpu: Some CPU\n"+lines)))
}

// historyWithAStep has 20 commits. The eleventh doubles the time.
func historyWithAStep(t *testing.T) *history.History {
	var runs []*history.Run
	for i := range 20 {
		run := history.FromText(benchmarkText(fmt.Sprintf("BenchmarkTotal 100 %d ns/op\n", 1000*(1+i/10)+i%3)))
		run.Commit, run.Subject, run.Time = strings.Repeat(fmt.Sprintf("%02d", i), 20), fmt.Sprint("Commit ", i), time.Unix(int64(i), 0).UTC()
		runs = append(runs, run)
	}
	store := history.Folder(t.TempDir())
	if err := history.Add(t.Context(), store, runs); err != nil {
		t.Fatal(err)
	}
	return must(history.Load(t.Context(), store, func(record.Key) bool { return true }))
}

// TestViewsOfTheOtherCommands keeps one file a command, which holds each of its formats.
func TestViewsOfTheOtherCommands(t *testing.T) {
	slower, same := timedRow("BenchmarkTotal-2", 0.25, results.Regressed), timedRow("BenchmarkSort-2", 0, results.Unchanged)
	noisy := timedRow("BenchmarkFetch-2", 0, results.Inconclusive)
	noisy.Detectable = new(0.125)
	subjects := map[string]string{"aaaa": "Round each price", "bbbb": "Fix the build"}
	run := benchmarkText("BenchmarkTotal-2 100 1000 ns/op 16 B/op 1 allocs/op\nBenchmarkTotal-2 100 1500 ns/op 16 B/op 1 allocs/op\n" +
		"BenchmarkCopy-2 100 500 ns/op 8000 MB/s 3 pages/op\n--- FAIL: BenchmarkFetch\n    shop_test.go:9: no server\nFAIL\n")
	limits := &roofline.Limits{CPU: "Some CPU", Instructions: "AVX2", Cores: 2, FLOPs: roofline.Rate{OneCore: 4e10, AllCores: 8e10}, FLOPs32: roofline.Rate{OneCore: 8e10, AllCores: 16e10}, Levels: []roofline.Level{
		{Name: "L1", Bytes: 32 << 10, Bandwidth: roofline.Rate{OneCore: 2e11, AllCores: 4e11}},
		{Name: "memory", Bandwidth: roofline.Rate{OneCore: 16e9, AllCores: 32e9}},
	}}
	list := CheckpointList{Dir: "run", Problems: CheckpointProblems(2, errors.Join(&checkpointer.CorruptError{File: "ckpt-2.zckpt", Tensor: "w", Reason: "wrong checksum"}))}
	list.Checkpoints = []checkpointer.Info{{
		ID: 1, Step: 500, Time: time.Unix(1e9, 0).UTC(), File: "ckpt-1.zckpt", Checksum: "0123abcd", Compressed: true, RawBytes: 4096, StoredBytes: 2048, Flushed: true, Norm: 1.5,
		Metrics: map[string]float64{"loss": 0.25, "lost": math.NaN()}, Metadata: map[string]string{"run": "first"},
		Layers: []checkpointer.Layer{{Name: "w", DType: tensor.Float32, Shape: []int{32, 32}, Norm: 1.5}},
	}}
	tensors := list
	tensors.Tensors = true
	setting := loading.Setting{BatchSize: 64, Workers: 2}
	var flaws audit.Report
	if err := json.Unmarshal(must(os.ReadFile("testdata/audit-v1.json")), &flaws); err != nil {
		t.Fatal(err)
	}
	table := must(dataset.Open(t.Context(), "testdata/table.csv"))
	defer table.Close()
	h := historyWithAStep(t)

	for name, view := range map[string]func(io.Writer, Format) error{
		"audit": func(w io.Writer, f Format) error { return Audit(w, &flaws, f) },
		"bisect": func(w io.Writer, f Format) error {
			steps := []bisect.Step{{Commit: "aaaa", Status: "bad", Change: slower.Change}}
			return Bisection(w, &bisect.Result{Commit: "aaaa", Candidates: []string{"aaaa"}, Confirmed: true, Total: slower, Own: &slower, Steps: steps}, subjects, f)
		},
		"bisect-skipped": func(w io.Writer, f Format) error {
			return Bisection(w, &bisect.Result{Candidates: []string{"aaaa", "bbbb"}, Confirmed: true, Total: slower, Own: &slower}, subjects, f)
		},
		"calibrate": func(w io.Writer, f Format) error {
			return Calibration(w, new(record.Sum([]results.Row{same, noisy}, nil)), 0.03, f)
		},
		"ckpt-list":    func(w io.Writer, f Format) error { return Checkpoints(w, list, f) },
		"ckpt-tensors": func(w io.Writer, f Format) error { return Checkpoints(w, tensors, f) },
		"ckpt-verify":  func(w io.Writer, f Format) error { return Verification(w, []int64{1}, list.Problems, f) },
		"ckpt-diff": func(w io.Writer, f Format) error {
			return CheckpointDiff(w, 1, 3, checkpointer.Diff{Distance: 0.5, Layers: []checkpointer.LayerDiff{{Name: "w", Change: checkpointer.Changed, Distance: 0.5}}}, f)
		},
		"data-inspect": func(w io.Writer, f Format) error {
			data := NewData(table.Path)
			return errors.Join(data.AddFile(t.Context(), table, true), data.Write(w, f))
		},
		"data-bench": func(w io.Writer, f Format) error {
			return Loading(w, &loading.Report{
				Schema: 1, Path: "shards", Files: 2, Samples: 1000, Fields: []string{"x"}, Types: []string{"x float32 [8]"}, Open: 0.002, Best: setting, Limit: "decoding",
				Stages: loading.Stages{Reading: 1e-6, Decoding: 3e-5, Transforming: 2e-6}, Warnings: []string{},
				Runs: []*loading.Run{{Setting: setting, SamplesPerSecond: 6e4, BytesPerSecond: 192e4, FirstBatch: 0.001, Stalls: 0.5, LongestWait: 0.004, Peak: 9000, Theoretical: 8192, Rounds: []float64{6e4}}},
			}, f)
		},
		"history": func(w io.Writer, f Format) error {
			findings := h.Analyse(rule.Thresholds{Other: 0.03})
			for _, found := range findings {
				*found.Change = math.Round(*found.Change*1e3) / 1e3 // the last digits depend on the processor
			}
			return History(w, h, findings, f)
		},
		"profile": (&Profile{Schema: 1, Name: "BenchmarkTrain", Command: []string{"./train"}, Limit: 1 << 30, Runs: []*footprint.Result{
			{Seconds: 12, Peak: 1 << 30, PeakResident: 3 << 29, Processes: 2, Trend: new(8e7), Growing: true, Stopped: true, Curve: [][2]float64{}},
		}}).Write,
		"roofline": func(w io.Writer, f Format) error { return Roofline(w, limits.Place(record.OfRun(run)), f) },
		"run":      func(w io.Writer, f Format) error { return Run(w, run, f) },
		"run-versus": func(w io.Writer, f Format) error {
			row := record.VersusRow{Row: timedRow("BenchmarkLabel/impl=strconv-2", -0.5, results.Improved), Against: "impl=fmt", Ratio: new(0.5)}
			return Versus(w, &record.Versus{Schema: 1, Key: "impl", Warnings: []string{}, Rows: []record.VersusRow{row}}, f)
		},
	} {
		var got strings.Builder
		for _, format := range []Format{Text, Markdown, JSON} {
			fmt.Fprintf(&got, "-- %s --\n", format)
			if err := view(&got, format); err != nil {
				t.Fatal(name, err)
			}
		}
		checkGolden(t, "testdata/commands/"+name+".txt", got.String())
	}
}

func TestViewOfAChangeOfComplexity(t *testing.T) {
	text := render(t, func(w io.Writer, r *record.Record) error { return Comparison(w, r, Text, false) }, largeRecord(4))
	checkGolden(t, "testdata/commands/gate-complexity.txt", text)
}
