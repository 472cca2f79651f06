package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHistoryImportsOldTextAndKeepsMachinesApart(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	var files, commits []string
	for i := range 30 {
		cpu, ns := "Old", 1000+i%3
		if i >= 10 {
			cpu, ns = "New", ns/2
		}
		if i >= 20 {
			ns += 50
		}
		p.commit()
		commits = append(commits, p.git("rev-parse", "HEAD"))
		files = append(files, saved(t, fmt.Sprintf("bench-%.9s.txt", commits[i]), "cpu: "+cpu+"\n"+samplesOf("BenchmarkA-8", 3, ns)))
	}
	status := p.git("status", "--porcelain", "--branch")
	for _, place := range []string{"--branch=tensorbench-history", "--dir=" + t.TempDir()} {
		p.run("history", place).want(2, "no run is recorded")
		p.run(append([]string{"history", "import", place, saved(t, "main.txt", samplesOf("BenchmarkA", 1, 1))}, files...)...).want(2, "main.txt: its commit is unknown")
		for range 2 {
			p.run(append([]string{"history", "import", place}, files...)...).want(0)
		}
		p.run("history", place).want(0, "+10.0%  regressed  step  "+commits[19][:12]+".."+commits[20][:12], "1 change in 30 runs of 1 row", "Old x8", "New x8")
	}
	p.run("history", "--format=json").want(0, `"first": "`+commits[20], `"since": "`+commits[19])
	p.run("report", "--history", "--output=-", files[0]).want(0, `"kind":"step"`)
	p.run("history", "record", "--branch=main", files[0]).want(2, "is checked out")
	p.git("branch", "work")
	p.run("history", "record", "--branch=work", files[0]).want(2, "holds go.mod, so it is no history")
	if now := p.git("status", "--porcelain", "--branch"); now != status {
		t.Errorf("the status is now %q", now)
	}
}

func TestHistoryTakesACommitTimeAsTheBenchmarkFormatWritesIt(t *testing.T) {
	t.Parallel()
	p, dir := newProject(t, nil), t.TempDir()
	old := saved(t, "old.txt", "commit: 0a1b2c3\ncommit-time: 2020-03-04T09:30:00-0500\n"+samplesOf("BenchmarkA", 1, 1))
	p.run("history", "import", "--dir", dir, old).want(0)
	files, _ := filepath.Glob(filepath.Join(dir, "*.run"))
	wantIn(t, readFile(t, files[0]), `"time":"2020-03-04T14:30:00Z"`)
}

func TestHistoryRecordsTheGate(t *testing.T) {
	t.Parallel()
	p, _ := shardedProject(t)
	verdict := p.gate("--base=HEAD~1", "--bench=B$", "--budget=30s").want(1).stdout
	dir := t.TempDir()
	p.run("history", "record", "--dir", dir, saved(t, "verdict.json", verdict)).want(0, "recorded 3 rows")
	p.run("history", "--dir", dir).want(0, "BenchmarkB/sub  sec/op  +100.0%  regressed  step  "+p.git("rev-parse", "HEAD~1")[:12], "go1.")
	p.run("history", "record", "--dir", dir, saved(t, "dirty.json", strings.Replace(verdict, `"dirty": false`, `"dirty": true`, 1))).want(2, "uncommitted edits")

	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if err := os.Truncate(files[0], int64(len(readFile(t, files[0]))-3)); err != nil {
		t.Fatal(err)
	}
	p.run("history", "--dir", dir).want(2, files[0]+":5: the file is cut off")
}
