package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

// shardedProject has three benchmarks. Its second commit reaches all of them, and slows one.
func shardedProject(t *testing.T) (p *project, want verdicts) {
	t.Helper()
	p = newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("", `
func BenchmarkA(b *testing.B) { report(b, min(cost, 1000)) }
func BenchmarkB(b *testing.B) { b.Run("sub", func(b *testing.B) { report(b, cost) }) }
func BenchmarkC(b *testing.B) { report(b, min(cost, 1000)) }
`)})
	p.write(map[string]string{"cost.go": costFile(2000)})
	p.commit()
	return p, verdicts{"BenchmarkA-2": results.Unchanged, "BenchmarkB/sub-2": results.Regressed, "BenchmarkC-2": results.Unchanged}
}

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestShardsMergeIntoOneVerdict(t *testing.T) {
	t.Parallel()
	p, want := shardedProject(t)
	durations := saved(t, "durations.json", `{"schema": 1, "verdict": "passed", "benchmarks": [], "run": {"seconds":
		{"example.com/shop.BenchmarkA": 1, "example.com/shop.BenchmarkB": 1, "example.com/shop.BenchmarkC": 9}}}`)
	flags := []string{"--base=HEAD~1", "--budget=30s", "--durations", durations}

	// The long benchmark has the first shard to itself.
	o := p.gate(append(flags, "--shard=1/2")...).want(0).wantVerdicts("sec/op", verdicts{"BenchmarkC-2": results.Unchanged})
	first := saved(t, "first.json", o.stdout)
	p.env = []string{"CI_NODE_INDEX=2", "CI_NODE_TOTAL=2"}
	o = p.gate(flags...).want(1, "this is only shard 2 of 2, going by CI_NODE_INDEX")
	second := saved(t, "second.json", o.stderr+o.stdout)
	p.env = nil

	merged := p.run("merge", "--format=json", second, first).want(1).wantVerdicts("sec/op", want)
	if strings.Contains(merged.stdout, "shard") {
		t.Errorf("the merged verdict still speaks of shards:\n%s", merged.stdout)
	}
	p.run("merge", first).want(2, "missing: 2")
	p.run("merge", first, first, second).want(2, "shard 1 of 2 is repeated")

	// A shard without benchmarks is still a shard.
	p.gate("--base=HEAD~1", "--shard=5/5").want(0, `"benchmarks": []`)
	p.commit()
	later := saved(t, "later.json", p.gate("--base=HEAD~2", "--bench=BenchmarkA", "--shard=2/2").want(0).stdout)
	p.run("merge", first, later).want(2, "later.json is from another revision")
	p.gate("--shard=0/2").want(2, "shards count from 1")
}

func TestSlurmJobArray(t *testing.T) {
	if os.Getenv("TENSORBENCH_TEST_SLURM") == "" {
		t.Skip("needs the Slurm that scripts/slurm.sh starts")
	}
	t.Parallel()
	p, want := shardedProject(t)
	folder := t.TempDir()
	sbatch := exec.Command("sbatch", "--wait", "--array=0-1", inRepository(t, "ci/slurm.sbatch"), folder, "--base=HEAD~1", "--budget=30s")
	p.execute(p.withCommandOnPath(sbatch)).want(0)
	shards := []string{"merge", "--format=json"}
	for task := range 2 {
		shards = append(shards, filepath.Join(folder, fmt.Sprintf("shard-%d.json", task)))
	}
	p.run(shards...).want(1).wantVerdicts("sec/op", want)
}
