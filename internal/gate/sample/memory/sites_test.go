package memory

import (
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

func TestADeepStackKeepsTheRepositorysCalls(t *testing.T) {
	tree := &plan.Tree{Tree: &checkout.Tree{Root: t.TempDir()}}
	var stack []memprobe.Frame
	for range 12 {
		stack = append(stack, memprobe.Frame{Function: "json.decode", File: "json/decode.go", Line: 1})
	}
	stack = append(stack, memprobe.Frame{Function: "shop.Load", File: tree.Root + "/shop.go", Line: 7})
	want := strings.Repeat("  json.decode (json/decode.go:1)\n", 4) + "  ...\n  shop.Load (shop.go:7)\n"
	if got := describeStack(&plan.Snapshot{Trees: [2]*plan.Tree{tree, tree}}, stack); got != want {
		t.Errorf("got\n%s", got)
	}
}
