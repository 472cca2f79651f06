package checkpointer

import "context"

// StoreStats describe the checkpoints that a store holds now.
type StoreStats struct {
	Checkpoints int
	Unreadable  int // files with a bad header, which no other figure counts

	// These are over the stored checkpoints that a flush made, and 0 without any.
	MeanNorm float64
	MaxNorm  float64

	RawBytes    int64 // of the tensors in memory
	StoredBytes int64 // of the files, headers included
}

// AccumulatorStats describe an [Accumulator] and its store.
type AccumulatorStats struct {
	StoreStats
	Accumulated    int64 // gradients accepted since the accumulator was made
	PendingTensors int   // gradients accepted since the last flush
}

// Stats reads the header of each stored checkpoint.
func (s *Store) Stats(ctx context.Context) (StoreStats, error) {
	infos, unreadable, err := s.list(ctx)
	if err != nil {
		return StoreStats{}, err
	}
	stats := StoreStats{Checkpoints: len(infos), Unreadable: len(unreadable)}
	flushed := 0.0
	for _, info := range infos {
		stats.RawBytes += info.RawBytes
		stats.StoredBytes += info.StoredBytes
		if info.Flushed {
			flushed++
			stats.MeanNorm += (info.Norm - stats.MeanNorm) / flushed // a plain sum could overflow
			stats.MaxNorm = max(stats.MaxNorm, info.Norm)
		}
	}
	return stats, nil
}

// Stats returns the accumulator's counts, with the figures of its store.
func (a *Accumulator[T]) Stats(ctx context.Context) (AccumulatorStats, error) {
	a.window.Lock()
	defer a.window.Unlock()
	stats := AccumulatorStats{Accumulated: a.accumulated.Load()}
	for _, l := range a.layers {
		stats.PendingTensors += l.count
	}
	var err error
	stats.StoreStats, err = a.Store().Stats(ctx)
	return stats, err
}
