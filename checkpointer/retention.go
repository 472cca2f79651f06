package checkpointer

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
)

// score ranks a checkpoint by BestMetric. Lower is better, and NaN is unranked.
func (r rules) score(info Info) float64 {
	value, ok := info.Metrics[r.BestMetric]
	switch {
	case !ok || r.BestMetric == "":
		return math.NaN()
	case r.HigherIsBetter:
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
func (r rules) expired(files []storedFile, scores []float64) (expired []storedFile) {
	best := bestOf(scores)
	for i, f := range files[:max(0, len(files)-r.Keep)] {
		switch {
		case i == best:
		case f.id < r.KeepBefore:
		case r.KeepEvery > 0 && f.id%int64(r.KeepEvery) == 0:
		default:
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
	expired, err := s.sparedForRanks(s.sparedFromNaN(files, s.rules.expired(files, scores)))
	for _, f := range expired {
		err = errors.Join(err, s.remove(f.path))
		delete(s.scores, f.id)
		delete(s.holdsNaN, f.id)
	}
	return err
}

// sparedFromNaN takes out of the expired files the newest that holds no NaN, so that a run that diverges can go back to it.
// One whose values cannot be read is spared too, but is no substitute.
func (s *Store) sparedFromNaN(files, expired []storedFile) []storedFile {
	for i := len(files) - 1; i >= 0 && len(expired) > 0; i-- {
		holdsNaN, err := s.learnNaN(files[i])
		if holdsNaN {
			continue
		}
		if expired = slices.DeleteFunc(expired, func(f storedFile) bool { return f == files[i] }); err == nil {
			break
		}
	}
	return expired
}

// learnNaN reads the values only of a file that another process saved.
func (s *Store) learnNaN(f storedFile) (holdsNaN bool, _ error) {
	if holdsNaN, ok := s.holdsNaN[f.id]; ok {
		return holdsNaN, nil
	}
	r, err := s.openStored(f)
	if err != nil {
		return false, err
	}
	defer r.Close()
	for i := 0; i < len(r.Tensors) && !holdsNaN; i++ {
		t, err := r.loadOne(context.Background(), r.Tensors[i])
		if err != nil {
			return false, err
		}
		holdsNaN = ckptfile.HoldsNaN(t.DType(), t.Bytes())
	}
	s.holdsNaN[f.id] = holdsNaN
	return holdsNaN, nil
}

func (s *Store) learnScore(f storedFile) bool {
	if _, ok := s.scores[f.id]; ok {
		return true
	}
	info, err := s.readInfo(f)
	if err == nil {
		s.scores[f.id] = s.rules.score(info)
	}
	return err == nil
}
