//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/results"
)

func TestEachSideHasItsOwnWorld(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		".gitignore": "assets/\n",
		"cost.go":    costFile(1000),
		"db/db_test.go": benchFile("example.com/shop", `
var _ = shop.Cost

func TestMain(*testing.M)       { println("no database") }
func BenchmarkDB(b *testing.B) { report(b, shop.Cost()) }
`),
		"shop.go": "package shop\n\nimport \"embed\"\n\n//go:embed assets\nvar assets embed.FS\n\nfunc Cost() float64 { return cost }\n",
		"shop_test.go": benchFile("os os/exec path/filepath strings syscall time", fmt.Sprintf(`
// A fixed port is refused in the same way.
func BenchmarkLock(b *testing.B) {
	file, _ := os.Create(%q)
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		b.Fatal("database is locked")
	}
	b.Run("query", func(b *testing.B) { report(b, min(cost, 1)) })
}

func BenchmarkFixture(b *testing.B) {
	path := filepath.Join(os.TempDir(), "fixture")
	if _, err := os.Stat(path); err != nil {
		os.WriteFile(path, make([]byte, int(cost)), 0o600)
	}
	data, _ := os.ReadFile(path)
	report(b, float64(len(data)))
}

var root, _ = exec.Command("git", "rev-parse", "--show-toplevel").Output()

func BenchmarkRoot(b *testing.B) {
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "cost.go"))
	if err != nil {
		b.Fatal(err)
	}
	report(b, float64(time.Second)*float64(1+strings.Count(string(source), "2000")))
}

func BenchmarkEmbedded(b *testing.B) { entries, _ := assets.ReadDir("assets"); report(b, cost*float64(len(entries))) }
`, filepath.Join(t.TempDir(), "lock"))),
	}
	for i := range 2100 {
		files[fmt.Sprint("assets/", i)] = "x"
	}
	p := newProject(t, files)
	p.write(map[string]string{"cost.go": costFile(2000)})
	p.gate(ampleBudget).want(1, "the two sides of BenchmarkLock cannot run at once", "example.com/shop/db is not tested", "no database").
		wantVerdicts("sec/op", verdicts{
			"BenchmarkLock/query-2": results.Unchanged,
			"BenchmarkFixture-2":    results.Regressed,
			"BenchmarkRoot-2":       results.Regressed,
			"BenchmarkEmbedded-2":   results.Regressed,
		})
}

func TestEachSideCompilesItsOwnC(t *testing.T) {
	long(t)
	if out, _ := exec.Command("go", "env", "CGO_ENABLED").Output(); string(out) != "1\n" {
		t.Skip("needs cgo")
	}
	t.Parallel()
	p := newProject(t, map[string]string{
		".gitignore":        "*.a\n",
		"native/cost.h":     "static int cost(void) { return 1000; }\n",
		"native/libmix.a":   "!<arch>\n",
		"wrap/wrap.go":      "package shop\n\n// #cgo LDFLAGS: ${SRCDIR}/../native/libmix.a\n// #include \"../native/cost.h\"\nimport \"C\"\n\nvar cost = float64(C.cost())\n",
		"wrap/shop_test.go": benchFile("", "func BenchmarkC(b *testing.B) { report(b, cost) }\n"),
	})
	p.write(map[string]string{"native/cost.h": "static int cost(void) { return 2000; }\n"})
	p.gate(ampleBudget).want(1, "native/libmix.a").wantVerdicts("sec/op", verdicts{"BenchmarkC-2": results.Regressed})
}

func TestTheMemoryPassKeepsANameThatHoldsGOMAXPROCS(t *testing.T) {
	long(t)
	t.Parallel()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("fmt runtime", settledTiming+`
var held, done = []byte{}, [][]byte{}

func BenchmarkPool(b *testing.B) {
	b.Run(fmt.Sprint("workers=", runtime.GOMAXPROCS(0)), func(b *testing.B) {
		held = make([]byte, int(cost)<<13)
		for range b.N {
			if job := make([]byte, 1<<12+int(cost)); cost > 1000 {
				done = append(done, job)
			}
		}
		settled(b)
	})
}
`)})
	p.write(map[string]string{"cost.go": costFile(2000)})
	o := p.gate("--memory", ampleBudget).want(1)
	for _, unit := range []string{"peak-B", "leaked-B/op"} {
		o.wantVerdicts(unit, verdicts{"BenchmarkPool/workers=2-2": results.Regressed})
	}
}

func TestNothingOutlivesTheGate(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ends a process with its parent")
	}
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		// The worker holds the pipe open for as long as it lives.
		pipe := filepath.Join(t.TempDir(), "alive")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		p := newProject(t, map[string]string{"cost.go": costFile(1), "shop_test.go": benchFile("fmt os time", fmt.Sprintf(`
func BenchmarkWait(b *testing.B) {
	b.TempDir()
	pipe, _ := os.OpenFile(%q, os.O_WRONLY, 0)
	defer pipe.Close()
	fmt.Fprintln(pipe, cost)
	time.Sleep(time.Hour)
}`, pipe))})
		p.write(map[string]string{"cost.go": costFile(2)})
		before, cmd := p.snapshot(), p.command("gate")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		keeper, err := os.OpenFile(pipe, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		reader, err := os.Open(pipe)
		if err != nil || reader.SetDeadline(time.Now().Add(5*time.Minute)) != nil || cmd.Start() != nil {
			t.Fatal("the gate did not start: ", err)
		}
		_, started := bufio.NewReader(reader).ReadString('\n')
		_, _, _ = keeper.Close(), cmd.Process.Signal(signal), cmd.Wait()
		if _, ended := io.ReadAll(reader); started != nil || ended != nil {
			t.Errorf("after %v: waiting for the worker to start: %v; to end: %v", signal, started, ended)
		}
		_ = reader.Close()

		if signal == syscall.SIGINT {
			outcome{t, cmd.ProcessState.ExitCode(), "", stderr.String()}.want(2, "interrupted")
		} else {
			p.run("gate", "--bench=Nothing").want(2) // the next run removes the scratch folder
		}
		p.wantUntouched(before)
	}
}
