package checkpointer_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/tensor"
)

// Micro-batches of 6 and 2 samples give the mean over all 8.
func ExampleAccumulator_Reduce() {
	acc, err := checkpointer.NewAccumulator[float32](checkpointer.AccumulatorOptions{Mode: checkpointer.WeightedMean})
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(
		acc.AddWeighted("dense", []float32{1, 0}, 6),
		acc.AddWeighted("dense", []float32{5, 4}, 2),
	)
	if err != nil {
		log.Fatal(err)
	}
	grads, err := acc.Reduce()
	if err != nil {
		log.Fatal(err)
	}
	for _, layer := range grads.Layers {
		fmt.Println(layer.Name, layer.Values)
	}
	// Output: dense [2 1]
}

func ExampleAccumulator_Flush() {
	ctx := context.Background()
	acc, err := checkpointer.NewAccumulator[float32](checkpointer.AccumulatorOptions{ClipNorm: 5})
	if err != nil {
		log.Fatal(err)
	}
	for _, grad := range [][]float32{{30, 40}, {3, 0}} {
		if err := acc.Add("dense", grad); err != nil {
			log.Fatal(err)
		}
		c, err := acc.Flush(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(c.ID, tensor.MustValues[float32](c.Tensors["dense"]), c.UnclippedNorm, c.Norm)
	}
	fmt.Println(acc.Store().Diff(ctx, 0, 1))
	// Output:
	// 0 [3 4] 50 5
	// 1 [3 0] 3 3
	// {[{dense changed 4}] 4} <nil>
}

// A run that resumes where the one before it stopped.
func ExampleStore() {
	dir, err := os.MkdirTemp("", "checkpoints")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	train := func(ctx context.Context, steps int64) (err error) {
		store, err := checkpointer.Open(dir, checkpointer.StoreOptions{Keep: 3})
		if err != nil {
			return err
		}
		// Close waits for the last save, and returns its error.
		defer func() { err = errors.Join(err, store.Close()) }()

		state, step := map[string]tensor.Tensor{"weights": tensor.Vector([]float32{0, 0})}, int64(0)
		if c, err := store.Latest(ctx); err == nil {
			state, step = c.Tensors, c.Step
		} else if !errors.Is(err, checkpointer.ErrNotFound) {
			return err
		}
		weights := tensor.MustValues[float32](state["weights"])
		fmt.Println("starting at step", step, "with", weights)
		for step < steps {
			weights[0]++
			step++
			if err := store.SaveAsync(ctx, state, checkpointer.Step(step)); err != nil {
				return err
			}
		}
		return nil
	}
	fmt.Println(errors.Join(train(context.Background(), 5), train(context.Background(), 8)))
	// Output:
	// starting at step 0 with [0 0]
	// starting at step 5 with [5 0]
	// <nil>
}
