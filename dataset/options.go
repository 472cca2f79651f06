package dataset

import "slices"

// Option configures a [Loader].
type Option struct{ apply func(*config) }

type config struct {
	batchSize       int
	dropLast        bool
	workers         int
	prefetch        *int
	seed            uint64
	sampler         Sampler
	applications    []application
	skipLimit       int
	skipUnsupported bool
	trims           [][2]string
}

type application struct {
	fields     []string
	transforms []Transform
}

// BatchSize sets the number of samples in a batch. The default is 1.
func BatchSize(n int) Option { return Option{func(c *config) { c.batchSize = n }} }

// DropLast leaves out an epoch's last batch if it is not full.
func DropLast() Option { return Option{func(c *config) { c.dropLast = true }} }

// Workers sets the number of goroutines that fill batches in the background.
// With 0, each batch is filled by the caller when it is due. The default is
// one fewer than GOMAXPROCS, from 1 to 8. A dataset that waits on a disk or a
// network gains from more.
func Workers(n int) Option { return Option{func(c *config) { c.workers = n }} }

// Prefetch bounds the batches that are ready or being filled while the caller
// holds one, and so the workers that can be busy. The default is twice the
// number of workers, plus one. Without workers it has no effect.
func Prefetch(batches int) Option { return Option{func(c *config) { c.prefetch = &batches }} }

// Seed sets the seed of the order and of all transforms. The default is 0.
func Seed(seed uint64) Option { return Option{func(c *config) { c.seed = seed }} }

// Order sets the sampler. The default is [Sequential].
func Order(s Sampler) Option { return Option{func(c *config) { c.sampler = s }} }

// SkipBad leaves a sample that cannot be read or transformed out of its batch, which is then
// shorter, or is not delivered if it has no other. Past limit such samples in one epoch, the
// loop ends with an error. [Loader.Skipped] names them. A sound sample of a kind that cannot
// be read, whose error wraps [ErrUnsupported], still ends the loop.
func SkipBad(limit int) Option { return Option{func(c *config) { c.skipLimit = limit }} }

// SkipUnsupported lets [SkipBad] also leave out sound samples that cannot be read, such as a GIF named .jpg.
func SkipUnsupported() Option { return Option{func(c *config) { c.skipUnsupported = true }} }

// TrimPadding cuts the first axis of a field to the longest sample of each batch. lengths names
// an int64 scalar field. The ragged fields of a [Source] are trimmed without it.
func TrimPadding(field, lengths string) Option {
	return Option{func(c *config) { c.trims = append(c.trims, [2]string{field, lengths}) }}
}

// Apply passes the named field through the transforms, in order, after those
// of any earlier Apply.
func Apply(field string, transforms ...Transform) Option {
	return ApplyJointly([]string{field}, transforms...)
}

// ApplyJointly is [Apply] for several fields that get the same random draws,
// as an image and its mask need for a flip or a crop.
func ApplyJointly(fields []string, transforms ...Transform) Option {
	a := application{slices.Clone(fields), slices.Clone(transforms)}
	return Option{func(c *config) { c.applications = append(c.applications, a) }}
}
