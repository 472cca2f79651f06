package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// progress shows what a command is doing: in one line that is redrawn on a
// terminal, and in occasional plain lines in a log. It draws only when called,
// between samples, because a ticking bar would disturb what is being measured.
type progress struct {
	out     io.Writer
	columns int // 0 if out is no terminal
	shownAt time.Time
	budget  time.Duration // of the sampling that was shown last
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		p.columns, _, _ = term.GetSize(int(file.Fd()))
	}
	return p
}

func (p *progress) show(state plan.Progress) {
	line, pause := table.Plain(state.Step), 5*time.Second
	if p.columns > 0 {
		pause = 200 * time.Millisecond
	}
	if state.Total > 0 {
		if p.budget != state.Budget && !state.Overtime && !state.Transient {
			p.budget, pause = state.Budget, 0
		}
		line = fmt.Sprintf("sampling: %d of %d benchmarks settled, %.0fs of %v spent", state.Settled, state.Total, state.Spent.Seconds(), state.Budget)
		if state.Overtime {
			line = fmt.Sprintf("overtime: %d benchmarks need more samples, %.0fs spent", state.Total-state.Settled, state.Spent.Seconds())
		}
		if p.columns > 0 {
			const width = 20
			filled := min(width, max(width*state.Settled/state.Total, int(width*state.Spent/state.Budget)))
			line = "[" + strings.Repeat("#", filled) + strings.Repeat(".", width-filled) + "] " + line
		}
	}
	switch transient := state.Transient || state.Total > 0; {
	case !transient:
		p.clear()
		fmt.Fprintln(p.out, line)
		return
	case time.Since(p.shownAt) < pause:
		return
	case p.columns > 0:
		p.draw(line)
	default:
		fmt.Fprintln(p.out, line)
	}
	p.shownAt = time.Now()
}

func (p *progress) clear() {
	if p.columns > 0 {
		p.draw("")
	}
}

// draw overwrites the line with spaces instead of an escape code, which not every Windows console obeys.
func (p *progress) draw(line string) {
	fmt.Fprintf(p.out, "\r%-*.*s\r", p.columns-1, p.columns-1, line)
}

// inPassing keeps the steps of one of many runs out of the log.
func inPassing(show func(plan.Progress)) func(plan.Progress) {
	return func(state plan.Progress) {
		state.Transient = true
		show(state)
	}
}
