package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/gate/audit"
)

const auditedSource = `package shop

import "crypto/sha256"

func square(x int) int { return x * x }

func Hash(rounds int) (sum [32]byte) {
	for range rounds {
		sum = sha256.Sum256(sum[:])
	}
	return sum
}

func Unused() int { return len(Hash(1)) }
`

// Each flaw is in a comment, on the line that the audit has to name.
const auditedBenchmarks = `package shop

import (
	"math/rand"
	"testing"
	"time"
)

var sink int

func BenchmarkSound(b *testing.B) {
	time.Sleep(50 * time.Millisecond)
	b.ResetTimer()
	for i := range b.N {
		sink = square(i)
	}
}

func BenchmarkEmpty(b *testing.B) {
	for range b.N {
	}
}

func BenchmarkParent(b *testing.B) {
	b.Run("discards", func(b *testing.B) {
		for i := 0; i < b.N; i++ { // compiled-away
			square(i)
		}
	})
	b.Run("once", func(b *testing.B) { // ignores-n
		Hash(100)
	})
}

func BenchmarkGrows(b *testing.B) {
	for i := range b.N { // grows-with-n
		Hash(i)
	}
}

func BenchmarkSetup(b *testing.B) { // setup-in-timer
	time.Sleep(100 * time.Millisecond)
	for range b.N {
		Hash(10)
	}
}

func BenchmarkFails(b *testing.B) { // fails
	if b.N > 50 {
		b.Fatal("too many")
	}
}

func BenchmarkErratic(b *testing.B) { // too-noisy
	b.ReportMetric(float64(int(1)<<rand.Intn(40)), "ns/op")
}
`

func (o outcome) audit() (r audit.Report) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &r); err != nil {
		o.t.Fatalf("%v\n%s%s", err, o.stdout, o.stderr)
	}
	return r
}

func TestAuditFindsEachFlaw(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"shop.go": auditedSource, "shop_test.go": auditedBenchmarks})
	before := p.snapshot()
	r := p.run("audit", "--format=json").want(1).audit()
	p.wantUntouched(before)
	want, got := map[string]string{}, map[string]string{}
	for i, line := range strings.Split(auditedBenchmarks, "\n") {
		if _, kind, ok := strings.Cut(line, "// "); ok {
			want[fmt.Sprint("shop_test.go:", i+1)] = kind
		}
	}
	for _, f := range r.Flaws {
		// On a machine that is busy enough, real times are noisy.
		if f.Kind != audit.TooNoisy || f.Name == "BenchmarkErratic" {
			got[f.String()] = f.Kind
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("flaws (-want +got):\n%s\n%+v", diff, r)
	}
	if diff := cmp.Diff([]audit.Coverage{{Package: "example.com/shop", Functions: 3, Executed: 2}}, r.Coverage); diff != "" {
		t.Errorf("coverage (-want +got):\n%s", diff)
	}
}

// The benchmarks report a time that follows from the plant's rounds, so the machine's speed does not matter.
func TestAuditPlantsAndFindsRepeats(t *testing.T) {
	long(t)
	t.Parallel()
	p := newProject(t, map[string]string{"shop.go": auditedSource, "shop_test.go": benchFile("os strconv strings", `
var cost = func() float64 {
	source, _ := os.ReadFile("tensorbench_plant.go")
	_, written, _ := strings.Cut(string(source), "= ")
	rounds, _ := strconv.Atoi(strings.TrimSpace(written + os.Getenv("TENSORBENCH_PLANT")))
	if shop, _ := os.ReadFile("shop.go"); written != "" && !strings.Contains(string(shop), "byte) {for") {
		rounds = 0 // the plant is not in Hash
	}
	return float64(1000 + rounds)
}()

func BenchmarkHash(b *testing.B)  { Hash(1); report(b, cost) }
func BenchmarkAgain(b *testing.B) { Hash(1); report(b, cost) }
func BenchmarkNone(b *testing.B)  { Hash(0); report(b, cost) }
`)})
	before := p.snapshot()
	p.run("audit", "--plant=2", ampleBudget).want(0,
		"repeat: example.com/shop BenchmarkAgain executes the same lines of your code as BenchmarkHash, at the same cost\n\n",
		"named: shop.Hash (shop.go:7), slowed to cost Benchmark", "regressed in sec/op at +",
		"missed: shop.", "no benchmark executes it",
		"Audit: 0 of 3 benchmarks have a flaw; 1 of 3 functions is executed; the gate named 1 of 2 plants")
	p.wantUntouched(before)
}
