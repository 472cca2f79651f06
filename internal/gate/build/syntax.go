package build

import (
	"go/ast"
	"go/token"
	"slices"
)

// These questions about a loop are answered from its own file, without types. In doubt, each says what leaves the loop alone.

// declaration returns what declares the name within its file, or nil.
func declaration(name *ast.Ident) any {
	if name.Obj == nil {
		return nil
	}
	return name.Obj.Decl
}

// isSame reports whether both are the name of one variable.
func isSame(a, b ast.Expr) bool {
	x, _ := a.(*ast.Ident)
	y, _ := b.(*ast.Ident)
	return x != nil && y != nil && x.Name == y.Name && declaration(x) == declaration(y)
}

func isField(e ast.Expr, of *ast.Ident, name string) bool {
	selector, _ := e.(*ast.SelectorExpr)
	return selector != nil && selector.Sel.Name == name && isSame(selector.X, of)
}

func isCall(e ast.Expr, of *ast.Ident, method string) bool {
	call, _ := e.(*ast.CallExpr)
	return call != nil && isField(call.Fun, of, method)
}

// contains reports whether the test holds for root or for any node below it.
func contains(root ast.Node, test func(ast.Node) bool) (found bool) {
	ast.Inspect(root, func(node ast.Node) bool {
		found = found || node != nil && test(node)
		return !found
	})
	return found
}

func mentions(root ast.Node, variable ast.Expr) (n int) {
	ast.Inspect(root, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok && isSame(name, variable) {
			n++
		}
		return true
	})
	return n
}

func isAddressOf(node ast.Node, variable ast.Expr) bool {
	unary, _ := node.(*ast.UnaryExpr)
	return unary != nil && unary.Op == token.AND && mentions(unary.X, variable) > 0 && !isElement(unary.X, variable)
}

// isElement reports whether e is a part of something else, as in inputs[i].
func isElement(e, variable ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.IndexExpr:
		return isElement(e.X, variable)
	case *ast.SelectorExpr:
		return isElement(e.X, variable)
	}
	return !isSame(ast.Unparen(e), variable)
}

// isCaptured reports whether something may point to the variable after an iteration.
func isCaptured(variable ast.Expr, body *ast.BlockStmt) bool {
	return contains(body, func(node ast.Node) bool {
		_, closure := node.(*ast.FuncLit)
		return closure && mentions(node, variable) > 0 || isAddressOf(node, variable)
	})
}

// isChanged reports whether the body may assign to any variable that the expressions use.
func isChanged(body *ast.BlockStmt, expressions ...ast.Expr) bool {
	changes := func(node ast.Node, variable ast.Expr) bool {
		switch node := node.(type) {
		case *ast.AssignStmt:
			return slices.ContainsFunc(node.Lhs, func(target ast.Expr) bool { return !isElement(target, variable) })
		case *ast.IncDecStmt:
			return !isElement(node.X, variable)
		}
		return isAddressOf(node, variable)
	}
	return slices.ContainsFunc(expressions, func(e ast.Expr) bool {
		return e != nil && contains(e, func(part ast.Node) bool {
			variable, _ := part.(*ast.Ident)
			return variable != nil && variable.Name != "_" && contains(body, func(node ast.Node) bool { return changes(node, variable) })
		})
	})
}

var integerTypes = []string{"int", "int32", "int64", "uint", "uint32", "uint64"}

// conversion returns the type and the operand of a conversion to an integer type.
func conversion(e ast.Expr) (kind string, operand ast.Expr) {
	call, _ := e.(*ast.CallExpr)
	if call == nil || len(call.Args) != 1 {
		return "", nil
	}
	if name, _ := call.Fun.(*ast.Ident); name != nil && declaration(name) == nil && slices.Contains(integerTypes, name.Name) {
		return name.Name, call.Args[0]
	}
	return "", nil
}

// constantKind returns the type of a number such as 0 or uint64(1), or "".
func constantKind(e ast.Expr) string {
	if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.INT {
		return "int"
	}
	if kind, operand := conversion(e); kind != "" && constantKind(operand) != "" {
		return kind
	}
	return ""
}

// isArithmetic reports whether evaluating e again is free of effects.
func isArithmetic(e ast.Expr) bool {
	return !contains(e, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident, *ast.BasicLit, *ast.BinaryExpr, *ast.ParenExpr, *ast.SelectorExpr:
			return false
		case *ast.CallExpr:
			kind, _ := conversion(node)
			name, _ := node.Fun.(*ast.Ident)
			return kind == "" && (name == nil || name.Name != "len")
		}
		return true
	})
}

// sizeKind returns the type of b.N or of a number that is computed from it, or "".
func sizeKind(e ast.Expr, b *ast.Ident) string {
	if !isArithmetic(e) {
		return ""
	}
	if isField(e, b, "N") {
		return "int"
	}
	if kind, operand := conversion(e); kind != "" && sizeKind(operand, b) != "" {
		return kind
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return sizeKind(e.X, b)
	case *ast.BinaryExpr:
		if kind := sizeKind(e.X, b); kind != "" || e.Op == token.SHL || e.Op == token.SHR {
			return kind
		}
		return sizeKind(e.Y, b)
	case *ast.Ident:
		if definition, _ := declaration(e).(*ast.AssignStmt); definition != nil && len(definition.Lhs) == 1 && len(definition.Rhs) == 1 {
			return sizeKind(definition.Rhs[0], b)
		}
	}
	return ""
}

// stepOf returns what i++ or i += step adds to the variable, or nil. The 1 of i++ has no position.
func stepOf(post ast.Stmt, variable ast.Expr) ast.Expr {
	switch post := post.(type) {
	case *ast.IncDecStmt:
		if post.Tok == token.INC && isSame(post.X, variable) {
			return &ast.BasicLit{Kind: token.INT, Value: "1"}
		}
	case *ast.AssignStmt:
		if post.Tok == token.ADD_ASSIGN && isSame(post.Lhs[0], variable) && isArithmetic(post.Rhs[0]) && mentions(post.Rhs[0], variable) == 0 {
			return post.Rhs[0]
		}
	}
	return nil
}

// breaksOf returns the statements that leave the loop of this body without naming it.
func breaksOf(body *ast.BlockStmt) (breaks []ast.Node) {
	ast.Inspect(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt, *ast.FuncLit:
			return false
		case *ast.BranchStmt:
			if node.Tok == token.BREAK && node.Label == nil {
				breaks = append(breaks, node)
			}
		}
		return true
	})
	return breaks
}

// mayInline reports whether a helper does little but call a function that it is given. The compiler
// inlines both into the benchmark, which it would no longer do after the rewriting.
func mayInline(fn *ast.FuncType, body *ast.BlockStmt) bool {
	callsParameter, callsOther := false, false
	ast.Inspect(body, func(node ast.Node) bool {
		call, _ := node.(*ast.CallExpr)
		if call == nil {
			return true
		}
		name, _ := call.Fun.(*ast.Ident)
		method, _ := call.Fun.(*ast.SelectorExpr)
		switch {
		case name != nil && slices.ContainsFunc(fn.Params.List, func(field *ast.Field) bool { return declaration(name) == field }):
			callsParameter = true
		case method != nil && (method.Sel.Name == "ReportAllocs" || method.Sel.Name == "SetBytes"):
		default:
			callsOther = true
		}
		return true
	})
	return callsParameter && !callsOther
}
