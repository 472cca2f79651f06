package build

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

// loopRewriter lets each benchmark loop of a test file hand over to the other side between two iterations.
// The loop keeps its form, so that its body compiles as before, and every line keeps its number.
// A loop in doubt is left alone, which only costs precision.
type loopRewriter struct {
	source  string
	file    *token.File
	testing string // the file's name for package testing
	edits   []edit
}

// edit replaces a part of the source.
type edit struct {
	from, to token.Pos
	text     string
}

// withTurns returns the rewritten file, or "" if it has no such loop or does not parse.
func withTurns(source, workerPath string) string {
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, "", source, 0)
	if err != nil {
		return ""
	}
	r := &loopRewriter{source: source, file: files.File(parsed.Pos()), testing: testingName(parsed)}
	ast.Inspect(parsed, func(node ast.Node) bool {
		switch fn := node.(type) {
		case *ast.FuncDecl:
			r.function(fn.Type, fn.Body)
		case *ast.FuncLit:
			r.function(fn.Type, fn.Body)
		case *ast.CallExpr:
			r.parallel(fn)
		}
		return true
	})
	if len(r.edits) == 0 {
		return ""
	}
	r.insert(parsed.Name.End(), "; import tensorbenchWorker %q", workerPath)
	return r.apply()
}

func testingName(file *ast.File) string {
	for _, spec := range file.Imports {
		if spec.Path.Value == `"testing"` && spec.Name != nil {
			return spec.Name.Name
		}
	}
	return "testing"
}

func (r *loopRewriter) insert(at token.Pos, format string, args ...any) {
	r.replace(at, at, format, args...)
}

func (r *loopRewriter) replace(from, to token.Pos, format string, args ...any) {
	r.edits = append(r.edits, edit{from, to, fmt.Sprintf(format, args...)})
}

func (r *loopRewriter) apply() string {
	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var text strings.Builder
	done := 0
	for _, e := range r.edits {
		if r.file.Offset(e.from) < done {
			continue // it is within the head of a loop, which was copied as it is
		}
		text.WriteString(r.source[done:r.file.Offset(e.from)] + e.text)
		done = r.file.Offset(e.to)
	}
	return text.String() + r.source[done:]
}

func (r *loopRewriter) text(node ast.Node) string {
	return r.source[r.file.Offset(node.Pos()):r.file.Offset(node.End())]
}

// parameter returns the function's parameter of that type of package testing, or nil.
func (r *loopRewriter) parameter(fn *ast.FuncType, name string) *ast.Ident {
	for _, field := range fn.Params.List {
		if r.text(field.Type) == "*"+r.testing+"."+name && len(field.Names) == 1 {
			return field.Names[0]
		}
	}
	return nil
}

// function rewrites the loops of a function that takes a *testing.B. Those in its closures may be other goroutines'.
func (r *loopRewriter) function(fn *ast.FuncType, body *ast.BlockStmt) {
	b := r.parameter(fn, "B")
	if b == nil || body == nil || mayInline(fn, body) {
		return
	}
	labelled := map[ast.Node]bool{}
	ast.Inspect(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.LabeledStmt:
			labelled[node.Stmt] = true
		case *ast.ForStmt:
			if !labelled[node] && isCall(node.Cond, b, "Loop") {
				r.overLoop(node, b)
				return false
			}
			return labelled[node] || !r.onOneLine(node, node.Body) || !r.counted(node, b)
		case *ast.RangeStmt:
			return labelled[node] || !r.onOneLine(node, node.Body) || !r.ranged(node, b)
		}
		return true
	})
}

// onOneLine reports whether the head of a loop can be replaced without moving a line.
func (r *loopRewriter) onOneLine(loop ast.Node, body *ast.BlockStmt) bool {
	return !strings.Contains(r.source[r.file.Offset(loop.Pos()):r.file.Offset(body.Lbrace)], "\n")
}

// wrap replaces the head of a loop by an outer and an inner one, in a block that starts with before.
func (r *loopRewriter) wrap(loop ast.Node, body *ast.BlockStmt, before, outer, inner string) {
	if breaks := breaksOf(body); len(breaks) > 0 {
		label := fmt.Sprint("tensorbenchLoop", loop.Pos())
		before += label + ": "
		for _, at := range breaks {
			r.insert(at.End(), " %s", label)
		}
	}
	r.replace(loop.Pos(), body.Lbrace, "{ %sfor %s { for %s ", before, outer, inner)
	r.insert(body.End(), " } }")
}

func begin(b *ast.Ident) string {
	return "tensorbenchTurn := tensorbenchWorker.Begin(" + b.Name + "); "
}

// overLoop lets a loop over b.Loop count down to the next turn. Its condition must stay as it is, or the compiler no longer keeps
// the body's results alive. An outer loop would end it after each turn, and so stop the world. Go 1.24 inlines no call in its body.
func (r *loopRewriter) overLoop(loop *ast.ForStmt, b *ast.Ident) {
	r.insert(loop.Pos(), "{ %stensorbenchLeft := 0; ", begin(b))
	r.insert(loop.Body.Lbrace+1, " if tensorbenchLeft--; tensorbenchLeft < 0 { tensorbenchLeft = tensorbenchTurn.Tick() };")
	r.insert(loop.End(), "; tensorbenchTurn.End(tensorbenchLeft) }")
}

// count is a loop of a variable from a constant up to a limit.
type count struct {
	variable, kind     string
	start, limit, step string
	post               string
}

func (r *loopRewriter) wrapCount(loop ast.Node, body *ast.BlockStmt, b *ast.Ident, c count) {
	r.wrap(loop, body, begin(b),
		fmt.Sprintf("tensorbenchTurn.Next(int(%s), %s, int(%s))", c.start, c.limit, c.step),
		fmt.Sprintf("%[1]s, tensorbenchEnd := %[2]s(tensorbenchTurn.From()), %[2]s(tensorbenchTurn.To()); %[1]s < tensorbenchEnd; %[3]s", c.variable, c.kind, c.post))
}

// counted rewrites for i := 0; i < b.N; i++, also with another start, step or type, or a limit that is computed from b.N.
func (r *loopRewriter) counted(loop *ast.ForStmt, b *ast.Ident) bool {
	init, _ := loop.Init.(*ast.AssignStmt)
	cond, _ := loop.Cond.(*ast.BinaryExpr)
	if init == nil || cond == nil || init.Tok != token.DEFINE || len(init.Lhs) != 1 {
		return false
	}
	variable, step := init.Lhs[0], stepOf(loop.Post, init.Lhs[0])
	kind := constantKind(init.Rhs[0])
	switch {
	case kind == "" || step == nil:
		return false
	case !isSame(cond.X, variable) || cond.Op != token.LSS && cond.Op != token.LEQ:
		return false
	case sizeKind(cond.Y, b) == "":
		return false
	case isChanged(loop.Body, variable, cond.Y, step):
		return false
	}
	limit := "int(" + r.text(cond.Y) + ")"
	if cond.Op == token.LEQ {
		limit += "+1"
	}
	c := count{variable: r.text(variable), kind: kind, start: r.text(init.Rhs[0]), limit: limit, step: "1", post: r.text(loop.Post)}
	if step.Pos().IsValid() {
		c.step = r.text(step)
	}
	r.wrapCount(loop, loop.Body, b, c)
	return true
}

// ranged rewrites for i := range b.N.
func (r *loopRewriter) ranged(loop *ast.RangeStmt, b *ast.Ident) bool {
	c := count{variable: "tensorbenchIndex", kind: sizeKind(loop.X, b), start: "0", limit: "int(" + r.text(loop.X) + ")", step: "1"}
	if c.kind == "" || loop.Tok == token.ASSIGN || isChanged(loop.Body, loop.Key, loop.X) {
		return false
	}
	if loop.Key != nil && r.text(loop.Key) != "_" {
		c.variable = r.text(loop.Key)
	}
	c.post = c.variable + "++"
	r.wrapCount(loop, loop.Body, b, c)
	return true
}

// parallel rewrites the loop in RunParallel(func(pb *testing.PB) { for pb.Next() {} }), if nothing else uses pb.
func (r *loopRewriter) parallel(call *ast.CallExpr) {
	method, _ := call.Fun.(*ast.SelectorExpr)
	if method == nil || method.Sel.Name != "RunParallel" || len(call.Args) != 1 {
		return
	}
	fn, _ := call.Args[0].(*ast.FuncLit)
	if fn == nil {
		return
	}
	pb := r.parameter(fn.Type, "PB")
	if pb == nil || mentions(fn.Body, pb) != 1 {
		return
	}
	for _, statement := range fn.Body.List {
		loop, _ := statement.(*ast.ForStmt)
		if loop == nil || !isCall(loop.Cond, pb, "Next") || !r.onOneLine(loop, loop.Body) {
			continue
		}
		join := "tensorbenchTurn := tensorbenchWorker.Join(" + pb.Name + "); "
		if before, inner, ok := r.hoist(loop); ok {
			r.wrap(loop, loop.Body, join+"defer tensorbenchTurn.Leave(); "+before, "tensorbenchTurn.Next()", inner)
		}
	}
}

// hoist splits the head of a loop into its init and the rest. Outside the loop, the
// init's variables are no longer new in each iteration, so nothing may point to them.
func (r *loopRewriter) hoist(loop *ast.ForStmt) (init, rest string, ok bool) {
	if assignment, ok := loop.Init.(*ast.AssignStmt); ok && slices.ContainsFunc(assignment.Lhs, func(name ast.Expr) bool { return isCaptured(name, loop.Body) }) {
		return "", "", false
	}
	if loop.Init != nil {
		init = r.text(loop.Init) + "; "
	}
	if rest = "; " + r.text(loop.Cond) + "; "; loop.Post != nil {
		rest += r.text(loop.Post)
	}
	return init, rest, true
}
