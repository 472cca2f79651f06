// Trial measures the error rates that need an exact truth: false alarms, slowdowns near
// the threshold, bisect, and benchstat on the same edits. It makes a scratch repository
// and edits it in ways whose effect is known. For real code, see tensorbench audit --plant.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"time"
)

type settings struct {
	runs      int
	slowdown  int // percent; 0 is a harmless edit alone
	plant     int
	keep      string
	commits   int
	bench     string
	budget    time.Duration
	threshold string
	neighbour bool
	counts    bool
	recipe    time.Duration
	seed      uint64
}

func main() {
	var s settings
	flag.IntVar(&s.runs, "runs", 10, "the number of runs")
	flag.IntVar(&s.slowdown, "slowdown", 0, "make the planted benchmarks this many `percent` slower, beside the harmless edit")
	flag.IntVar(&s.plant, "plant", 1, "the number of benchmarks that each run slows; they take turns")
	flag.StringVar(&s.keep, "keep", "", "save each run's JSON or benchmark text in this `folder`")
	flag.StringVar(&s.bench, "bench", ".", "the benchmarks to gate")
	flag.DurationVar(&s.budget, "budget", 0, "the gate's budget, if not its default")
	flag.StringVar(&s.threshold, "threshold", "", "the gate's threshold, if not its default")
	flag.BoolVar(&s.neighbour, "neighbour", false, "run beside a bursty neighbour")
	flag.BoolVar(&s.counts, "instructions", false, "gate with --instructions, and tally those rows instead of the rows of time")
	flag.DurationVar(&s.recipe, "recipe", 0, "instead of the gate, use ten interleaved runs a side with this `benchtime`, and benchstat")
	flag.IntVar(&s.commits, "bisect", 0, "instead of the gate, bisect so many `commits`, of which one has the slowdown")
	flag.Uint64Var(&s.seed, "seed", 1, "chooses the edits")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, s settings) error {
	subject, err := newSubject(ctx)
	if err != nil {
		return err
	}
	defer subject.remove()
	targets, err := subject.targets(s)
	if err != nil {
		return err
	}
	if s.neighbour {
		defer startNeighbour(s.seed)()
	}

	if s.commits > 0 {
		return subject.bisect(ctx, s, targets)
	}

	judge, method := subject.gate, strings.Join(append([]string{"tensorbench gate"}, s.gateFlags()...), " ")
	if s.recipe > 0 {
		judge, method = subject.recipe, fmt.Sprintf("benchstat on %d interleaved runs a side of -benchtime %s", recipeRounds, s.recipe)
	}
	sum := tally{percent: s.slowdown, reached: subject.reaches, counts: s.counts}
	for i := range s.runs {
		// An edit depends on its number alone, so that a trial can be taken in parts.
		number := s.seed + uint64(i)
		planted := s.planted(targets, number)
		if err := subject.edit(rand.New(rand.NewPCG(number, 0)), planted, s.slowdown); err != nil {
			return err
		}
		began := time.Now()
		r, err := judge(ctx, s, number)
		if err != nil {
			return err
		}
		fmt.Printf("edit %d (%.0fs): %s\n", number, time.Since(began).Seconds(), sum.add(r, planted))
		// A trial that is stopped early has its figures too.
		fmt.Printf("so far, with %s:\n%s\n", method, sum.summary())
	}
	return nil
}

// planted returns the benchmarks that an edit slows. Successive edits go round the targets.
func (s settings) planted(targets []string, number uint64) (names []string) {
	for j := 0; s.slowdown > 0 && j < min(s.plant, len(targets)); j++ {
		names = append(names, targets[(int(number%1e6)*s.plant+j)%len(targets)])
	}
	return names
}
