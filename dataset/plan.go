package dataset

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

// tileBytes bounds the samples that pass through the transforms together, so
// that the results between steps stay in the first-level cache.
const tileBytes = 8 << 10

// plan is the recipe for a batch. It does not change once made.
type plan struct {
	dataset         Dataset
	shard           *sharded
	chains          []chain // one for each field
	resident        bool    // the dataset is made of tensors
	tile            int     // samples that pass through the steps together
	trims           []trim
	skipLimit       int
	skipUnsupported bool
	table           *source.Table // if the dataset reads many samples at once
	files           []lender      // whose memory a resident dataset is
}

// chain makes one field of a batch.
type chain struct {
	source Field
	rows   rowFunc     // if the dataset is resident
	fused  *normalizer // applied while gathering
	loaded Field       // what gathering or reading gives
	steps  []step
}

type step struct {
	transform   Transform
	in, out     Field
	apply       TransformFunc
	stream      uint64
	elementwise bool // takes many samples at once and draws nothing
}

func (c *chain) output() Field {
	if len(c.steps) == 0 {
		return c.loaded
	}
	return c.steps[len(c.steps)-1].out
}

func newPlan(ds Dataset, c *config, batchSize int) (*plan, error) {
	fields := ds.Fields()
	if err := checkFields(fields); err != nil {
		return nil, err
	}
	p := &plan{dataset: ds, shard: shardOf(c.sampler), tile: batchSize, skipLimit: c.skipLimit, skipUnsupported: c.skipUnsupported, files: lendersOf(ds)}
	if s, ok := ds.(*Source); ok {
		p.table = s.table
	}
	for i, field := range fields {
		p.chains = append(p.chains, chain{source: field, loaded: field, rows: residentRows(ds, i)})
	}
	p.resident = p.chains[0].rows != nil
	if err := p.bind(c.applications); err != nil {
		return nil, err
	}
	for i := range p.chains {
		chain := &p.chains[i]
		chain.fuseGather()
		for _, s := range chain.steps {
			p.tile = min(p.tile, max(1, tileBytes/max(1, product(s.in.Shape)*s.in.DType.Size())))
		}
	}
	return p, p.findTrims(c.trims)
}

func (p *plan) bind(applications []application) error {
	applied := map[string]uint64{}
	for _, a := range applications {
		for _, name := range a.fields {
			i := slices.IndexFunc(p.chains, func(c chain) bool { return c.source.Name == name })
			if i < 0 {
				return fmt.Errorf("%w: field %q to transform; the dataset has %v", ErrNotFound, name, p.dataset.Fields())
			}
			// A stream goes by field and place, so that changing one field's
			// transforms leaves the draws of the others alone.
			first := fnv.New64a()
			first.Write([]byte(a.fields[0]))
			for j, t := range a.transforms {
				if err := p.chains[i].add(t, deriveKey(first.Sum64(), applied[a.fields[0]]+uint64(j))); err != nil {
					return fmt.Errorf("transform %d of field %q: %w", j+1, name, err)
				}
			}
		}
		if len(a.fields) == 0 {
			return invalidf("ApplyJointly names no field")
		}
		applied[a.fields[0]] += uint64(len(a.transforms))
	}
	return nil
}

// add appends t, merged with the step before it where one pass can do both.
func (c *chain) add(t Transform, stream uint64) error {
	if t == nil {
		return invalidf("the transform is nil")
	}
	in := c.output()
	if to, ok := t.(conversion); ok {
		if to.dtype == in.DType {
			return nil
		}
		if _, vectorised := kernelSources[in.DType]; vectorised && to.dtype == tensor.Float32 {
			t = Scale(1)
		}
	}
	out, apply, err := t.Bind(Field{in.Name, in.DType, slices.Clone(in.Shape)})
	if err != nil {
		return err
	}
	if apply == nil {
		return invalidf("the transform's function is nil")
	}
	if _, err := tensor.ByteSize(out.DType, out.Shape...); err != nil {
		return err
	}
	out.Name = in.Name

	second, isAffine := t.(affine)
	if last := len(c.steps) - 1; isAffine && last >= 0 {
		if first, ok := c.steps[last].transform.(affine); ok {
			if both, ok := first.then(second); ok {
				c.steps = c.steps[:last]
				return c.add(both, stream)
			}
		}
	}
	_, isConvert := t.(conversion)
	c.steps = append(c.steps, step{t, in, out, apply, stream, isAffine || isConvert})
	return nil
}

// fuseGather moves a leading normalisation into the gather. Short rows are
// better gathered first and then converted in one call.
func (c *chain) fuseGather() {
	if c.rows == nil || len(c.steps) == 0 || product(c.source.Shape) < 32 {
		return
	}
	if a, ok := c.steps[0].transform.(affine); ok {
		if n, err := a.prepare(c.source); err == nil && n.vectorised {
			c.fused, c.loaded, c.steps = n, c.steps[0].out, c.steps[1:]
		}
	}
}

// isQuick reports whether a batch is sure not to take long: it is small, and
// runs none of the user's code for its samples.
func (p *plan) isQuick(batchBytes int) bool {
	for _, c := range p.chains {
		for _, s := range c.steps {
			switch s.transform.(type) {
			case affine, conversion, crop, bindFunc:
			default:
				return false
			}
		}
	}
	return p.resident && batchBytes <= 1<<20
}
