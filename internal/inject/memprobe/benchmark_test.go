package memprobe_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/sys/reexec"
)

// inStoppedWorld runs the test again in a process started as the gate starts
// one, and reports whether this is that process.
func inStoppedWorld(t *testing.T) bool {
	if os.Getenv("GODEBUG") == memprobe.StopTheWorld {
		return true
	}
	cmd := reexec.Command("-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "GODEBUG="+memprobe.StopTheWorld)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

//go:noinline
func scratch(n int) []byte {
	scratches++
	return make([]byte, n)
}

// scratches gives scratch an effect, so that linters let its result be dropped.
var scratches int

//go:noinline
func retained(n int) []byte { return make([]byte, n) }

//go:noinline
func idle(stop chan struct{}) { go func() { <-stop }() }

//go:noinline
func openSelf() *os.File {
	file, _ := os.Open(os.Args[0])
	return file
}

type node struct {
	next *node
	_    [56]byte
}

//go:noinline
func link(next *node) *node { return &node{next: next} }

func loop(setup func() (op func(i int), teardown func())) memprobe.Benchmark {
	return func(n int) error {
		op, teardown := setup()
		for i := range n {
			op(i)
		}
		teardown()
		return nil
	}
}

func checkLeak(t *testing.T, what string, got memprobe.Leak, want float64, site string) {
	t.Helper()
	if want == 0 && got.PerOp == 0 {
		return
	}
	if got.PerOp < want*0.8 || got.PerOp > want*1.3 {
		t.Errorf("%s: %.2f an operation, want %v; sites %v", what, got.PerOp, want, got.Sites)
	} else if len(got.Sites) == 0 || !slices.ContainsFunc(got.Sites[0].Stack, func(f memprobe.Frame) bool { return strings.HasSuffix(f.Function, site) }) {
		t.Errorf("%s: sites %v, want %s first", what, got.Sites, site)
	}
}

func TestBenchmarkLeaks(t *testing.T) {
	if !inStoppedWorld(t) {
		return
	}
	const unchecked = -1
	nothing := func() {}
	for _, c := range []struct {
		name, site               string
		bytes, goroutines, files float64
		setup                    func() (func(int), func())
	}{
		{"no allocation", "", 0, 0, 0, func() (func(int), func()) { return func(int) {}, nothing }},
		{"garbage", "", 0, 0, 0, func() (func(int), func()) {
			return func(int) {
				var held [][]byte
				for range 50 {
					held = append(held, scratch(2000))
					runtime.KeepAlive(held)
				}
			}, nothing
		}},
		{"large setup and a bounded cache", "", 0, 0, 0, func() (func(int), func()) {
			data, cache := retained(16<<20), make([][]byte, 100)
			return func(i int) { cache[i%len(cache)] = scratch(1024) }, func() { runtime.KeepAlive(data) }
		}},
		{"64 B into a local list beside 512 KiB", ".link", 64, 0, 0, func() (func(int), func()) {
			var list *node
			return func(int) { scratch(512 << 10); list = link(list) }, nothing
		}},
		{"64 B alone", ".link", 64, 0, 0, func() (func(int), func()) {
			var list *node
			return func(int) { list = link(list) }, nothing
		}},
		{"8 KiB into a local map", ".retained", 8192, 0, 0, func() (func(int), func()) {
			byID := map[int][]byte{}
			return func(i int) { scratch(64 << 10); byID[i] = retained(8192) }, nothing
		}},
		{"goroutines that the teardown ends", ".idle", unchecked, 1, 0, func() (func(int), func()) {
			stop := make(chan struct{})
			return func(int) { scratch(4096); idle(stop) }, func() { close(stop) }
		}},
		{"dropped files", ".openSelf", unchecked, 0, 1, func() (func(int), func()) {
			return func(int) { scratch(64 << 10); openSelf() }, nothing
		}},
		{"files that the teardown closes", ".openSelf", unchecked, 0, 1, func() (func(int), func()) {
			var files []*os.File
			return func(int) { scratch(64 << 10); files = append(files, openSelf()) }, func() {
				for _, file := range files {
					file.Close()
				}
			}
		}},
		{"a goroutine left by the setup", "", 0, 0, 0, func() (func(int), func()) {
			idle(nil)
			return func(int) { scratch(4096); openSelf().Close() }, nothing
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := loop(c.setup)
			n, err := b.ChooseOps()
			if err != nil {
				t.Fatal(err)
			}
			got, err := b.Leaks(n)
			for try := 0; got.Interrupted && try < 10; try++ { // the gate repeats such a search too
				got, err = b.Leaks(n)
			}
			if err != nil {
				t.Fatal(err)
			}
			if c.bytes != unchecked {
				checkLeak(t, "bytes", got.Bytes, c.bytes, c.site)
			}
			checkLeak(t, "goroutines", got.Goroutines, c.goroutines, c.site)
			if got.FilesCounted {
				checkLeak(t, "files", got.Files, c.files, c.site)
			}
		})
	}
}

func TestSmallObjectsOfSeveralSizesAreNotCollectedOneByOne(t *testing.T) {
	if !inStoppedWorld(t) {
		return
	}
	var list *node
	got, err := loop(func() (func(int), func()) {
		return func(int) { scratch(16); scratch(24); scratch(48); list = link(list) }, func() { list = nil }
	}).Leaks(4096)
	if err != nil || len(got.Curve) > 400 {
		t.Errorf("%d collections, %v", len(got.Curve), err)
	}
	if !got.Interrupted {
		checkLeak(t, "bytes", got.Bytes, 64, ".link")
	}
}

func TestBenchmarkPeakFindsASingleSpike(t *testing.T) {
	if !inStoppedWorld(t) {
		return
	}
	spike := memprobe.Benchmark(func(int) error {
		held := make([][]byte, 64)
		for i := range held {
			held[i] = retained(64 << 10)
		}
		runtime.KeepAlive(held)
		for range 256 {
			scratch(64 << 10)
		}
		return nil
	})
	got, err := spike.Peak()
	// The scheduler can keep the sampler from the spike. The resolution must then say so.
	for try := 0; err == nil && got.Peak-got.Initial < 3600<<10 && try < 10; try++ {
		if reach := got.Peak - got.Initial + got.Resolution; reach < 3600<<10 {
			t.Errorf("the peak and its resolution reach only %d bytes", reach)
		}
		got, err = spike.Peak()
	}
	if err != nil {
		t.Fatal(err)
	}
	checkLeak(t, "peak", memprobe.Leak{PerOp: float64(got.Peak - got.Initial), Sites: got.Sites}, 4<<20, ".retained")
	if over := got.AllocatedBytes - 20<<20; over < 0 || over > 256<<10 {
		t.Errorf("allocated %d bytes, want 20 MiB: the sampler's own garbage must not count", got.AllocatedBytes)
	}
}

func TestSourceHasEveryFileForGo123(t *testing.T) {
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		if name == "source.go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(memprobe.Source, name)
		if err != nil || !strings.HasPrefix(string(text), "//go:build go1.23") || strings.Contains(string(text), `"github.com/`) {
			t.Errorf("%s must be embedded, start with a go1.23 build line and import only the standard library (error: %v)", name, err)
		}
	}
}
