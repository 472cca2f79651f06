package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/view/report"
	"github.com/tensorbench/tensorbench/results"
)

const nativeSubject = `package shop

// #include <stdlib.h>
// #include <string.h>
// static void *fill(size_t n) { void *p = malloc(n); memset(p, 1, n); __asm__ volatile("" : : "r"(p) : "memory"); return p; }
// static long sum(long n) { volatile long s = 0; while (n--) s += n; return s; }
import "C"

import "syscall"

const faulty = %t

var garbage []byte

func Malloc() {
	block := C.fill(4096)
	C.sum(20000)
	if garbage = make([]byte, 4<<20); !faulty {
		C.free(block)
	}
}

func Map() {
	block, _ := syscall.Mmap(-1, 0, 4096, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if block[0], garbage = 1, make([]byte, 4<<20); !faulty {
		syscall.Munmap(block)
	}
}

func Scratch() {
	size := C.size_t(4 << 20)
	if faulty {
		size *= 16
	}
	C.free(C.fill(size))
}
`

func TestGateNamesNativeFaults(t *testing.T) {
	long(t)
	t.Parallel()
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("needs gcc on the PATH")
	}
	faults := map[string]memoryFault{
		"Malloc leaked-native-B/op": {4096, "shop.Malloc (shop.go:16)"},
		"Scratch peak-native-B":     {64 << 20, "shop.Scratch (shop.go:35)"},
		"Map leaked-native-B/op":    {4096, "shop.Map (shop.go:24)"},
	}
	body := settledTiming
	for key := range faults {
		body += fmt.Sprintf("func Benchmark%s(b *testing.B) { for range b.N { %[1]s() }; settled(b) }\n", strings.Fields(key)[0])
	}
	p := newProject(t, map[string]string{"shop.go": fmt.Sprintf(nativeSubject, false), "shop_test.go": benchFile("", body)})
	p.write(map[string]string{"shop.go": fmt.Sprintf(nativeSubject, true)})
	o := p.gate("--memory", ampleBudget).want(1)
	for key, want := range faults {
		name, unit, _ := strings.Cut(key, " ")
		// Only a quiet machine is sure to show the call.
		row := o.row("Benchmark"+name+"-2", unit)
		if row.Verdict != results.Regressed || math.Abs(*row.Head/want.head-1) > 0.25 || !strings.Contains(row.Note, want.site) && !strings.Contains(row.Note, "no single site") {
			t.Errorf("%s: got %v for %v:\n%s", key, row.Verdict, *row.Head, row.Note)
		}
		if heap := o.row("Benchmark"+name+"-2", "peak-B"); heap.Verdict == results.Regressed {
			t.Errorf("%s: native memory counts as Go's heap", key)
		}
	}
}

func TestProfile(t *testing.T) {
	t.Parallel()
	p, folder := newProject(t, nil), t.TempDir()
	text, page := filepath.Join(folder, "a.txt"), filepath.Join(folder, "a.html")
	// Two children each hold 20 MB, and wait until the other does too.
	const holding = `hold() { x=$(head -c 20000000 /dev/zero | tr '\0' x); touch "$1"; until [ -e "$2" ]; do sleep 0.05; done; sleep 1; }
cd "$(mktemp -d)"; hold a b & hold b a; wait; echo done`
	o := p.run("profile", "--format=json", "--save", text, "--html", page, "--", "sh", "-c", holding).want(0, "done\n")
	var got report.Profile
	if err := json.Unmarshal([]byte(o.stdout), &got); err != nil || got.Runs[0].Peak < 40e6 || got.Runs[0].Peak > 200e6 || got.Runs[0].Processes < 2 {
		t.Errorf("%v\n%.600s", err, o.stdout)
	}
	wantIn(t, readFile(t, page), "peak-process-B", "peak memory: ")
	p.run("compare", text, text).want(0, "BenchmarkSh", "peak-process-B")

	p.run("profile", "--limit=30MB", "sh", "-c", "x=x; while :; do x=$x$x; sleep 0.02; done").want(1, "it passed the limit of 28.61MiB, and was stopped")
	p.run("profile", "--", "sh", "-c", "exit 3").want(2, "the program failed: exit status 3")
	p.run("profile", "--", "no-such-program").want(2, "no-such-program")
	p.run("profile", "--limit=much", "--", "true").want(2, "write a size")
}
