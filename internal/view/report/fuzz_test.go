package report

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/analysis/scaling"
	"github.com/tensorbench/tensorbench/internal/analysis/shard"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Whatever JSON is taken for a verdict can be merged, shown in each view, and read again.
func FuzzVerdict(f *testing.F) {
	frozen, err := os.ReadFile("../../verdict/record/testdata/v1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(frozen)
	f.Add([]byte(`log
{"schema":1,"verdict":"regressed","run":{},"benchmarks":[{"name":"B/1","unit":"sec/op","base":1,"head":1,"verdict":"unchanged"},
{"name":"B/4","unit":"sec/op","base":4,"head":16,"verdict":"added"},{"name":"B/9","unit":"sec/op","base":9,"head":81,"verdict":"regressed"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, err := record.Read("file", bytes.NewReader(data))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "file:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		r := records[0]
		if merged, err := shard.Merge([]shard.Part{{File: "file", Record: r}}); err == nil {
			r = merged
		}
		r.Scaling = scaling.Sweeps(r.Benchmarks)
		text := func(w io.Writer, r *record.Record) error { return Comparison(w, r, Text, false) }
		for _, view := range []func(io.Writer, *record.Record) error{text, CSV, JUnit, Comment, Annotations, CodeQuality} {
			render(t, view, r)
		}
		var written bytes.Buffer
		if err := Comparison(&written, r, JSON, false); err != nil {
			t.Fatal(err)
		}
		if again, err := record.Read("file", &written); err != nil || again[0].Verdict != r.Verdict {
			t.Errorf("it is not read again: %v", err)
		}
	})
}
