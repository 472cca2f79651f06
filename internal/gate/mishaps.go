package gate

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/bench/process"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

func (g *gate) goTest() plan.GoTest {
	if g.plain == nil {
		g.plain = &process.GoTest{Request: g.Request, Pool: g.pool}
	}
	return g.plain
}

func (g *gate) tallies(c *plan.Case) (base, head process.Tally) {
	return g.pool.Tally(c.Package.Targets[plan.Base], c.Function(plan.Base)), g.pool.Tally(c.Package.Targets[plan.Head], c.Function(plan.Head))
}

// judgeExits fails a benchmark after which TestMain fails in the head alone, and does so more often than not.
func (g *gate) judgeExits(cases []*plan.Case) {
	for _, same := range plan.ByFunction(slices.DeleteFunc(slices.Clone(cases), func(c *plan.Case) bool { return !c.Reached() || c.Broken }), plan.Head) {
		c := same[0]
		base, head := g.tallies(c)
		switch {
		case head.BadExits == 0 || c.Failure != "":
		case base.BadExits == 0 && (base.Exits > 0 || c.Added()) && 2*head.BadExits > head.Exits:
			c.Failure = c.Blame(plan.Head, "TestMain fails after the benchmarks have run: "+head.ExitMessage)
		case base.BadExits == 0:
			g.log.Warn("TestMain of %s failed after %d of %d runs of %s, and never in the base: %s", c.Package.Path, head.BadExits, head.Exits, c.Function(plan.Head), oneLine(head.ExitMessage))
		default:
			g.log.Warn("TestMain of %s fails after the benchmarks have run, with or without the change; fix that, or it hides a new failure", c.Package.Path)
		}
	}
}

// warnOfMishaps names each failure in the head alone that no row and no other warning has.
func (g *gate) warnOfMishaps(findings []*finding) {
	told := strings.Join(g.log.Warnings(), "\n")
	for _, f := range findings {
		told += f.failure
	}
	for _, f := range findings {
		base, head := g.tallies(f.Case)
		if head.Failed == 0 || base.Failed > 0 || strings.Contains(told, strings.SplitN(head.Message, "\n", 2)[0]) {
			continue
		}
		told += head.Message
		g.log.Warn("%s of %s failed in %d of %d processes of %s, and in none of %d of the base, which is too few to blame the change; run it often to see: %s",
			head.Name, f.Package.Path, head.Failed, head.Runs, g.snapshot.Trees[plan.Head].Name, base.Runs, oneLine(head.Message))
	}
}

func oneLine(message string) string {
	return strings.Join(strings.Fields(plan.FirstLines(message, 3)), " ")
}

// warnOfMachine says what has made the pairs noisier than they need be.
func (g *gate) warnOfMachine() {
	if !process.TakesTurns && g.pool.Machine() != nil {
		g.log.Warn("the sides cannot take turns on this system, so they ran one after the other, which is noisier than on Linux")
	}
	if throttled := proc.Throttled() - g.throttled; throttled > g.clock.Now()/50 {
		g.log.Warn("a CPU quota throttled this run for %v, which disturbs its pairs: give it whole cores instead", throttled.Round(100*time.Millisecond))
	}
}

var noSpace = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded|not enough space on the disk`)

// explainFullDisk puts the cause in place of an error that only follows from it.
func explainFullDisk(err error) error {
	if err == nil || !noSpace.MatchString(err.Error()) {
		return err
	}
	lines := strings.Split(err.Error(), "\n")
	return fmt.Errorf("the disk is full, so there is no verdict: make room in %s and in go env GOCACHE, or point TMPDIR at another disk\n%s",
		os.TempDir(), lines[slices.IndexFunc(lines, noSpace.MatchString)])
}

// fullDisk returns an error if a build or a benchmark has met one. Whatever the verdict says of it then is not to be trusted.
func fullDisk(r *record.Record) error {
	texts := slices.Clone(r.Warnings)
	for _, row := range r.Benchmarks {
		texts = append(texts, row.Note)
	}
	if i := slices.IndexFunc(texts, noSpace.MatchString); i >= 0 {
		return errors.New(texts[i])
	}
	return nil
}
