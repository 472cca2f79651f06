package main

import (
	"fmt"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

func TestGateFollowsThePolicy(t *testing.T) {
	t.Parallel()
	const common = `
var sink []byte

func BenchmarkLenient(b *testing.B) { report(b, cost) }
func BenchmarkWaived(b *testing.B)  { report(b, cost) }
func BenchmarkAllocates(b *testing.B) {
	for b.Loop() {
		sink = make([]byte, 64)
	}
	report(b, 1000)
}
`
	const rules = `version: 1
thresholds:
  - {name: BenchmarkLenient, threshold: 50%}
  - {name: BenchmarkTypo, threshold: 50%}
renames:
  - {from: BenchmarkOld, to: BenchmarkNew}
removals:
  - name: BenchmarkGone
waivers:
  - {name: BenchmarkWaived, reason: it now checks its input, expires: 2999-01-01}
  - {name: BenchmarkNew, reason: long ago, expires: 2001-01-01}
`
	renamed := func(name string) string {
		return "func " + name + `(b *testing.B) { b.Run("sub", func(b *testing.B) { report(b, 1e6/cost) }) }` + "\n"
	}
	p := newProject(t, map[string]string{
		"cost.go":      costFile(1000),
		"shop_test.go": benchFile("", common+renamed("BenchmarkOld")+"func BenchmarkGone(b *testing.B) {}\n"),
	})
	p.write(map[string]string{"cost.go": costFile(1250), "shop_test.go": benchFile("", common+renamed("BenchmarkNew")), ".tensorbench.yaml": rules})
	p.gate().
		want(0, "edits the policy", "edits shop_test.go as well as the code", "it now checks its input",
			".tensorbench.yaml:11: the waiver of BenchmarkNew expired", ".tensorbench.yaml:4: this rule matches no benchmark").
		wantVerdicts("sec/op", verdicts{
			"BenchmarkLenient-2":   results.Unchanged,
			"BenchmarkWaived-2":    results.Regressed,
			"BenchmarkAllocates-2": results.Unchanged,
			"BenchmarkNew/sub-2":   results.Improved,
			"BenchmarkGone-2":      results.Removed,
		})

	p.write(map[string]string{".tensorbench.yaml": "version: 1\nlimits:\n  - {name: BenchmarkAllocates, unit: allocs/op, max: 0}\n"})
	p.gate("--bench=Allocates").want(1, "over its limit of 0 allocs/op, at .tensorbench.yaml:3")

	p.write(map[string]string{".tensorbench.yaml": "version: 1\nlimit:\n"})
	p.gate().want(2, `.tensorbench.yaml:2: unknown key "limit"`)
}

func TestTheMemoryPassCoversNewAndRenamedBenchmarks(t *testing.T) {
	long(t)
	t.Parallel()
	const body = `(b *testing.B) {
	for b.Loop() {
		kept = append(kept[:%s], make([]byte, 8192))
	}
	report(b, 1000)
}
`
	steady, leaking := fmt.Sprintf(body, "0"), fmt.Sprintf(body, "")
	p := newProject(t, map[string]string{"shop_test.go": benchFile("", "var kept [][]byte\nfunc BenchmarkOld"+steady)})
	p.write(map[string]string{
		"shop_test.go": benchFile("", "var kept [][]byte\nfunc BenchmarkRenamed"+steady+"func BenchmarkNew"+leaking),
		".tensorbench.yaml": `version: 1
renames: [{from: BenchmarkOld, to: BenchmarkRenamed}]
limits: [{name: BenchmarkNew, leaks: none}]
`,
	})
	p.gate(ampleBudget, "--threshold=50%").want(1, "over its limit").
		wantVerdicts("leaked-B/op", verdicts{"BenchmarkRenamed-2": results.Unchanged, "BenchmarkNew-2": results.Regressed})
}
