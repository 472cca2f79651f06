package benchmarks

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/tensorbench/tensorbench/internal/sys/launch"
)

const (
	// mostLate is how long after their time half of the requests may begin.
	mostLate = 10 * time.Millisecond
	// mostBehind ends a window whose schedule is lost.
	mostBehind = 2 * time.Second
)

// generator sends requests, and keeps their times in histograms, whose size is fixed.
type generator struct {
	Traffic
	request func(context.Context) error
	ctx     context.Context
	cancel  context.CancelFunc

	due       chan time.Time // to the clients, of which as many are started as are needed
	clients   int
	underWay  sync.WaitGroup
	abandoned bool

	mu            sync.Mutex
	latency, late *hdrhistogram.Histogram
	serving       time.Duration // of all requests, from their real start
	failures      int
	firstErr      error
}

func newGenerator(ctx context.Context, traffic Traffic, request func(context.Context) error) *generator {
	g := &generator{Traffic: traffic, request: request, due: make(chan time.Time)}
	g.latency, g.late = hdrhistogram.New(1, int64(time.Hour), 3), hdrhistogram.New(1, int64(time.Hour), 1)
	g.ctx, g.cancel = context.WithCancel(ctx)
	return g
}

func (g *generator) stop() {
	g.cancel()
	close(g.due)
}

func (g *generator) reset() {
	g.latency.Reset()
	g.late.Reset()
	g.serving, g.abandoned = 0, false
}

// window returns once all of its requests have ended, or are long past their timeout.
func (g *generator) window(length time.Duration) {
	if g.Rate > 0 {
		g.sendOnSchedule(length)
	} else {
		g.sendAtOnce(length)
	}
	ended := make(chan struct{})
	go func() { g.underWay.Wait(); close(ended) }()
	select {
	case <-ended:
	case <-time.After(length + 2*g.Timeout):
		g.fail(fmt.Errorf("it has not returned after its Timeout of %v", g.Timeout))
	}
}

func (g *generator) sendAtOnce(length time.Duration) {
	end := time.Now().Add(length)
	for range g.Clients {
		g.underWay.Go(func() {
			for first := true; first || time.Now().Before(end) && g.ctx.Err() == nil; first = false {
				g.send(time.Now())
			}
		})
	}
}

func (g *generator) sendOnSchedule(length time.Duration) {
	began := time.Now()
	for i := 0.0; i < length.Seconds()*g.Rate && g.ctx.Err() == nil; i++ {
		due := began.Add(time.Duration(i / g.Rate * float64(time.Second)))
		for time.Until(due) > 0 {
			launch.Sleep(time.Until(due))
		}
		if g.abandoned = time.Since(due) > mostBehind; g.abandoned || !g.handOut(due) {
			return
		}
	}
}

// handOut gives a request to an idle client, or to a new one, or else waits for one.
func (g *generator) handOut(due time.Time) bool {
	g.underWay.Add(1)
	select {
	case g.due <- due:
		return true
	default:
	}
	if g.clients < g.Clients {
		g.clients++
		go func() {
			for more := true; more; due, more = <-g.due {
				g.send(due)
				g.underWay.Done()
			}
		}()
		return true
	}
	select {
	case g.due <- due:
		return true
	case <-time.After(2 * g.Timeout):
		g.underWay.Done()
		return false
	}
}

func (g *generator) send(due time.Time) {
	ctx, cancel := context.WithTimeout(g.ctx, g.Timeout)
	defer cancel()
	began := time.Now()
	err := g.request(ctx)
	ended := time.Now()
	if err != nil {
		g.fail(err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.serving += ended.Sub(began)
	_ = g.latency.RecordValue(int64(min(ended.Sub(due), time.Hour))) // it is in range
	_ = g.late.RecordValue(int64(min(began.Sub(due), time.Hour)))
}

func (g *generator) fail(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failures++; g.firstErr == nil {
		g.firstErr = err
	}
}

// failure says why there is no latency to report, if there is none.
func (g *generator) failure() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	sent := g.latency.TotalCount()
	if g.failures > 0 {
		return fmt.Errorf("%d of %d requests failed; the first: %w", g.failures, max(sent, int64(g.failures)), g.firstErr)
	}
	late := time.Duration(g.late.ValueAtPercentile(50))
	// By Little's law, the service needs so many clients. If they are all in use, a late start is its own queue.
	queued := g.Rate*g.serving.Seconds()/float64(max(sent, 1)) > 0.9*float64(g.Clients)
	switch {
	case queued && g.abandoned:
		return fmt.Errorf("the service does not answer %g requests a second from %d clients: lower the Rate, or raise Clients", g.Rate, g.Clients)
	case !queued && (g.abandoned || late > mostLate):
		return fmt.Errorf("the generator could not keep the rate of %g requests a second, so there is no latency: half of them began %v late or more; lower the Rate", g.Rate, late.Round(time.Millisecond))
	}
	return nil
}
