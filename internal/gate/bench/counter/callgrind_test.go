package counter

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// dumps returns a counter that reads these files. Each function has 0x100 bytes.
func dumps(t *testing.T, texts ...string) Counter {
	p := &program{path: "/a/shop.test", switches: map[string][]uint64{}}
	for i, name := range []string{"shop" + mark, plan.ResetTimer, plan.StartTimer, plan.StopTimer, "runtime.ReadMemStats", "shop.Work"} {
		p.functions = append(p.functions, elf.Symbol{Name: name, Value: uint64(i+1) << 8, Size: 0x100})
		p.switches[switchOf(name)] = []uint64{uint64(i+1) << 8}
	}
	c := &callgrind{program: p, folder: t.TempDir()}
	for i, text := range texts {
		if err := os.WriteFile(filepath.Join(c.folder, fmt.Sprint("dump.", i+1)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

const (
	before  = "desc: Trigger: --dump-before=runtime.readmemstats_m\nob=/a/shop.test\n"
	after   = "desc: Trigger: --dump-after=runtime.readmemstats_m\n0x610 999\ntotals: 999\n"
	marked  = "desc: Trigger: --dump-before=shop" + mark + "\n"
	started = before + "0x610 70\ncalls=1 0x500\n0x310 9\ntotals: 70\n"
	reset   = before + "0x610 80\n0x200 1\ncalls=1 0x500\n0x210 9\ntotals: 81\n"
	// The call from StartTimer began before this dump. The one to 0x620 is a return after a switch of stacks.
	stopped = before + "calls=0 0x500\n0x310 9\n0x610 5\ncalls=1 0x620\n0x610 7\ncob=/lib/libm.so\ncfn=cos\ncalls=1 0x610\n0x610 3\n" +
		"calls=1 0x500\n0x410 9\nob=/lib/libm.so\nfn=cos\n0x610 3\ntotals: 8\n"
)

func TestCallgrindAddsUpTheTimedPieces(t *testing.T) {
	count, err := dumps(t, started, after, reset, after, stopped, after, started, after, stopped, after, marked).Next()
	if err != nil {
		t.Fatal(err)
	}
	work := plan.Instruction{Function: "shop.Work", Offset: 0x510}
	if diff := cmp.Diff(map[plan.Instruction]int64{work: 10, {Function: "cos [libm.so]"}: 6}, count.Costs); diff != "" || count.Total != 16 {
		t.Errorf("a total of %d\n%s", count.Total, diff)
	}
	if count.Calls[plan.Call{From: work, To: "cos [libm.so]"}] != 6 || count.Calls[plan.Call{From: work, To: "shop.Work"}] != 0 {
		t.Errorf("the calls are %v", count.Calls)
	}
}

func TestCallgrindRefusesWhatItCannotTrust(t *testing.T) {
	for want, texts := range map[string][]string{
		"did not see":     {started, after, marked},
		"left no count":   {started, after},
		"without a total": {before + "0x610 70\n"},
		"add up to 70":    {before + "0x610 70\ntotals: 71\n"},
		"what triggered":  {""},
	} {
		if _, err := dumps(t, texts...).Next(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
