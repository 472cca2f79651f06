package audit

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// block is a benchmark's loop, or the function of a sub-benchmark.
type block struct {
	plan.Span
	loop bool
	// works says that the loop's body is more than nothing, on lines of its own.
	works bool
}

var overN = regexp.MustCompile(`\.(N\b|Loop\(\)|Next\(\))`)

func blocksOf(dir string) (blocks []block) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		positions, path := token.NewFileSet(), filepath.Join(dir, entry.Name())
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		line := func(at token.Pos) int { return positions.PositionFor(at, false).Line }
		ast.Inspect(file, func(node ast.Node) bool {
			var bound ast.Expr
			var body *ast.BlockStmt
			switch node := node.(type) {
			case *ast.ForStmt:
				bound, body = node.Cond, node.Body
			case *ast.RangeStmt:
				bound, body = node.X, node.Body
			case *ast.FuncLit:
				if strings.HasSuffix(types.ExprString(node.Type), "testing.B)") {
					blocks = append(blocks, block{Span: plan.Span{File: path, First: line(node.Pos()), Last: line(node.End())}})
				}
			}
			if bound != nil && overN.MatchString(types.ExprString(bound)) {
				span := plan.Span{File: path, First: line(node.Pos()), Last: line(node.End())}
				blocks = append(blocks, block{span, true, len(body.List) > 0 && line(body.List[0].Pos()) > span.First})
			}
			return true
		})
	}
	return blocks
}

// checkLoops flags the quick benchmarks whose loop has no body left, and returns the line of each flaw.
func (a *Auditor) checkLoops(ctx context.Context) (map[*subject]record.Place, error) {
	const quick = 20e-9 // an empty loop takes under 1 ns, but many times that on a busy machine
	subjects := a.where(func(s *subject) bool { return s.kind != "" || s.sound() && s.top.Values[rule.Time] < quick })
	places, seen := map[*subject]record.Place{}, map[*plan.Package]bool{}
	var blocks []block
	var spans []plan.Span
	var cases []*plan.Case
	for _, s := range subjects {
		target := s.Package.Targets[plan.Head]
		if fn := target.Function(s.Function(plan.Head)); fn != nil {
			places[s] = a.placeOf(fn.File, fn.Line)
		}
		if s.kind == Fails || s.kind == TooSlow {
			continue
		}
		if cases = append(cases, s.Case); !seen[s.Package] {
			seen[s.Package], blocks = true, append(blocks, blocksOf(target.Dir)...)
		}
	}
	for _, b := range blocks {
		spans = append(spans, b.Span)
	}
	traced, err := a.Tracer.Trace(ctx, plan.Query{Cases: cases, Side: plan.Head, Spans: spans, Timeout: a.Timeout})
	if errors.Is(err, plan.ErrNoProbes) {
		a.Log.Warn("work that was compiled away was not looked for: %v", err)
		return places, nil
	}
	for _, s := range subjects {
		if err != nil || traced[s.Case] == nil {
			continue
		}
		var loops []block
		for _, i := range traced[s.Case].Executed {
			if b := blocks[i]; b.loop {
				loops = append(loops, b)
			} else if s.Name() != s.Function(plan.Head) {
				places[s] = a.placeOf(b.File, b.First)
			}
		}
		// An empty loop is often noisy too, and that is not its real flaw.
		if (s.kind == "" || s.kind == TooNoisy && s.top.Values[rule.Time] < quick) && len(loops) == 1 && loops[0].works {
			var empty bool
			if empty, err = a.Tracer.CountsOnly(ctx, s.Package.Targets[plan.Head], loops[0].Span); empty {
				s.flag(CompiledAway, "the compiler has removed the body of this loop, so its %.2gns are the loop's own: use for b.Loop(), or store the result in a package's variable",
					1e9*s.top.Values[rule.Time])
			}
		}
		if len(loops) == 1 && (s.kind == CompiledAway || s.kind == GrowsWithN) {
			places[s] = a.placeOf(loops[0].File, loops[0].First)
		}
	}
	return places, err
}
