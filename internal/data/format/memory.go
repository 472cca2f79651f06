package format

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"sync"

	"github.com/tensorbench/tensorbench/internal/sys/mmap"
)

var systemMemory = sync.OnceValue(readSystemMemory)

func memoryLimit() float64 {
	return float64(min(systemMemory(), debug.SetMemoryLimit(-1), math.MaxInt/2))
}

// CheckFits refuses to read more bytes into memory than the machine, its
// container or GOMEMLIMIT allows. Running out would end the whole process.
// With a Spill, it refuses only an absurd size.
func CheckFits(ctx context.Context, bytes float64) error {
	const largestSpill = 1 << 43
	spill, _ := ctx.Value(spillKey{}).(*Spill)
	switch limit := memoryLimit(); {
	case spill != nil && bytes > min(largestSpill, math.MaxInt/2):
		return Unsupportedf("it needs %.0f MiB, which is past the limit of %d TiB", bytes/(1<<20), largestSpill>>40)
	case spill == nil && bytes > limit:
		return Unsupportedf("it needs %.0f MiB of memory, and this process may use %.0f MiB; split it, "+
			"or save it with tensorbench data convert as .safetensors, which is mapped", bytes/(1<<20), limit/(1<<20))
	}
	return nil
}

// A Spill lets readers keep what they decode in scratch files, which the system writes out and drops as it needs the room.
type Spill struct {
	dir string

	mu      sync.Mutex
	inHeap  float64
	regions []*mmap.Region
}

type spillKey struct{}

// WithSpill returns a context whose reads spill into dir. Their results last until Close.
func WithSpill(ctx context.Context, dir string) (context.Context, *Spill) {
	s := &Spill{dir: dir}
	return context.WithValue(ctx, spillKey{}, s), s
}

// Close frees the scratch files.
func (s *Spill) Close() (err error) {
	for _, r := range s.regions {
		err = errors.Join(err, r.Close())
	}
	return err
}

// Allocate returns zeroed bytes, aligned for any element. Under a Spill, only the first few MiB come from the heap.
func Allocate(ctx context.Context, size int) ([]byte, error) {
	if s, ok := ctx.Value(spillKey{}).(*Spill); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		if size > 1<<16 && s.inHeap+float64(size) > min(memoryLimit()/8, 64<<20) {
			r, err := mmap.Scratch(s.dir, size)
			if err == nil {
				s.regions = append(s.regions, r)
				return r.Data, nil
			} else if float64(size) > memoryLimit() {
				return nil, fmt.Errorf("making a scratch file of %d MiB: %w", size>>20, err)
			}
		}
		s.inHeap += float64(size)
	}
	return make([]byte, (size+7)&^7)[:size:size], nil
}

// Spills reports whether large results go to scratch files, each of which takes a mapping.
func Spills(ctx context.Context) bool { return ctx.Value(spillKey{}) != nil }
