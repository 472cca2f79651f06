package decisions

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/explain/edits"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Lost is what the compiler did for the base, and does not do for the head.
// Code that the change has added has lost nothing.
type Lost struct {
	Inlining map[Function]Inlining
	Escapes  []*Escape
	// Devirtualised holds the calls by the region in which they stand.
	Devirtualised map[edits.Region]string
	// BoundsChecks holds how many more there are.
	BoundsChecks map[edits.Region]int
}

// Compare returns what the head has lost.
func Compare(base, head *Decisions, diff *edits.Diff) *Lost {
	lost := &Lost{Inlining: maps.Clone(head.Inlining), Devirtualised: map[edits.Region]string{}, BoundsChecks: map[edits.Region]int{}}
	maps.DeleteFunc(lost.Inlining, func(f Function, now Inlining) bool {
		before, known := base.Inlining[f]
		return !known || before.Obstacle != "" || now.Obstacle == ""
	})

	calls := map[edits.Region]int{}
	for side, d := range [2]*Decisions{base, head} {
		for _, check := range d.BoundsChecks {
			lost.BoundsChecks[diff.Region(side, check.Place)] += 2*side - 1
		}
		for _, call := range d.Devirtualised {
			calls[diff.Region(side, call.Place)] += 2*side - 1
		}
	}
	maps.DeleteFunc(lost.BoundsChecks, func(r edits.Region, more int) bool {
		code, rewritten := diff.Rewritten(r)
		return more <= 0 || rewritten && strings.Count(code[plan.Head], "[") > strings.Count(code[plan.Base], "[")
	})
	for _, call := range base.Devirtualised {
		r := diff.Region(plan.Base, call.Place)
		code, rewritten := diff.Rewritten(r)
		if method := call.Subject[strings.LastIndex(call.Subject, ".")+1:]; calls[r] < 0 && (!rewritten || strings.Contains(code[plan.Head], ". "+method+" (")) {
			lost.Devirtualised[r] = call.Subject
		}
	}
	lost.Escapes = newEscapes(base, head, diff)
	return lost
}

func newEscapes(base, head *Decisions, diff *edits.Diff) (list []*Escape) {
	type key struct {
		edits.Region
		subject   string
		parameter bool
	}
	escaped, stayed := map[key][]int{}, map[key]bool{}
	for _, e := range base.Escapes {
		k := key{diff.Region(plan.Base, e.Place), e.Subject, e.Parameter}
		escaped[k] = append(escaped[k], e.Derefs)
	}
	for _, s := range base.Stays {
		stayed[key{diff.Region(plan.Base, s.Place), stem(s.Subject), false}] = true
	}
	for _, e := range head.Escapes {
		r := diff.Region(plan.Head, e.Place)
		code, rewritten := diff.Rewritten(r)
		// The compiler says nothing of a variable that stays on the stack.
		declared := strings.Contains(" "+code[plan.Base], " var "+e.Subject+" ") || strings.Contains(" "+code[plan.Base], " "+e.Subject+" := ")
		before := slices.ContainsFunc(escaped[key{r, e.Subject, e.Parameter}], func(derefs int) bool { return derefs <= e.Derefs })
		if !before && (!rewritten || declared || stayed[key{r, stem(e.Subject), false}]) {
			list = append(list, e)
		}
	}
	return list
}

// stem is what stays of an expression when its arguments are edited, such as make.
func stem(expression string) string {
	if i := strings.IndexAny(expression, "({"); i > 0 {
		return expression[:i]
	}
	return expression
}

// Origin follows an escape into the functions that it is passed to, for as long as their parameters leak only in the head.
func (l *Lost) Origin(e *Escape) *Escape {
	for seen := []*Escape{e}; e.Through.IsCall(); seen = append(seen, e) {
		callee := calleeOf(e.Through.Subject)
		candidates := slices.DeleteFunc(slices.Clone(l.Escapes), func(next *Escape) bool {
			return !next.Parameter || next.Through.File == "" || slices.Contains(seen, next) || next.Function != callee && !strings.HasSuffix(callee, "."+next.Function)
		})
		if len(candidates) == 0 {
			break
		}
		e = slices.MinFunc(candidates, func(a, b *Escape) int {
			return cmp.Or(cmp.Compare(distance(a.Place, e.Place), distance(b.Place, e.Place)), cmp.Compare(a.Derefs, b.Derefs))
		})
	}
	return e
}

// distance prefers a function of the same package to its namesake in another.
func distance(a, b record.Place) int {
	if path.Dir(a.File) == path.Dir(b.File) {
		return 0
	}
	return 1
}

var qualifiedReceiver = regexp.MustCompile(`^\(\*\w+\.`)

// calleeOf returns the function of a call such as (*pkg.T).M(x, y), as (*T).M.
func calleeOf(call string) string {
	call = qualifiedReceiver.ReplaceAllString(call, "(*")
	depth := 0
	for i, c := range call {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == '(' && i > 0 && depth == 0:
			return Plain(call[:i])
		}
	}
	return call
}
