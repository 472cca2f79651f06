package worker

import (
	"flag"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// answer serves a request in this process, and returns the events that carry a result.
func answer(t *testing.T, req Request, f func(*testing.B)) (results []Event) {
	t.Helper()
	for _, name := range []string{"test.bench", "test.skip", "test.v", "test.count", "test.benchmem"} {
		before := flag.Lookup(name).Value.String()
		defer func() { _ = flag.Set(name, before) }()
	}
	req.Function, req.Pattern = "BenchmarkX", "."
	err := run(req, testing.InternalBenchmark{Name: req.Function, F: f}, func(e Event) {
		if strings.Contains(e.Text, "allocs/op") {
			results = append(results, e)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func TestARequestSelectsWhatRuns(t *testing.T) {
	third := map[string]Run{"BenchmarkX/c/deep": {Iterations: 7}}
	for name, c := range map[string]struct {
		req  Request
		want []string
	}{
		"all":      {Request{}, []string{"a 1", "b 1", "c/deep 1", "d 1"}},
		"one":      {Request{Runs: third}, []string{"c/deep 1", "c/deep 7"}},
		"siblings": {Request{Runs: third, Siblings: true, Skip: []string{"BenchmarkX/b"}}, []string{"a 1", "c/deep 1", "c/deep 7"}},
	} {
		var got []string
		note := func(b *testing.B) {
			got = append(got, strings.TrimPrefix(b.Name(), "BenchmarkX/")+" "+string(rune('0'+b.N)))
		}
		answer(t, c.req, func(b *testing.B) {
			b.Run("a", note)
			b.Run("b", note)
			b.Run("c", func(b *testing.B) { b.Run("deep", note) })
			b.Run("d", note)
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: ran %q, want %q", name, got, c.want)
		}
	}
}

func TestAResultCarriesTheTimersOwnTime(t *testing.T) {
	results := answer(t, Request{Runs: map[string]Run{"BenchmarkX": {Iterations: 10}}}, func(b *testing.B) {
		for range b.N {
			b.StopTimer()
			b.StartTimer()
			time.Sleep(time.Millisecond)
		}
		b.ReportMetric(1, "ns/op")
	})
	if len(results) != 1 || results[0].Timed < 10*time.Millisecond || results[0].Switches < 20 {
		t.Errorf("got %+v, want one result of at least 10 ms and 20 switches", results)
	}
}

func TestRunParallelGetsItsUsualBatches(t *testing.T) {
	var grain uint64
	answer(t, Request{Runs: map[string]Run{"BenchmarkX": {Iterations: 1e5, Length: 2 * time.Millisecond}}}, func(b *testing.B) {
		grains := make(chan uint64, runtime.GOMAXPROCS(0))
		b.RunParallel(func(pb *testing.PB) {
			for grains <- reflect.ValueOf(pb).Elem().FieldByName("grain").Uint(); pb.Next(); {
			}
		})
		grain = <-grains
	})
	if grain != 5000 { // package testing aims at 100 µs
		t.Errorf("a batch has %d iterations of 20 ns, want 5000", grain)
	}
}

func TestASetupThatGrowsWithNCutsTheSearchShort(t *testing.T) {
	most := 0
	results := answer(t, Request{Runs: map[string]Run{"BenchmarkX": {Length: 20 * time.Millisecond}}}, func(b *testing.B) {
		most = max(most, b.N)
		time.Sleep(time.Duration(min(b.N, 1000)) * time.Millisecond)
		b.ResetTimer()
	})
	if len(results) != 1 || !results[0].Cut || most >= 1000 {
		t.Errorf("b.N rose to %d, and the results are %+v", most, results)
	}
}

func TestAnUnknownFieldIsNotSet(t *testing.T) {
	b := new(testing.B)
	if set(b, 1, "gone") || set(b, "text", "previousN") || set(b, 1, "previousN", "inside") || !set(b, 1, "previousN") {
		t.Error("set must succeed for a field of that name and type, and for no other")
	}
}
