package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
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

// settledTiming fixes every figure of the timing pass. The time is long, so that a sample is one operation.
const settledTiming = `
func settled(b *testing.B) {
	report(b, 100e6)
	b.ReportMetric(0, "B/op")
	b.ReportMetric(0, "allocs/op")
}
`

func memoryProject(t *testing.T) *project {
	t.Helper()
	return newProject(t, map[string]string{
		"shop.go": fmt.Sprintf(memorySubject, false, 1),
		"shop_test.go": benchFile("", settledTiming+`
func BenchmarkSort(b *testing.B) {
	for i := 0; i < b.N; i++ {
		Sort()
	}
	settled(b)
}

func BenchmarkServe(b *testing.B) {
	s, id := &Server{map[int][]byte{}}, 0
	for b.Loop() {
		id++
		s.Serve(id)
	}
	settled(b)
}

func BenchmarkNotify(b *testing.B) {
	for b.Loop() {
		Notify()
	}
	settled(b)
}

func BenchmarkReadConfig(b *testing.B) {
	for i := 0; i < b.N; i++ {
		if err := ReadConfig(); err != nil {
			b.Fatal(err)
		}
	}
	settled(b)
}
`),
	})
}

// memoryRows returns the rows of the memory pass, by name and unit.
func (o outcome) memoryRows() map[string]results.Row {
	o.t.Helper()
	rows := map[string]results.Row{}
	for _, row := range o.comparison().Benchmarks {
		if row.Unit == "peak-B" || row.Unit == "peak-native-B" || strings.HasPrefix(row.Unit, "leaked-") {
			rows[row.Name+" "+row.Unit] = row
		}
	}
	return rows
}

// A memoryFault is a row that must regress to about head, with site in its note.
type memoryFault struct {
	head float64
	site string
}

// wantMemory checks the rows of some benchmarks: the faults, and that the others
// are unchanged. Leaked goroutines and files hold bytes too, which is left open.
func (o outcome) wantMemory(benchmarks int, faults map[string]memoryFault) outcome {
	o.t.Helper()
	rows, units := o.memoryRows(), 4
	switch runtime.GOOS {
	case "windows":
		units-- // it does not list open files
	case "linux":
		units += 2 // of native memory
	}
	if len(rows) != benchmarks*units {
		o.t.Errorf("%d memory rows, want %d:\n%s", len(rows), benchmarks*units, o.stdout)
	}
	for key, row := range rows {
		text, _ := json.Marshal(row)
		_, goroutines := faults[row.Name+" leaked-goroutines/op"]
		_, files := faults[row.Name+" leaked-fds/op"]
		switch want, faulty := faults[key]; {
		case faulty:
			if row.Verdict != results.Regressed || !strings.Contains(row.Note, want.site) || math.Abs(*row.Head-want.head) > want.head/10 {
				o.t.Errorf("want a regression to %v at %s, got %s", want.head, want.site, text)
			}
		case row.Unit == "leaked-B/op" && (goroutines || files):
		case row.Verdict != results.Unchanged:
			o.t.Errorf("want no change, got %s", text)
		}
	}
	return o
}

// wantSameFromCompare checks that the saved files give the gate's verdict on each memory row that it settled.
func (p *project) wantSameFromCompare(gate outcome, saved string) {
	p.t.Helper()
	rows := p.run("compare", "--format=json", filepath.Join(saved, "base.txt"), filepath.Join(saved, "head.txt")).want(gate.code).memoryRows()
	for key, row := range gate.memoryRows() {
		if row.Verdict != results.Inconclusive && rows[key].Verdict != row.Verdict {
			p.t.Errorf("%s is %s in the gate, but %q in compare", key, row.Verdict, rows[key].Verdict)
		}
	}
}

// ampleBudget is never spent. It keeps a busy machine from leaving rows unmeasured.
const ampleBudget = "--budget=3m"

func TestGateMemoryNamesEachFault(t *testing.T) {
	t.Parallel()
	p, saved := memoryProject(t), t.TempDir()
	p.write(map[string]string{"shop.go": fmt.Sprintf(memorySubject, true, 1)})
	o := p.gate("--memory", ampleBudget, "--save", saved).want(1).wantMemory(4, map[string]memoryFault{
		"BenchmarkSort-2 peak-B":                 {32 << 20, "shop.newBlock ("},
		"BenchmarkServe-2 leaked-B/op":           {8 << 10, "shop.newSession ("},
		"BenchmarkNotify-2 leaked-goroutines/op": {1, "shop.Notify ("},
		"BenchmarkReadConfig-2 leaked-fds/op":    {1, "shop.ReadConfig ("},
	})
	p.wantSameFromCompare(o, saved)
}

func TestGateMemoryPassesAHarmlessEdit(t *testing.T) {
	long(t)
	t.Parallel()
	p, saved := memoryProject(t), t.TempDir()
	p.write(map[string]string{"shop.go": fmt.Sprintf(memorySubject, false, 2)})
	p.wantSameFromCompare(p.gate("--memory", "--all", ampleBudget, "--save", saved).want(0).wantMemory(4, nil), saved)
}

func TestGateMemoryLeavesOutTheSetupOfAWorkload(t *testing.T) {
	long(t)
	t.Parallel()
	const module = "github.com/tensorbench/tensorbench"
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	p := newProject(t, map[string]string{
		"go.mod": strings.Replace(read("go.mod"), module, "example.com/shop", 1) +
			fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", module, filepath.ToSlash(root)),
		"go.sum":  read("go.sum"),
		"shop.go": fmt.Sprintf(memorySubject, false, 1),
		"shop_test.go": benchFile(module+"/benchmarks", settledTiming+`
type input struct {
	server  Server
	dataset []byte
	id      int
}

type serving struct{}

func (serving) Setup(testing.TB, int) *input {
	return &input{server: Server{map[int][]byte{}}, dataset: make([]byte, 64<<20)}
}

func (serving) Run(in *input) ([]byte, error) {
	in.id++
	in.server.Serve(in.id)
	if faulty {
		return newBlock(2 << 20), nil
	}
	return newBlock(1 << 20), nil
}

func (serving) BytesAccessed(int) int64 { return 0 }
func (serving) FLOPs(int) int64         { return 0 }

func BenchmarkServing(b *testing.B) {
	benchmarks.Run(b, serving{})
	settled(b)
}
`),
	})
	p.write(map[string]string{"shop.go": fmt.Sprintf(memorySubject, true, 1)})
	p.gate("--memory", ampleBudget).want(1).wantMemory(1, map[string]memoryFault{
		"BenchmarkServing-2 peak-B":      {2 << 20, "shop.serving.Run ("},
		"BenchmarkServing-2 leaked-B/op": {8 << 10, "shop.newSession ("},
	})
}
