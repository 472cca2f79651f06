package checkpointer

import (
	"errors"
	"math"
	"slices"
)

// score ranks a checkpoint by BestMetric. Lower is better, and NaN is unranked.
func (o StoreOptions) score(info Info) float64 {
	value, ok := info.Metrics[o.BestMetric]
	switch {
	case !ok || o.BestMetric == "":
		return math.NaN()
	case o.HigherIsBetter:
		return -value
	}
	return value
}

// bestOf returns the index of the first lowest score, or -1 if all are NaN.
func bestOf(scores []float64) int {
	best := -1
	for i, score := range scores {
		if !math.IsNaN(score) && (best < 0 || score < scores[best]) {
			best = i
		}
	}
	return best
}

// expired returns the files that no rule keeps. They are given oldest first.
func (o StoreOptions) expired(files []storedFile, scores []float64) (expired []storedFile) {
	best := bestOf(scores)
	for i, f := range files[:max(0, len(files)-o.Keep)] {
		if i != best && (o.KeepEvery == 0 || f.id%int64(o.KeepEvery) != 0) {
			expired = append(expired, f)
		}
	}
	return expired
}

// prune deletes the expired checkpoints. A file whose header cannot be read is
// neither counted nor deleted: it may be the best one, or not ours at all.
func (s *Store) prune() error {
	files, err := s.scan()
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f storedFile) bool { return !s.learnScore(f) })
	scores := make([]float64, len(files))
	for i, f := range files {
		scores[i] = s.scores[f.id]
	}
	expired, err := s.sparedForRanks(s.opts.expired(files, scores))
	for _, f := range expired {
		err = errors.Join(err, s.remove(f.path))
		delete(s.scores, f.id)
	}
	return err
}

func (s *Store) learnScore(f storedFile) bool {
	if _, ok := s.scores[f.id]; ok {
		return true
	}
	info, err := s.readInfo(f)
	if err == nil {
		s.scores[f.id] = s.opts.score(info)
	}
	return err == nil
}
