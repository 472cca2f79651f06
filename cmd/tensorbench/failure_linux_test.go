package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/results"
)

// Each of these is a sound or a faulty change that go test -bench judges rightly, and that the gate's own way of running could get wrong.
func TestFailuresHaveTheirRightCause(t *testing.T) {
	for name, c := range map[string]struct {
		imports, code string
		flags         []string
		exit          int
		texts         []string
	}{
		"fails on both sides, but only in a longer run": {code: `
func BenchmarkOld(b *testing.B) { if sink = edited; b.N > 1 { b.Fatal("hijack") } }`,
			texts: []string{"BenchmarkOld of example.com/shop is not tested, as it fails with or without the change", "hijack"}},
		"fails on both sides under the gate alone": {imports: "flag", code: `
func BenchmarkPicky(b *testing.B) { if sink = edited; flag.Lookup("tensorbench.turns") != nil { b.Fatal("odd flag") } }`,
			exit: 2, texts: []string{"plain go test does not show this"}},
		"crashes in every third process of the head": {imports: "os", code: counter + `
func BenchmarkFlaky(b *testing.B) { if edited && b.N > 1 && process%3 == 0 { panic("unlucky") }; report(b, 1) }`,
			exit: 2, texts: []string{"panic: unlucky", "and in 0 of"}},
		"crashes in one process of the head": {imports: "os", code: counter + `
func BenchmarkFlaky(b *testing.B) { if edited && process == 6 { panic("unlucky") }; report(b, 1) }`,
			flags: []string{"--bench=Flaky"}, texts: []string{"panic: unlucky", "to blame the change"}},
		"leaks, as TestMain finds": {imports: "fmt os", code: `
var leaked bool
func TestMain(m *testing.M) { if m.Run(); leaked { fmt.Println("found a goroutine"); os.Exit(1) } }
func BenchmarkLeaky(b *testing.B) { leaked = edited; report(b, 1) }`,
			exit: 2, texts: []string{"TestMain fails after the benchmarks have run", "found a goroutine"}},
		"is slower after TestMain has called exec": {imports: "os syscall", code: `
func TestMain(m *testing.M) {
	if os.Getenv("AGAIN") == "" { panic(syscall.Exec("/proc/self/exe", os.Args, append(os.Environ(), "AGAIN=1"))) }
	m.Run()
}
func BenchmarkWork(b *testing.B) { if report(b, 1); edited { report(b, 3) } }`, exit: 1},
		"has a helper that reads its input": {imports: "io os os/exec strings", code: `
func TestMain(m *testing.M) {
	if os.Getenv("ECHO") != "" { io.Copy(os.Stdout, os.Stdin); return }
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stdin = append(os.Environ(), "ECHO=1"), strings.NewReader("hello")
	if out, _ := cmd.Output(); string(out) != "hello" { panic("the helper got no input") }
	m.Run()
}`},
		"has a path and an address in its names": {imports: "fmt path/filepath", code: `
func BenchmarkNamed(b *testing.B) {
	file, _ := filepath.Abs("order.txt")
	for _, name := range []string{filepath.Base(file), fmt.Sprintf("%p", report)} {
		b.Run(name, func(b *testing.B) { sink = edited; report(b, 1) })
	}
	b.Run(file, func(b *testing.B) { sink = edited; report(b, 1) })
}`, texts: []string{"BenchmarkNamed/shop.report-2", "/repo/order.txt-2"}},
		"has a temporary folder hardly longer than the user's": {imports: "os", code: `
func BenchmarkSocket(b *testing.B) { if sink = edited; len(os.TempDir()) > len(os.Getenv("OUTSIDE"))+5 { b.Fatal(os.TempDir()) }; report(b, 1) }`},
		"meets a full disk": {imports: "os", code: `
func BenchmarkWrite(b *testing.B) { if err := os.WriteFile("/dev/full", []byte{1}, 0); edited { b.Fatal(err) } }`,
			exit: 2, texts: []string{"the disk is full"}},
		"registers a name once, and leaks": {code: `
var names = map[string]bool{}
var kept [][]byte
func register(name string) { if names[name] { panic("twice") }; names[name] = true }
func work() { if data := make([]byte, 4096); edited { kept = append(kept, data) } }
func BenchmarkLoop(b *testing.B) { register("loop"); for b.Loop() { work() }; report(b, 1) }
func BenchmarkParent(b *testing.B) {
	register("parent")
	b.Run("child", func(b *testing.B) { for range b.N { work() }; report(b, 1) })
}`, flags: []string{"--memory", "--bench=Loop|Parent", "--budget=20s"}, exit: 1},
	} {
		t.Run(name, func(t *testing.T) {
			if len(c.flags) > 1 {
				long(t)
			}
			t.Parallel()
			const calm = "\nvar sink bool\n\nfunc BenchmarkCalm(b *testing.B) { sink = edited; report(b, 1) }\n"
			p := newProject(t, map[string]string{"switch.go": switchFile(false), "shop_test.go": benchFile(c.imports, c.code+calm)})
			p.write(map[string]string{"switch.go": switchFile(true)})
			p.moveTo("repo")
			p.env = []string{"OUTSIDE=" + p.temp, "COUNTER=" + filepath.Join(t.TempDir(), "processes")}
			o := p.gate(c.flags...).want(c.exit, c.texts...)
			if strings.Contains(name, "once, and leaks") {
				o.wantVerdicts("leaked-B/op", verdicts{"BenchmarkLoop-2": results.Regressed, "BenchmarkParent/child-2": results.Regressed})
			}
		})
	}
}

// counter numbers the processes of the head.
const counter = `
var process = func() int64 {
	if !edited {
		return 0
	}
	f, _ := os.OpenFile(os.Getenv("COUNTER"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	defer f.Close()
	f.WriteString(".")
	info, _ := f.Stat()
	return info.Size()
}()
`

// moveTo renames the repository's folder.
func (p *project) moveTo(name string) {
	p.t.Helper()
	root := filepath.Join(filepath.Dir(p.root), name)
	if err := os.Rename(p.root, root); err != nil {
		p.t.Fatal(err)
	}
	p.root, p.dir = root, root
}
