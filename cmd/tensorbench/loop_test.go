package main

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func costProject(t *testing.T) *project {
	return newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("", "func BenchmarkA(b *testing.B) { report(b, cost) }")})
}

func TestATrailerAcceptsOnce(t *testing.T) {
	t.Parallel()
	p := costProject(t)
	p.git("checkout", "--quiet", "-b", "topic")
	p.write(map[string]string{"cost.go": costFile(1200)})
	trailer := regexp.MustCompile(`Tensorbench-Accept: .*`).FindString(p.run("gate").want(1).stdout)
	p.git("commit", "--quiet", "--all", "--message=Check the input\n\n"+trailer)
	p.gate().want(1, "accepts nothing")
	p.git("commit", "--quiet", "--amend", "--message=Check the input\n\n"+strings.Replace(trailer, "<why it is worth it>", "it is safer", 1))
	p.git("checkout", "--quiet", "-b", "later")
	p.write(map[string]string{"cost.go": costFile(1440)})
	p.commit()
	// Neither revision is checked out.
	p.git("checkout", "--quiet", "main")
	p.run("gate", "--head=topic").want(0, "Verdict: passed (1 row accepted", "accepted up to 23% by commit")
	if o := p.gate("--base=topic", "--head=later").want(1, "--head"); strings.Contains(o.stdout, "accepted") {
		t.Errorf("the trailer outlived its commit:\n%s", o.stdout)
	}
}

func TestEachSideCanHaveItsOwnBuild(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		".tensorbench.yaml": "version: 1\npackages: [./a]\nignore: [BenchmarkBroken]\nbudget: 3m\n",
		"a/fast.go":         "//go:build !slow\n\n" + costFile(1000),
		"a/slow.go":         "//go:build slow\n\n" + costFile(2000),
		"a/a_test.go":       benchFile("os", `func BenchmarkA(b *testing.B) { report(b, cost*float64(1+len(os.Getenv("SIZE")))) }; func BenchmarkBroken(b *testing.B) { b.Fatal() }`),
		"b/b_test.go":       benchFile("", "func BenchmarkBroken2(b *testing.B) { b.Fatal() }"),
	})
	p.dir = filepath.Join(p.root, "b")
	o := p.gate("--base=HEAD", "--exact-base", "--base-build-flag=-tags=slow", "--base-env=SIZE=x").want(0, "of 3m0s").wantChange(-0.75, "BenchmarkA")
	if warnings := o.comparison().Warnings; len(warnings) > 0 {
		t.Errorf("got %q", warnings)
	}
	p.run("gate", "--head-env=SIZE").want(2, "write NAME=value")
}

func TestWatch(t *testing.T) {
	t.Parallel()
	p := costProject(t)
	cmd := p.command("watch", "--budget=1m")
	output, input, err := os.Pipe()
	if cmd.Stdout, cmd.Stderr = input, input; err != nil || cmd.Start() != nil {
		t.Fatal("it did not start")
	}
	input.Close()
	defer cmd.Process.Kill() //nolint:errcheck // it has ended, unless the test has failed
	lines := bufio.NewScanner(output)
	untilWaiting := func() (text string) {
		for lines.Scan() && !strings.Contains(lines.Text(), "waiting for an edit") {
			text += lines.Text() + "\n"
		}
		return text
	}
	untilWaiting()
	for _, edit := range []struct {
		source string
		want   []string
	}{
		{costFile(1200), []string{"edit 1 against the start: 1 row regressed", "+20.0%"}},
		{"package shop\n", []string{"edit 2 against edit 1: 1 row failed", "undefined: cost"}},
		{costFile(1200) + "// a comment\n", []string{"edit 3 against edit 1: no benchmark executes anything that changed", "edit 3 against the start: 1 row regressed"}},
	} {
		p.write(map[string]string{"cost.go": edit.source})
		wantIn(t, untilWaiting(), edit.want...)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil || cmd.Wait() != nil {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	p.wantUntouched(p.snapshot())
}

func TestRunVersus(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"shop_test.go": benchFile("fmt", `
func BenchmarkSort(b *testing.B) {
	for i, impl := range []string{"a", "b", "c"} {
		b.Run(fmt.Sprint("impl=", impl, "/size=8"), func(b *testing.B) { report(b, []float64{1000, 500, 3000}[i]) })
	}
}`)})
	p.run("run", "--versus=impl", "--budget=6s").want(0, "BenchmarkSort/impl=b/size=8-2", "impl=a", "0.500x", "3.00x")
	p.run("run", "--versus=size").want(2, "differ only in size=...: their other keys are impl")
}

func TestBackfillGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	p := costProject(t)
	p.commit()
	p.write(map[string]string{"cost.go": costFile(2000)})
	p.commit()
	p.run("history", "backfill", "HEAD~2..HEAD~1").want(0, "recorded: 1;")
	p.run("history", "backfill", "HEAD~2..").want(0, "recorded: 1; there before: 1")
	p.run("history").want(0, "+100.0%", p.git("rev-parse", "--short=12", "HEAD~1")+".."+p.git("rev-parse", "--short=12", "HEAD"))
	p.run("history", "backfill", "main").want(2, "is not a range")
}
