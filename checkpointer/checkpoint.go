package checkpointer

import (
	"maps"
	"time"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
	"github.com/tensorbench/tensorbench/tensor"
)

// Checkpoint is a checkpoint with its values. The caller owns the tensors.
type Checkpoint struct {
	Info
	Tensors map[string]tensor.Tensor
}

// Info describes a checkpoint without its values.
type Info struct {
	ID       int64 // counted from 0 in order of saving
	Step     int64
	Time     time.Time
	Metadata map[string]string
	Metrics  map[string]float64
	Layers   []Layer // every tensor, in name order

	// Flushed is true if [Accumulator.Flush] made the checkpoint. Only then are
	// the norms set, here and in Layers.
	Flushed       bool
	Norm          float64 // global L2 norm of the stored values
	UnclippedNorm float64 // the same before clipping

	// Checksum covers the tensors' names, types, shapes and values. It is the
	// same for the same tensors, whenever and however they were saved.
	Checksum    string
	File        string // in a memory store, only a name
	Compressed  bool
	RawBytes    int64 // of the tensors in memory
	StoredBytes int64 // of the file, header included
}

// Ratio returns RawBytes / StoredBytes, the measured gain of compression.
func (i Info) Ratio() float64 { return float64(i.RawBytes) / float64(max(i.StoredBytes, 1)) }

// Layer describes one tensor of a checkpoint.
type Layer struct {
	Name  string
	DType tensor.DType
	Shape []int
	Norm  float64
}

func describe(path string, s *ckptfile.Summary) Info {
	info := Info{
		ID: s.ID, Step: s.Step, Time: s.Time, Metadata: s.Metadata, Metrics: map[string]float64{},
		Checksum: s.Checksum(), File: path, Compressed: s.Compressed, StoredBytes: s.Size,
	}
	for name, value := range s.Metrics {
		info.Metrics[name] = float64(value)
	}
	var norms map[string]float64
	if g := s.Gradient; g != nil {
		info.Flushed, info.Norm, info.UnclippedNorm, norms = true, g.Norm, g.UnclippedNorm, g.LayerNorms
	}
	for _, t := range s.Tensors {
		info.Layers = append(info.Layers, Layer{t.Name, t.DType, t.Shape, norms[t.Name]})
		info.RawBytes += int64(t.Size)
	}
	return info
}

// A SaveOption adds something to the checkpoint that is being saved or flushed.
type SaveOption struct{ apply func(*labels) }

// labels are what a checkpoint holds besides its tensors.
type labels struct {
	step     int64
	metadata map[string]string
	metrics  map[string]ckptfile.Metric
	gradient *ckptfile.Gradient
}

func newLabels(step int64, opts []SaveOption) labels {
	l := labels{step: step, metadata: map[string]string{}, metrics: map[string]ckptfile.Metric{}}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&l)
		}
	}
	return l
}

// Step sets the training step. Without it, a save has step 0 and a flush has
// the number of gradients added so far. Steps may repeat or go back.
func Step(step int64) SaveOption { return SaveOption{func(l *labels) { l.step = step }} }

// Metric records a measurement, such as a loss, for StoreOptions.BestMetric to rank.
func Metric(name string, value float64) SaveOption {
	return SaveOption{func(l *labels) { l.metrics[name] = ckptfile.Metric(value) }}
}

// Metadata records UTF-8 text, such as a loader's position. Keys must not start
// with "tensorbench.".
func Metadata(metadata map[string]string) SaveOption {
	return SaveOption{func(l *labels) { maps.Copy(l.metadata, metadata) }}
}
