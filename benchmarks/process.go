package benchmarks

import (
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// declareUnits tells readers of the output which way is better. It prints once,
// before the first result: a later print would split a result line.
var declareUnits = sync.OnceFunc(func() {
	fmt.Print("Unit B/s better=higher\nUnit FLOP/s better=higher\n" +
		"Unit peak-B better=lower\nUnit leaked-B/op better=lower\n" +
		"Unit leaked-goroutines/op better=lower\nUnit leaked-fds/op better=lower\n")
})

// started holds the names of the benchmarks that have run under the -cpu flag.
var started sync.Map

// applyFirstCPU mends a fault of b.Loop under -cpu 1,2: testing takes the first
// sample of a benchmark before it sets GOMAXPROCS, yet labels it with the first value.
func applyFirstCPU(b *testing.B) {
	cpu := flag.Lookup("test.cpu")
	if cpu == nil {
		return
	}
	first, _, _ := strings.Cut(cpu.Value.String(), ",")
	procs, err := strconv.Atoi(strings.TrimSpace(first))
	if err != nil {
		return
	}
	if _, again := started.LoadOrStore(b.Name(), true); !again {
		runtime.GOMAXPROCS(procs)
	}
}
