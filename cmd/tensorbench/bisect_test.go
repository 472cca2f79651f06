package main

import (
	"strings"
	"testing"
)

func TestBisectSkipsABrokenCommitAndLeavesTheTreeAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"cost.go": costFile(1000), "shop_test.go": benchFile("", `
func BenchmarkSteady(b *testing.B) { report(b, 1000) }
func BenchmarkEncode(b *testing.B) { b.Run("size-8", func(b *testing.B) { report(b, cost) }) }
`)})
	p.git("tag", "good")
	var commits []string
	// The broken commit alone halves these, so it is tried first. Git breaks a tie by the hashes.
	for _, source := range []string{costFile(1000), "package shop\n\nbroken\n", costFile(1000), costFile(1100)} {
		p.write(map[string]string{"cost.go": source})
		p.commit()
		commits = append(commits, p.git("rev-parse", "HEAD"))
	}
	p.write(map[string]string{"cost.go": costFile(1)})
	before := p.snapshot()
	flags := []string{"bisect", "--budget=10s", "--profiles", t.TempDir()}
	p.run(append(flags, "--good=good", "--format=json")...).
		want(0, `"commit": "`+commits[3]+`",`+"\n"+`  "subject"`, `"confirmed": true`, commits[1][:12]+" is skipped: the build failed")
	p.wantUntouched(before)

	p.run(append(flags, "--good=good", "--bad", commits[0])...).want(2, "--bad is not worse than --good")
	p.run(append(flags, "--good=HEAD", "--bad=good")...).want(2, "swap them")
	p.run(append(flags, "--good=good", "--bad", commits[1])...).want(2, "both --good and --bad must work")
	p.run(flags...).want(2, "needs --good")
}

func TestBisectFindsALeak(t *testing.T) {
	long(t)
	t.Parallel()
	const source = "package shop\n\nvar kept [][]byte\n\nfunc Serve() { kept = append(kept[:0], make([]byte, 8192)) }\n"
	p := newProject(t, map[string]string{"shop.go": source, "shop_test.go": benchFile("", `
func BenchmarkServe(b *testing.B) {
	for b.Loop() {
		Serve()
	}
	report(b, 1000)
}`)})
	p.commit()
	p.write(map[string]string{"shop.go": strings.Replace(source, "[:0]", "", 1)})
	p.commit()
	p.run("bisect", "--good=HEAD~2", "--unit=leaked-B/op", "--budget=60s").want(0, "First bad commit: "+p.git("rev-parse", "HEAD"), "shop.Serve (")
}
