// Package dataset turns files and tensors into batches for training and
// inference.
//
// A [Dataset] is a numbered collection of samples. Get one from a file with
// [Open], from a folder of shards or images with [OpenSource], from memory with [FromTensors], from nothing with [Synthetic], or by
// implementing the interface. [Concat], [Subset] and [Split] rearrange
// datasets without copying them.
//
// A [Loader] reads a dataset in the order of a [Sampler], passes each sample
// through any [Transform], and delivers batches:
//
//	for batch, err := range loader.Batches(ctx) {
//		if err != nil {
//			return err
//		}
//		train(batch.Field("image"), batch.Field("label"))
//	}
//
// Order and augmentation depend on the seed and the epoch alone, never on the
// number of workers or ranks, so a [State] of a few numbers resumes a run exactly.
package dataset
