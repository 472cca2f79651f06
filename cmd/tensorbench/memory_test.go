package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

// memorySubject is a module that does not import us. Its constant switches every fault on.
const memorySubject = `package shop

import (
	"os"
	"runtime"
)

const faulty = %t

var Edition = %d

//go:noinline
func newBlock(n int) []byte { return make([]byte, n) }

// Sort allocates 32 MiB either way, and holds 1 MiB or all of it.
func Sort() {
	var held [512][]byte
	window := 16
	if faulty {
		window = len(held)
	}
	for i := range held {
		held[i%%window] = newBlock(64 << 10)
	}
	runtime.KeepAlive(&held)
}

type Server struct{ sessions map[int][]byte }

//go:noinline
func newSession() []byte { return make([]byte, 8<<10) }

func (s *Server) Serve(id int) {
	newBlock(512 << 10)
	s.sessions[id] = newSession()
	if !faulty {
		delete(s.sessions, id)
	}
}

func Notify() {
	newBlock(64 << 10)
	answer, started := make(chan int), make(chan int)
	go func() { close(started); answer <- Edition }()
	<-started
	if !faulty {
		<-answer
	}
}

func ReadConfig() error {
	newBlock(64 << 10)
	file, err := os.Open("go.mod")
	if err != nil || faulty {
		return err
	}
	return file.Close()
}
`

const memoryBenchmarks = `package shop

import "testing"

func BenchmarkSort(b *testing.B) {
	for i := 0; i < b.N; i++ {
		Sort()
	}
}

func BenchmarkServe(b *testing.B) {
	b.Run("loop", func(b *testing.B) {
		s, id := &Server{map[int][]byte{}}, 0
		for b.Loop() {
			id++
			s.Serve(id)
		}
	})
	b.Run("n", func(b *testing.B) {
		s := &Server{map[int][]byte{}}
		for i := 0; i < b.N; i++ {
			s.Serve(i)
		}
	})
}

func BenchmarkNotify(b *testing.B) {
	for b.Loop() {
		Notify()
	}
}

func BenchmarkReadConfig(b *testing.B) {
	for i := 0; i < b.N; i++ {
		if err := ReadConfig(); err != nil {
			b.Fatal(err)
		}
	}
}
`

// memoryGate commits the subject without faults. Its result gates an edit, and returns the memory rows.
func memoryGate(t *testing.T) func(faulty bool) (map[string]results.Row, int) {
	if testing.Short() {
		t.Skip("it builds two revisions")
	}
	dir, binary := t.TempDir(), filepath.Join(t.TempDir(), "tensorbench.exe")
	run := func(dir string, args ...string) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/shop\n\ngo 1.24\n")
	write("shop.go", fmt.Sprintf(memorySubject, false, 1))
	write("shop_test.go", memoryBenchmarks)
	run(".", "go", "build", "-o", binary, ".")
	run(dir, "git", "init", "-q", "-b", "main")
	run(dir, "git", "add", ".")
	run(dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-qm", "base")

	return func(faulty bool) (map[string]results.Row, int) {
		write("shop.go", fmt.Sprintf(memorySubject, faulty, 2))
		// The wide threshold settles the timing rows at once.
		cmd := exec.Command(binary, "gate", "--memory", "--base", "main", "--threshold", "900%", "--budget", "4m", "--format", "json")
		if threshold := os.Getenv("MEMORY_GATE_THRESHOLD"); threshold != "" {
			cmd.Args = append(cmd.Args, "--threshold", threshold, "--budget", "30s")
		}
		var stderr bytes.Buffer
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, _ := cmd.Output()
		var verdict struct{ Benchmarks []results.Row }
		if err := json.Unmarshal(out, &verdict); err != nil {
			t.Fatalf("%v\n%s%s", err, out, &stderr)
		}
		rows := map[string]results.Row{}
		for _, row := range verdict.Benchmarks {
			if row.Unit == "peak-B" || strings.HasPrefix(row.Unit, "leaked-") || row.Verdict == results.Failed {
				name, _, _ := strings.Cut(row.Name, "-")
				rows[name+" "+row.Unit] = row
			}
		}
		return rows, cmd.ProcessState.ExitCode()
	}
}

func TestGateMemoryNamesEachFault(t *testing.T) {
	rows, code := memoryGate(t)(true)
	if code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
	for key, want := range map[string]struct {
		head float64
		site string
	}{
		"BenchmarkSort peak-B":                 {32 << 20, "shop.newBlock"},
		"BenchmarkServe/loop leaked-B/op":      {8 << 10, "shop.newSession"},
		"BenchmarkServe/n leaked-B/op":         {8 << 10, "shop.newSession"},
		"BenchmarkNotify leaked-goroutines/op": {1, "shop.Notify"},
		"BenchmarkReadConfig leaked-fds/op":    {1, "shop.ReadConfig"},
	} {
		if runtime.GOOS == "windows" && strings.HasSuffix(key, "fds/op") {
			continue
		}
		row := rows[key]
		if row.Verdict != results.Regressed || !strings.Contains(row.Note, want.site) || *row.Head < 0.9*want.head || *row.Head > 1.1*want.head {
			text, _ := json.Marshal(row)
			t.Errorf("%s: %s, want a regression to %v at %s", key, text, want.head, want.site)
		}
	}
	for _, key := range []string{"BenchmarkSort leaked-B/op", "BenchmarkServe/n peak-B", "BenchmarkServe/loop leaked-goroutines/op"} {
		if row := rows[key]; row.Verdict != results.Unchanged {
			t.Errorf("%s: %s (%s), want unchanged", key, row.Verdict, row.Note)
		}
	}
}

// MEMORY_GATE_RUNS repeats the test, and MEMORY_GATE_THRESHOLD=3% runs it at the default threshold.
func TestGateMemoryPassesAHarmlessEdit(t *testing.T) {
	gate := memoryGate(t)
	runs, _ := strconv.Atoi(os.Getenv("MEMORY_GATE_RUNS"))
	for run := range max(runs, 1) {
		rows, code := gate(false)
		t.Logf("run %d: exit code %d, %d memory rows", run+1, code, len(rows))
		if code != 0 || len(rows) < 15 {
			t.Errorf("exit code %d with %d memory rows, want 0 with at least 15", code, len(rows))
		}
		for key, row := range rows {
			if row.Verdict != results.Unchanged {
				text, _ := json.Marshal(row)
				t.Errorf("%s: %s, want unchanged", key, text)
			}
		}
	}
}
