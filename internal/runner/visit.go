package runner

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// slowStart is where a package's workers become worth keeping from one benchmark
// to the next. Fresh ones are better: no benchmark inherits another's heap or goroutines.
const slowStart = 100 * time.Millisecond

// errBenchmark ends a visit after the benchmark's failure has been recorded.
var errBenchmark = errors.New("the benchmark failed")

// visit is a few pairs of one benchmark in one link layout.
type visit struct {
	*gate
	*series
	layout    int
	began     time.Time
	headFirst bool
	cpu       int
	startTime time.Duration
}

// sample is one side of a pair.
type sample struct {
	worker.Reply
	result *benchtext.Benchmark // nil while it is Waiting
	wall   time.Duration
}

func (g *gate) visit(ctx context.Context, s *series) error {
	p := s.pkg
	// More layouts narrow the interval, but linking should not take longer than sampling.
	limit := math.MaxInt
	if g.linking > g.Budget {
		for limit = 0; p.builds[head].binaries[limit] != ""; limit++ {
		}
	}
	layout := s.NextLayout(p.workerLayout, limit)
	linkBegan := time.Now()
	if err := g.linkBoth(ctx, p, layout); err != nil {
		return err
	}
	g.linking += time.Since(linkBegan)
	v := &visit{gate: g, series: s, layout: layout, began: time.Now(), headFirst: g.random.IntN(2) == 0, cpu: g.random.IntN(1 << 20)}
	if layout != p.workerLayout {
		p.stopWorkers()
	}
	p.workerLayout = layout
	err := v.run(ctx)
	ended := time.Now()
	if err != nil || !p.slowStart && v.startTime <= slowStart {
		p.stopWorkers()
	}
	s.visitCost += time.Since(ended)
	p.slowStart = p.slowStart || v.startTime+time.Since(ended) > slowStart
	cost := time.Since(v.began)
	g.spent += cost
	s.spent += cost
	s.cost += cost
	if errors.Is(err, errBenchmark) {
		return nil
	}
	return err
}

func (v *visit) run(ctx context.Context) (err error) {
	warm := v.plan.iterations == 0
	if warm {
		if err := v.calibrate(ctx); err != nil {
			return err
		}
	}
	began := time.Now()
	var pairs map[string][]stats.Pair
	if v.plan.slices > 0 {
		pairs, err = v.slicedPairs(ctx)
	}
	if err == nil && v.plan.slices == 0 { // also if it turned out that it cannot be sliced
		began = time.Now()
		pairs, err = v.wholePairs(ctx, warm)
	}
	if err != nil {
		return err
	}
	v.visitCost = time.Since(v.began)
	if v.Searched() == 0 {
		v.visitCost = v.startTime + time.Since(began)
	}
	v.Visit(v.layout, pairs)
	return v.probe(ctx)
}

// wholePairs runs the benchmark's function once for each sample.
func (v *visit) wholePairs(ctx context.Context, warm bool) (map[string][]stats.Pair, error) {
	if !warm && v.plan.warmUp {
		if _, err := v.pair(ctx, (v.plan.iterations+1)/2); err != nil {
			return nil, err
		}
	}
	pairs := map[string][]stats.Pair{}
	for i := 0; i < v.plan.pairs && (i == 0 || v.remaining() > 0); i++ {
		n := v.jitter(v.plan.iterations)
		samples, err := v.pair(ctx, n)
		if err != nil {
			return nil, err
		}
		v.addPairs(pairs, samples, n)
	}
	return pairs, nil
}

func (v *visit) addPairs(byUnit map[string][]stats.Pair, samples [2]sample, iterations int) {
	for _, row := range v.Rows {
		if pair, ok := pairOf(samples, row.Unit, iterations); ok {
			byUnit[row.Unit] = append(byUnit[row.Unit], pair)
		}
	}
}

func (v *visit) remaining() time.Duration { return v.left() - time.Since(v.began) }

// jitter varies the length of samples. At one length, one side might always
// just include a collection, or any other periodic cost, that the other just misses.
func (v *visit) jitter(iterations int) int {
	return max(1, int(math.Round(float64(iterations)*(0.7+0.6*v.random.Float64()))))
}

func (v *visit) pair(ctx context.Context, iterations int) ([2]sample, error) {
	return v.askBoth(ctx, worker.Request{Iterations: iterations})
}

// askBoth samples both sides, in an order that is drawn for each visit. Reversing it
// within a visit would let one side run twice in a row, on caches that it has just warmed.
func (v *visit) askBoth(ctx context.Context, req worker.Request) (samples [2]sample, err error) {
	order := [2]int{base, head}
	if v.headFirst {
		order = [2]int{head, base}
	}
	// Both start before either is timed, so that the two samples are close in time.
	for _, side := range order {
		if !v.pkg.exclusive {
			if err := v.ensureWorker(ctx, side); err != nil {
				return samples, err
			}
		}
	}
	for _, side := range order {
		if err := v.ensureWorker(ctx, side); err != nil {
			return samples, err
		}
		req.Slice = req.Slice && !v.pkg.exclusive
		if samples[side], err = v.take(ctx, side, req); err != nil {
			return samples, err
		}
	}
	return samples, nil
}

func (v *visit) ensureWorker(ctx context.Context, side int) error {
	p := v.pkg
	if p.workers[side] != nil {
		return nil
	}
	if p.exclusive {
		p.stopWorkers()
	}
	began := time.Now()
	w, err := v.start(ctx, p.builds[side], v.layout, timingEnv()...)
	if err != nil && ctx.Err() == nil && p.workers[1-side] != nil {
		// TestMain may hold a port or a lock.
		v.forgive(err)
		v.warn("two test processes of %s cannot run at once, so each sample needs its own, which is slower", p.path)
		p.exclusive = true
		return v.ensureWorker(ctx, side)
	}
	p.workers[side] = w
	v.startTime += time.Since(began)
	return v.blame(side, err)
}

// timingEnv turns off the parts of package benchmarks that need not run for each sample.
func timingEnv() []string { return []string{"TENSORBENCH_MEMORY=off", "TENSORBENCH_CHECK=off"} }

// take runs the benchmark once on a side whose worker is alive.
func (v *visit) take(ctx context.Context, side int, req worker.Request) (sample, error) {
	w := v.pkg.workers[side]
	req.Sample, req.CPU = v.nameOn(side), v.cpu
	req.Pattern = exactPattern(req.Sample)
	r, err := w.request(ctx, req)
	if err != nil {
		return sample{}, v.blame(side, err)
	}
	if r.Waiting {
		return sample{Reply: r.Reply}, nil
	}
	result := r.Find(benchtext.ID{Name: printedName(v.nameOn(side), w.procs)})
	switch {
	case len(r.Failures) > 0:
		v.fail(side, w.side.relative(r.Failures[0].Message))
	case result == nil:
		v.fail(side, "it ran at first and then gave no result: it must not skip at random, and its name must be the same in every run")
	default:
		return sample{r.Reply, result, r.wall}, nil
	}
	return sample{}, errBenchmark
}

// blame makes a crash the benchmark's failure.
func (v *visit) blame(side int, err error) error {
	var c *crash
	if !errors.As(err, &c) {
		return err
	}
	v.forgive(err)
	v.fail(side, c.message)
	return errBenchmark
}

// forgive keeps the wait for a hang out of the budget, which the other benchmarks need.
func (v *visit) forgive(err error) {
	if c := (*crash)(nil); errors.As(err, &c) && c.timedOut {
		v.began = v.began.Add(v.Timeout)
	}
}

func pairOf(samples [2]sample, unit string, iterations int) (stats.Pair, bool) {
	b, h := samples[base].result.Find(unit), samples[head].result.Find(unit)
	if b == nil || h == nil || len(b.Values) == 0 || len(h.Values) == 0 {
		return stats.Pair{}, false
	}
	return stats.Pair{Base: b.Values[0], Head: h.Values[0], Iterations: float64(iterations)}, true
}

// value returns the result's value in that unit, or 0.
func value(result *benchtext.Benchmark, unit string) float64 {
	if s := result.Find(unit); s != nil && len(s.Values) > 0 {
		return s.Values[0]
	}
	return 0
}
