// Package decisions reads what the compiler says of its optimisations, and finds those that a change has lost.
//
// It knows of inlining, escapes, devirtualised calls and bounds checks. Package explain runs the compiler and
// words the losses. A loss is only a suspect: it never makes or changes a verdict.
package decisions

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Decisions are those of one side. The compiler gives those of inlined code at the outermost call.
type Decisions struct {
	Inlining      map[Function]Inlining
	Escapes       []*Escape
	Stays         []Remark // values that do not escape
	Devirtualised []Remark // the calls
	BoundsChecks  []Remark
}

// Function is named as in its package, without type arguments.
type Function struct{ Folder, Name string }

// Inlining is the decision about a function, at its declaration. Obstacle is empty if it can be inlined.
type Inlining struct {
	record.Place
	Obstacle string
}

// Remark is about the expression or variable at a place.
type Remark struct {
	record.Place
	Subject string
}

// Escape is a value that goes to the heap, or a parameter that makes its argument do so.
type Escape struct {
	Remark
	Function  string // empty before Go 1.25
	Parameter bool
	// Derefs is 0 if a parameter itself leaks, and 1 or more if only what it points to does.
	Derefs int
	// Through is the last call on its way there or, without one, the last step.
	Through Step
}

// Step is a part of the way of a value.
type Step struct {
	Remark
	Why string // as the compiler words it, such as "assign"
}

// IsCall reports whether the value is an argument.
func (s Step) IsCall() bool { return s.Why == "call parameter" }

var (
	diagnostic   = regexp.MustCompile(`^(\S.*?\.go):(\d+):(\d+): (.*)$`)
	canInline    = regexp.MustCompile(`^can inline (.+?) with cost \d+`)
	cannotInline = regexp.MustCompile(`^cannot inline (\S+?(?:\[.*\]\S*)?): (.*)`)
	escapes      = regexp.MustCompile(`^(.*) escapes to heap(?: in (.+))?:$`)
	leaks        = regexp.MustCompile(`^parameter (\S+) leaks to \{(?:heap|storage for .*)\}(?: for (.+))? with derefs=(\d+):$`)
	step         = regexp.MustCompile(`^ +from (.*) \(([^()]+)\) at (.+\.go):(\d+):\d+$`)
	devirtualise = regexp.MustCompile(`^(?:partially |PGO )?devirtualizing (?:\w+ call )?(.+) to \S`)
	typeArgument = regexp.MustCompile(`\[.*\]`)
)

// Parse reads the output of -m=2 and -d=ssa/check_bce/debug=1. locate gives the repository's name for a file, or "".
func Parse(output string, locate func(file string) string) *Decisions {
	d := &Decisions{Inlining: map[Function]Inlining{}}
	names, seen := map[string]string{}, map[string]bool{}
	place := func(file, line string) record.Place {
		if _, known := names[file]; !known {
			names[file] = locate(file)
		}
		number, _ := strconv.Atoi(line)
		return record.Place{File: names[file], Line: number}
	}
	var last *Escape
	for line := range strings.Lines(output) {
		m := diagnostic.FindStringSubmatch(strings.TrimRight(line[:min(len(line), longestLine)], "\r\n"))
		if m == nil {
			continue
		}
		at, message := place(m[1], m[2]), m[4]
		if strings.HasPrefix(message, " ") {
			if m := step.FindStringSubmatch(message); m != nil && last != nil {
				if s := (Step{Remark{place(m[3], m[4]), m[1]}, m[2]}); s.IsCall() && !strings.HasPrefix(s.Subject, "append(") || !last.Through.IsCall() {
					last.Through = s
				}
			}
			continue
		}
		// A package is compiled with its tests and without them.
		if last = nil; at.File != "" && !seen[m[0]] {
			seen[m[0]], last = true, d.add(at, message)
		}
	}
	d.Escapes = slices.DeleteFunc(d.Escapes, func(e *Escape) bool { return e.Through.Why == "" })
	return d
}

// longestLine cuts off the bodies that come with "can inline".
const longestLine = 1000

// add returns the escape that further lines explain, or nil.
func (d *Decisions) add(at record.Place, message string) (e *Escape) {
	if m := canInline.FindStringSubmatch(message); m != nil {
		d.setInlining(at, m[1], "")
	} else if m := cannotInline.FindStringSubmatch(message); m != nil {
		d.setInlining(at, m[1], m[2])
	} else if m := escapes.FindStringSubmatch(message); m != nil {
		e = &Escape{Remark: Remark{at, m[1]}, Function: Plain(m[2])}
	} else if m := leaks.FindStringSubmatch(message); m != nil {
		e = &Escape{Remark: Remark{at, m[1]}, Function: Plain(m[2]), Parameter: true}
		e.Derefs, _ = strconv.Atoi(m[3])
	} else if m := devirtualise.FindStringSubmatch(message); m != nil {
		d.Devirtualised = append(d.Devirtualised, Remark{at, m[1]})
	} else if subject, ok := strings.CutSuffix(message, " does not escape"); ok {
		d.Stays = append(d.Stays, Remark{at, subject})
	} else if message == "Found IsInBounds" || message == "Found IsSliceInBounds" {
		d.BoundsChecks = append(d.BoundsChecks, Remark{Place: at})
	}
	if e != nil {
		d.Escapes = append(d.Escapes, e)
	}
	return e
}

// setInlining lets the body of a generic function outweigh its wrappers, which can always be inlined.
func (d *Decisions) setInlining(at record.Place, name, obstacle string) {
	if f := (Function{path.Dir(at.File), Plain(name)}); d.Inlining[f].Obstacle == "" {
		d.Inlining[f] = Inlining{at, obstacle}
	}
}

// Plain takes the type arguments out of a function's name.
func Plain(function string) string { return typeArgument.ReplaceAllString(function, "") }
