package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// isSkippable is false for what is no fault of one sample. What is unsupported is most often a whole kind of file.
func (p *plan) isSkippable(ctx context.Context, err error) (*SampleError, bool) {
	sample, ok := errors.AsType[*SampleError](err)
	if errors.Is(err, ErrUnsupported) && !p.skipUnsupported {
		return sample, false
	}
	return sample, ok && ctx.Err() == nil && !errors.Is(err, fs.ErrClosed)
}

// leaveOutBad fills a failed batch again, a sample at a time, and closes the gaps. Each keeps the draws of its own position.
func (f *filler) leaveOutBad(ctx context.Context, b *buffer, p pass, from int) {
	kept := 0
	for i := range b.indices {
		f.fillPart(ctx, tile{b, i, i + 1}, p, from)
		if sample, ok := f.isSkippable(ctx, b.err); ok {
			b.skipped, b.err = append(b.skipped, sample), nil
			continue
		} else if b.err != nil {
			return
		}
		for _, t := range b.tensors {
			copy(t.Index(kept).Bytes(), t.Index(i).Bytes())
		}
		b.indices[kept], kept = b.indices[i], kept+1
	}
	b.indices = b.indices[:kept]
}

// Skipped returns the samples that [SkipBad] has left out of the epoch of the last batch, with the reasons.
func (l *Loader) Skipped() []*SampleError {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.skipped)
}

// noteSkipped fails, and notes nothing, if the batch takes the epoch past its limit.
func (l *Loader) noteSkipped(epoch, position int, more []*SampleError) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if epoch != l.skippedEpoch || position == 0 {
		l.skipped, l.skippedEpoch = nil, epoch
	}
	if room := l.plan.skipLimit - len(l.skipped); len(more) > room {
		return fmt.Errorf("more than the limit of %d bad samples in an epoch: %w", l.plan.skipLimit, more[room])
	}
	l.skipped = append(l.skipped, more...)
	return nil
}
