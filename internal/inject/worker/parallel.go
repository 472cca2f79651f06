package worker

import (
	"sync"
	"sync/atomic"
	"testing"
)

// crew is the goroutines of one call of RunParallel that are in their loops. The last to end a turn hands over.
// One that has not come to its loop is not waited for, since it may be waiting for the others.
type crew struct {
	mu     sync.Mutex
	turned *sync.Cond

	counter          *atomic.Uint64 // package testing's, of the iterations that were given out
	limit, total     int
	members, waiting int
	ended            bool
	most             int // of members
}

// Member is one goroutine's loop over pb.Next.
type Member struct {
	p     *pacer // nil if the loop runs in one piece
	limit *uint64
	begun bool
}

// Join is called before the loop, and Leave is deferred.
func Join(pb *testing.PB) Member {
	p := paced.Load()
	if p == nil || p.busy.Load() {
		return Member{}
	}
	c := &p.crew
	c.mu.Lock()
	defer c.mu.Unlock()
	counter, limit := privateOfParallel(pb)
	if counter == nil || !p.private.known || c.members > 0 && counter != c.counter {
		return Member{}
	}
	if counter != c.counter {
		c.counter, c.total, c.ended = counter, int(*limit), false
		p.enter(c.total)
		c.limit = p.take(c.total)
	}
	c.members++
	c.most = max(c.most, c.members)
	return Member{p: p, limit: limit}
}

// Next reports whether the loop goes on. It waits until every member has ended the turn.
func (m *Member) Next() bool {
	first := !m.begun
	if m.begun = true; m.p == nil {
		return first
	}
	c := &m.p.crew
	c.mu.Lock()
	defer c.mu.Unlock()
	if ended := c.limit; !first {
		if ended == c.total {
			return false
		}
		c.waiting++
		for m.p.advance(); c.limit == ended; {
			c.turned.Wait()
		}
	}
	*m.limit = uint64(c.limit)
	return true
}

// Leave also ends the membership of a goroutine that fails.
func (m *Member) Leave() {
	if m.p == nil {
		return
	}
	c := &m.p.crew
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members--
	if m.p.advance(); c.members == 0 && c.limit == c.total && !c.ended {
		c.ended = true
		m.p.leave(c.total)
	}
}

// advance starts the next turn if all members wait for it.
func (p *pacer) advance() {
	c := &p.crew
	if c.waiting == 0 || c.waiting < c.members {
		return
	}
	c.counter.Store(uint64(c.limit)) // each member has counted past the limit
	c.limit += p.take(c.total - c.limit)
	c.waiting = 0
	c.turned.Broadcast()
}
