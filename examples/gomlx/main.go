// Gomlx trains a GoMLX model from a tensorbench loader, and keeps it in a tensorbench store.
// It can be killed at any moment: run again, it ends with the same weights as an unbroken run.
//
//	go -C examples/gomlx run . --checkpoints DIR --steps N
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train"
	"github.com/gomlx/gomlx/ml/train/loss"
	"github.com/gomlx/gomlx/ml/train/optimizer"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/dataset"
)

func main() {
	dir := flag.String("checkpoints", "", "`folder` to save in and resume from (required)")
	steps := flag.Int64("steps", 200, "optimiser steps in all, earlier runs included")
	if flag.Parse(); *dir == "" || *steps < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), *dir, *steps); err != nil {
		fmt.Fprintln(os.Stderr, "gomlx:", err)
		os.Exit(2)
	}
}

func classifier(scope *model.Scope, x *graph.Node) *graph.Node {
	return layers.DenseWithBias(scope.In("output"), activation.Relu(layers.DenseWithBias(scope.In("hidden"), x, 32)), 10)
}

func run(ctx context.Context, dir string, steps int64) (err error) {
	data, err := dataset.Synthetic(1, 1024, 16)
	if err != nil {
		return err
	}
	loader, err := dataset.NewLoader(data, dataset.BatchSize(32), dataset.Order(dataset.Shuffled()), dataset.Apply("x", dataset.GaussianNoise(0.1)))
	if err != nil {
		return err
	}
	backend, err := gobackend.New("")
	if err != nil {
		return err
	}
	store, err := checkpointer.Open(dir, checkpointer.StoreOptions{Keep: 2})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	variables := model.NewStore()
	step, err := resume(ctx, store, variables, loader)
	if err != nil {
		return err
	}
	trainer := train.NewTrainer(backend, variables, classifier, loss.SparseCategoricalCrossEntropyLogits, optimizer.Adam().LearningRate(0.01).Done(), nil, nil)
	for step < steps {
		for batch, err := range loader.Batches(ctx) {
			if err != nil {
				return err
			}
			metrics, err := trainer.TrainStep(train.Batch{
				Inputs: []*tensors.Tensor{toGoMLX(batch.Tensors[0])}, Labels: []*tensors.Tensor{toGoMLX(batch.Tensors[1], 1)},
			})
			if err != nil {
				return err
			}
			if step++; step%10 == 0 || step == steps {
				fmt.Printf("step %d loss %.4f\n", step, metrics[0].Value())
				place := map[string]string{"loader": loader.State().String()}
				if _, err := store.Save(ctx, valuesOf(variables), checkpointer.Step(step), checkpointer.Metadata(place)); err != nil {
					return err
				}
			}
			if step == steps {
				break
			}
		}
	}
	return printWeights(ctx, store)
}

func printWeights(ctx context.Context, store *checkpointer.Store) error {
	saved, err := store.Latest(ctx)
	if err != nil {
		return err
	}
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(saved.Tensors)) {
		hash.Write(saved.Tensors[name].Bytes())
	}
	fmt.Printf("weights %x\n", hash.Sum(nil))
	return nil
}

// resume restores the weights, Adam's moments, the random state and the loader's place.
func resume(ctx context.Context, store *checkpointer.Store, variables *model.Store, loader *dataset.Loader) (step int64, _ error) {
	saved, err := store.Latest(ctx)
	if errors.Is(err, checkpointer.ErrNotFound) {
		return 0, variables.SetRNGStateFromSeed(1)
	} else if err != nil {
		return 0, err
	}
	variables.SetLoader(savedVariables(saved.Tensors))
	var place dataset.State
	if err := place.UnmarshalText([]byte(saved.Metadata["loader"])); err != nil {
		return 0, fmt.Errorf("%s: %w", saved.File, err)
	}
	fmt.Println("resumed at step", saved.Step)
	for path := range saved.Tensors {
		variables.GetVariable(path) // loads it, so that the next save has it even if no step uses it
	}
	return saved.Step, loader.Restore(place)
}
