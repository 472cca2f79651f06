// Package loading measures how fast the loader delivers a user's own data, over batch sizes and worker counts.
//
// It is the work of tensorbench data bench, and package report shows its result. It times
// the same Loader that users call, so its figures are those that a user's program can have.
package loading

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

// Setting is one way to load.
type Setting struct {
	BatchSize int `json:"batch_size"`
	Workers   int `json:"workers"`
}

// Run is the figures of one setting, for a consumer that takes each batch at once.
type Run struct {
	Setting
	SamplesPerSecond float64 `json:"samples_per_second"`
	BytesPerSecond   float64 `json:"bytes_per_second"` // as delivered
	// FirstBatch is the seconds from a new loader, on a newly opened source, to its first batch.
	FirstBatch float64 `json:"first_batch_seconds"`
	// Stalls is the share of batches that took ten times the usual wait, and a millisecond. LongestWait is in seconds.
	Stalls      float64 `json:"stalls"`
	LongestWait float64 `json:"longest_wait_seconds"`
	// Peak is the most that Go's heap rose, garbage included. Theoretical is the loader's own buffers.
	Peak        int64 `json:"peak_bytes"`
	Theoretical int64 `json:"theoretical_bytes"`
	// Rounds holds the samples a second of each round.
	Rounds  []float64 `json:"rounds"`
	Skipped int       `json:"bad_samples"`
}

// Stages is the seconds of one core that a sample takes in each.
type Stages struct {
	Reading      float64 `json:"reading"`
	Decoding     float64 `json:"decoding"`
	Transforming float64 `json:"transforming"`
}

// Report is the JSON of data bench.
type Report struct {
	Schema   int      `json:"schema"`
	Path     string   `json:"path"`
	Files    int      `json:"files"`
	Samples  int      `json:"samples"`
	Fields   []string `json:"fields"`
	Types    []string `json:"types"`
	Open     float64  `json:"open_seconds"`
	Runs     []*Run   `json:"runs"`
	Best     Setting  `json:"best"`
	Stages   Stages   `json:"stages"`
	Limit    string   `json:"limit"` // the costliest stage
	Warnings []string `json:"warnings"`
}

// Bench says what to measure.
type Bench struct {
	Path     string
	Open     func(context.Context) (*dataset.Source, error)
	Settings []Setting
	Budget   time.Duration
	Progress func(format string, args ...any)
}

const (
	rounds  = 3
	mostBad = 1000
)

// Measure takes the settings in turns, so that a change in the machine hits all alike.
func (b *Bench) Measure(ctx context.Context) (*Report, error) {
	began := time.Now()
	src, err := b.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	r := &Report{Schema: 1, Path: b.Path, Files: len(src.Files), Samples: src.Len(), Open: time.Since(began).Seconds(), Warnings: append([]string{}, src.Notes...)}
	if src.Len() == 0 {
		return nil, errors.New(b.Path + " has no samples")
	}
	for _, f := range src.Fields() {
		r.Fields, r.Types = append(r.Fields, f.Name), append(r.Types, f.String())
	}
	for _, s := range src.Skipped {
		r.Warnings = append(r.Warnings, "column "+s.Name+" is left out: "+s.Reason)
	}
	for _, s := range b.Settings {
		// Batches larger than the data are all the same batch.
		if s.BatchSize = min(s.BatchSize, src.Len()); !slices.ContainsFunc(r.Runs, func(other *Run) bool { return other.Setting == s }) {
			r.Runs = append(r.Runs, &Run{Setting: s})
		}
	}
	deadline, each := time.Now().Add(b.Budget), b.Budget/time.Duration(rounds*len(r.Runs)+4)
	if err := b.findLimit(ctx, r, src, each); err != nil {
		return nil, err
	}
	for round := 0; round < rounds && (round == 0 || time.Now().Before(deadline)); round++ {
		for i, run := range r.Runs {
			b.Progress("round %d of %d, setting %d of %d: batches of %d, %d workers", round+1, rounds, i+1, len(r.Runs), run.BatchSize, run.Workers)
			// A source that opens quickly is opened afresh, so that its cache is empty and counts towards the peak.
			if err := b.sample(ctx, r, run, src, round == 0 && r.Open < each.Seconds(), each); err != nil {
				return nil, err
			}
		}
	}
	r.Best = best(r.Runs).Setting
	return r, nil
}

// best is the cheapest setting within a twentieth of the fastest.
func best(runs []*Run) *Run {
	fastest := slices.MaxFunc(runs, func(a, b *Run) int { return cmp.Compare(a.SamplesPerSecond, b.SamplesPerSecond) })
	near := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.SamplesPerSecond < 0.95*fastest.SamplesPerSecond })
	return slices.MinFunc(near, func(a, b *Run) int {
		return cmp.Or(cmp.Compare(a.Workers, b.Workers), cmp.Compare(a.BatchSize, b.BatchSize))
	})
}

// options shuffle, and turn images into floats as training would.
func options(src *dataset.Source, s Setting, transform bool) []dataset.Option {
	opts := []dataset.Option{dataset.BatchSize(s.BatchSize), dataset.Workers(s.Workers), dataset.Order(src.Shuffled()), dataset.SkipBad(mostBad)}
	for _, f := range src.Fields() {
		if _, notRagged := dataset.Lengths(src, f.Name); transform && f.DType == tensor.Uint8 && len(f.Shape) > 1 && notRagged != nil {
			opts = append(opts, dataset.Apply(f.Name, dataset.Scale(1.0/255)))
		}
	}
	return opts
}

func (b *Bench) sample(ctx context.Context, r *Report, run *Run, src *dataset.Source, afresh bool, length time.Duration) (err error) {
	// With little garbage allowed, the heap's peak is near what is live.
	first := len(run.Rounds) == 0
	if runtime.GC(); first {
		defer debug.SetGCPercent(debug.SetGCPercent(25))
	}
	before := heapBytes()
	if afresh {
		if src, err = b.Open(ctx); err != nil {
			return err
		}
		defer src.Close()
	}
	p, err := pull(ctx, src, options(src, run.Setting, true), len(run.Rounds), length)
	if err != nil {
		return err
	}
	if first {
		run.FirstBatch, run.Peak, run.Theoretical = p.first.Seconds(), max(p.heap-before, int64(p.buffers)), int64(p.buffers)
	}
	if len(p.bad) > 0 && !slices.ContainsFunc(r.Runs, func(other *Run) bool { return other.Skipped > 0 }) {
		r.Warnings = append(r.Warnings, "bad samples are skipped, such as "+p.bad[0].Error())
	}
	run.Rounds, run.Skipped = append(run.Rounds, p.rate()), max(run.Skipped, len(p.bad))
	run.SamplesPerSecond = slices.Sorted(slices.Values(run.Rounds))[len(run.Rounds)/2]
	run.BytesPerSecond = run.SamplesPerSecond * float64(p.bytes) / float64(p.samples)
	run.Stalls, run.LongestWait = p.stalls(), p.longest.Seconds()
	return nil
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// pulled is what one loader has delivered.
type pulled struct {
	samples, bytes, buffers int
	first, longest, elapsed time.Duration
	waits                   [64]int // by their number of bits
	heap                    int64
	bad                     []*dataset.SampleError
}

func (p *pulled) rate() float64 { return float64(p.samples) / p.elapsed.Seconds() }

func (p *pulled) stalls() float64 {
	total, usual, stalled := 0, 0, 0
	for _, n := range p.waits {
		total += n
	}
	for seen := p.waits[0]; 2*seen < total; seen += p.waits[usual] {
		usual++
	}
	for _, n := range p.waits[min(max(usual+4, bits.Len(uint(time.Millisecond))+1), len(p.waits)):] {
		stalled += n
	}
	return float64(stalled) / float64(max(total, 1))
}

// pull takes batches for so long, through as many epochs as that needs. The wait for the first counts too.
func pull(ctx context.Context, ds dataset.Dataset, opts []dataset.Option, seed int, length time.Duration) (*pulled, error) {
	began := time.Now()
	loader, err := dataset.NewLoader(ds, append(opts, dataset.Seed(uint64(seed)))...)
	if err != nil {
		return nil, err
	}
	p, looked := &pulled{buffers: loader.BufferBytes()}, -time.Hour
	for p.elapsed < length {
		for batch, err := range loader.Batches(ctx) {
			if err != nil {
				return nil, err
			}
			now := time.Since(began)
			if p.samples == 0 {
				p.first = now
			} else {
				p.waits[bits.Len(uint(now-p.elapsed))]++
				p.longest = max(p.longest, now-p.elapsed)
			}
			p.samples, p.elapsed = p.samples+batch.Len(), now
			for _, t := range batch.Tensors {
				p.bytes += len(t.Bytes())
			}
			if now > looked+time.Millisecond {
				p.heap, looked = max(p.heap, heapBytes()), now
			}
			if now >= length {
				break
			}
		}
		if bad := loader.Skipped(); p.samples == 0 && len(bad) > 0 {
			return nil, errors.New("no sample can be read: " + bad[0].Error())
		} else if len(bad) > len(p.bad) {
			p.bad = bad
		}
	}
	return p, nil
}
