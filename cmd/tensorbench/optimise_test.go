package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/view/report"
)

func hashing(blocks int) map[string]string {
	return map[string]string{"cost.go": costFile(blocks * 1000), "shop.go": fmt.Sprintf(`package shop

import "crypto/sha256"

var data, sum = make([]byte, 1<<20), [32]byte{}

func Encode() {
	sum = sha256.Sum256(data[:%d<<10])
}
`, blocks)}
}

func TestAnImprovementIsWantedExplainedAndWeighed(t *testing.T) {
	t.Parallel()
	files := hashing(100)
	files["shop_test.go"] = benchFile("", "func BenchmarkEncode(b *testing.B) { for b.Loop() { Encode() }; report(b, cost) }")
	p := newProject(t, files)
	profile := exec.Command("go", "test", "-bench=.", "-benchtime=300ms", "-cpuprofile=default.pgo", "-o", os.DevNull)
	if profile.Dir = p.root; profile.Run() != nil {
		t.Fatal("there is no profile")
	}
	p.commit()
	p.run("gate", "--want-improvement=5%").want(1, "no row has surely improved by 5.0%")
	p.write(hashing(40))
	p.run("gate", "--want-improvement=50%", "--precision=1%", ampleBudget).want(0,
		"No slowdown in 1 benchmark: improved", "improved: shop.go:8: shop.Encode costs less after", "faster, which is about", "of this profile: default.pgo")
	p.gate("--want-improvement=70%", "--budget=2s").want(1)
	p.gate("--profile=shop.go").want(2, `{"schema":1,"error":"shop.go is not a profile of pprof`)
}

func TestARegressionWithoutAProfileNamesItsEdits(t *testing.T) {
	t.Parallel()
	source := func(n int) map[string]string {
		return map[string]string{"shop.go": fmt.Sprintf("package shop\n\n//go:noinline\nfunc Reads() float64 { return %d }\n\nfunc Other() int { return %[1]d }\n", n)}
	}
	files := source(10)
	files["shop_test.go"] = benchFile("", `
func reads(b *testing.B)      { n := 0.0; for range b.N { n = Reads() }; report(b, 1); b.ReportMetric(n, "reads/op") }
func BenchmarkA(b *testing.B) { reads(b) }
func BenchmarkB(b *testing.B) { reads(b) }`)
	p := newProject(t, files)
	p.write(source(20))
	p.run("gate", "--budget=5s").want(1, "regressed: 2 rows, which execute the edited shop.Reads\n", "Tensorbench-Accept: BenchmarkA +120%, BenchmarkB +120% <why")
}

func TestAnErrorIsJSONToo(t *testing.T) {
	for _, args := range [][]string{{"gate", "--nonsense", "--format", "json"}, {"compare", "--format=json", "missing.txt", "-"}} {
		var stdout, stderr strings.Builder
		root := newRootCommand()
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		code := execute(t.Context(), root, args)
		var got report.Edit
		if err := json.Unmarshal([]byte(stdout.String()), &got); err != nil || code != 2 || got.Schema != 1 || got.Error == "" || !strings.Contains(stderr.String(), got.Error) {
			t.Errorf("%v exits with %d, and prints %s%s", args, code, &stdout, &stderr)
		}
		p := &project{t: t, dir: t.TempDir()}
		p.run("merge", saved(t, "error.json", stdout.String())).want(2, "it ended in an error: "+got.Error)
	}
}

func TestWatchPrintsALineOfJSONForEachEdit(t *testing.T) {
	t.Parallel()
	p := costProject(t)
	cmd := p.command("watch", "--budget=1m", "--format=json")
	stdout, _ := cmd.StdoutPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer cmd.Wait()                       //nolint:errcheck // TestWatch checks how it ends
	defer cmd.Process.Signal(os.Interrupt) //nolint:errcheck // the same
	lines, progress := bufio.NewScanner(stdout), bufio.NewScanner(stderr)
	var got []string
	for _, cost := range []int{1200, 1000} {
		for progress.Scan() && !strings.Contains(progress.Text(), "waiting for an edit") {
		}
		p.write(map[string]string{"cost.go": costFile(cost)})
		var edit report.Edit
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), &edit) != nil || edit.Record == nil {
			t.Fatalf("got %q", lines.Text())
		}
		for e := &edit; e != nil; e = e.SinceStart {
			got = append(got, fmt.Sprint(e.Edit, " against ", e.Against, " ", e.Benchmarks[0].Verdict))
		}
	}
	if got, want := strings.Join(got, "; "), "1 against 0 regressed; 2 against 1 improved; 2 against 0 unchanged"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
