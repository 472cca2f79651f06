package main

import (
	"fmt"
	"strings"
	"testing"
)

func samplesOf(name string, count, ns int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%s\t100\t%d ns/op\n", name, ns+i)
	}
	return text.String()
}

// compareTexts gives the new text on standard input.
func compareTexts(t *testing.T, before, after string, flags ...string) outcome {
	t.Helper()
	path := saved(t, "old.txt", before)
	var stdout, stderr strings.Builder
	root := newRootCommand()
	root.SetIn(strings.NewReader(after))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := execute(t.Context(), root, append([]string{"compare", path, "-"}, flags...))
	return outcome{t, code, stdout.String(), stderr.String()}
}

func TestCompareExitCodes(t *testing.T) {
	a, slowA := samplesOf("BenchmarkA", 10, 1000), samplesOf("BenchmarkA", 10, 1300)
	b, oneB := samplesOf("BenchmarkB", 10, 1000), samplesOf("BenchmarkB", 1, 1000)
	compareTexts(t, a, a).want(0, "Verdict: passed")
	compareTexts(t, slowA, a).want(0, "1 row improved")
	compareTexts(t, a, a+b).want(0, "1 row added")
	compareTexts(t, a, slowA).want(1, "regressed: BenchmarkA sec/op", "(+29.9%)")
	compareTexts(t, a, slowA, "--threshold=35%").want(0)
	compareTexts(t, b, oneB).want(0, "Verdict: inconclusive", "-count 4")
	compareTexts(t, b, oneB, "--strict").want(3)
	compareTexts(t, a+b, slowA+oneB, "--strict").want(1)
	compareTexts(t, a+b, slowA).want(2, "Verdict: failed", "--allow-removed")
	compareTexts(t, a+b, slowA, "--allow-removed").want(1)
	compareTexts(t, a, "PASS\n").want(2, "standard input: no benchmark results")
}

func TestCompareKeepsNamesAsText(t *testing.T) {
	const name = "BenchmarkA/<img>|*x*\u202e"
	o := compareTexts(t, samplesOf(name, 10, 1000), samplesOf(name, 10, 1300), "--format=markdown").
		want(1, "### Verdict: regressed", `| BenchmarkA/&lt;img&gt;\|\*x\*\\u202e | sec/op |`)
	if strings.ContainsAny(o.stdout, "<\u202e") {
		t.Errorf("markup got through:\n%s", o.stdout)
	}
}
