package profiler

import "errors"

// Metrics are the figures of a training loop, such as "loss". They may be nil.
type Metrics map[string]float64

// A Callback is told of each step of a training loop. The loop asks ShouldStop
// after each batch and epoch. Embed [NopCallback] to write only some hooks.
type Callback interface {
	OnTrainBegin()
	OnTrainEnd()
	OnEpochBegin(epoch int)
	OnEpochEnd(epoch int, metrics Metrics)
	OnBatchBegin(batch int)
	OnBatchEnd(batch int, metrics Metrics)
	OnValidationEnd(epoch int, metrics Metrics)
	// ShouldStop returns the reason to stop training, or nil to go on.
	ShouldStop() error
}

// NopCallback is a [Callback] that does nothing.
type NopCallback struct{}

func (NopCallback) OnTrainBegin()                {}
func (NopCallback) OnTrainEnd()                  {}
func (NopCallback) OnEpochBegin(int)             {}
func (NopCallback) OnEpochEnd(int, Metrics)      {}
func (NopCallback) OnBatchBegin(int)             {}
func (NopCallback) OnBatchEnd(int, Metrics)      {}
func (NopCallback) OnValidationEnd(int, Metrics) {}
func (NopCallback) ShouldStop() error            { return nil }

// Callbacks is a [Callback] that calls each of its members in order, skipping nil.
type Callbacks []Callback

func (cs Callbacks) each(hook func(Callback)) {
	for _, c := range cs {
		if c != nil {
			hook(c)
		}
	}
}

func (cs Callbacks) OnTrainBegin()          { cs.each(Callback.OnTrainBegin) }
func (cs Callbacks) OnTrainEnd()            { cs.each(Callback.OnTrainEnd) }
func (cs Callbacks) OnEpochBegin(epoch int) { cs.each(func(c Callback) { c.OnEpochBegin(epoch) }) }
func (cs Callbacks) OnBatchBegin(batch int) { cs.each(func(c Callback) { c.OnBatchBegin(batch) }) }

func (cs Callbacks) OnEpochEnd(epoch int, metrics Metrics) {
	cs.each(func(c Callback) { c.OnEpochEnd(epoch, metrics) })
}

func (cs Callbacks) OnBatchEnd(batch int, metrics Metrics) {
	cs.each(func(c Callback) { c.OnBatchEnd(batch, metrics) })
}

func (cs Callbacks) OnValidationEnd(epoch int, metrics Metrics) {
	cs.each(func(c Callback) { c.OnValidationEnd(epoch, metrics) })
}

// ShouldStop joins the reasons of all members.
func (cs Callbacks) ShouldStop() (reasons error) {
	cs.each(func(c Callback) {
		if err := c.ShouldStop(); err != nil {
			reasons = errors.Join(reasons, err)
		}
	})
	return reasons
}
