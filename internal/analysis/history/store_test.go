package history

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tensorbench/tensorbench/internal/analysis/trend"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

func everything(record.Key) bool { return true }

func key(name, unit string) record.Key {
	return record.Key{Package: "example.com/shop", Name: name, Unit: unit}
}

// runAt is the run of the nth commit.
func runAt(n int, rows ...Row) *Run {
	return &Run{Header{Commit: fmt.Sprint("c", n), Time: time.Unix(1e9, 0).UTC(), Depth: n + 1, Toolchain: "go1.26"}, rows}
}

func TestTheFrozenSampleOpens(t *testing.T) {
	want := &Run{Header{
		Commit: "3f2a9c1", Subject: "Check the input", Time: time.Date(2026, 1, 31, 10, 0, 0, 0, time.UTC), Depth: 42, MachineName: "ci",
		Machine: record.Machine{OS: "linux", Arch: "amd64", CPU: "AMD EPYC", Procs: 2}, Toolchain: "go1.26.8",
		Base: "8d04e7b", BaseToolchain: "go1.26.8", Better: map[string]string{"hits": "higher"},
	}, []Row{
		{key("BenchmarkEncode", "sec/op"), 1.56e-6, true, trend.Increment{Size: 0.26236, Error: 0.008, Confirmed: true}},
		{key("BenchmarkEncode", "B/op"), 0, false, trend.Increment{}},
		{key("BenchmarkSlow", "sec/op"), 2, true, trend.Increment{Size: -0.01, Error: math.Inf(1)}},
		{record.Key{Package: "example.com/other", Name: "BenchmarkSame/n=1", Unit: "sec/op"}, math.NaN(), true, trend.Increment{}},
	}}
	data, err := os.ReadFile("testdata/v1.run")
	if err != nil {
		t.Fatal(err)
	}
	_, written, err := want.Encode()
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(data), "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n") + "\r\n", string(written)} {
		got, err := Decode("file", []byte(text))
		if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	for length := range len(data) {
		if _, err := Decode("file", data[:length]); err == nil || !strings.HasPrefix(err.Error(), "file:") {
			t.Errorf("the first %d bytes: %v", length, err)
		}
	}
	if _, err := Decode("file", []byte(`{"tensorbench-history":2}`)); err == nil || !strings.Contains(err.Error(), "newer tensorbench") {
		t.Errorf("a later format: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	data, _ := os.ReadFile("testdata/v1.run")
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := Decode("file", data)
		if err != nil {
			return
		}
		if _, written, err := run.Encode(); err == nil {
			if again, err := Decode("file", written); err != nil || len(again.Rows) != len(run.Rows) {
				t.Errorf("it does not open again: %v", err)
			}
		}
	})
}

// newPlace makes a folder, a repository and its remote.
func newPlace(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, args := range []string{"init --bare remote", "init local", "-C local remote add origin ../remote"} {
		cmd := exec.Command("git", strings.Fields(args)...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return dir
}

func storesIn(dir string) map[string]Store {
	repo := &checkout.Repo{Root: filepath.Join(dir, "local")}
	return map[string]Store{"folder": Folder(filepath.Join(dir, "folder")), "branch": OnBranch(repo, "a", ""), "remote": OnBranch(repo, "b", "origin")}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers = 8
	for kind, store := range storesIn(newPlace(t)) {
		var wg sync.WaitGroup
		for n := range writers {
			wg.Go(func() {
				if err := Add(t.Context(), store, []*Run{runAt(n, Row{Key: key("BenchmarkA", "sec/op"), Value: float64(n)})}); err != nil {
					t.Errorf("%s: %v", kind, err)
				}
			})
		}
		wg.Wait()
		h, err := Load(t.Context(), store, everything)
		if err != nil || len(h.Runs) != writers {
			t.Fatalf("%s: %+v, %v", kind, h, err)
		}
		for n, p := range h.Series[0].Points {
			if p.Value != float64(n) || h.Runs[p.Run].Commit != fmt.Sprint("c", n) {
				t.Errorf("%s: point %d is %+v", kind, n, p)
			}
		}
	}
}

const writerVariable = "TENSORBENCH_TEST_WRITER"

// writeForever prints each commit once it is stored.
func writeForever(t *testing.T, place, kind string) {
	rows := make([]Row, 2000)
	for i := range rows {
		rows[i].Key = key(fmt.Sprint("Benchmark", i), "sec/op")
	}
	for n := os.Getpid() * 1000; ; n++ {
		if err := Add(t.Context(), storesIn(place)[kind], []*Run{runAt(n, rows...)}); err != nil {
			t.Fatal(err)
		}
		fmt.Printf("c%d\n", n)
	}
}

func TestAKilledWriterLosesNothing(t *testing.T) {
	if kind, place, ok := strings.Cut(os.Getenv(writerVariable), " "); ok {
		writeForever(t, place, kind)
	}
	place := newPlace(t)
	for kind, store := range storesIn(place) {
		acknowledged := map[string]bool{}
		for kill := range 12 {
			cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(cmd.Environ(), writerVariable+"="+kind+" "+place)
			out, err := cmd.StdoutPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal(err)
			}
			for lines := bufio.NewScanner(out); lines.Scan(); {
				acknowledged[lines.Text()] = true
				time.Sleep(time.Duration(kill*kill) * 200 * time.Microsecond)
				_ = cmd.Process.Kill()
			}
			_ = cmd.Wait()
		}
		h, err := Load(t.Context(), store, everything)
		if err != nil || len(acknowledged) < 12 {
			t.Fatalf("%s: %v, after %v", kind, err, acknowledged)
		}
		for _, run := range h.Runs {
			delete(acknowledged, run.Commit)
		}
		if len(acknowledged) > 0 {
			t.Errorf("%s lost %v", kind, acknowledged)
		}
	}
}
