package dataset_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

func Example() {
	ds, err := dataset.Synthetic(1, 100, 28, 28)
	if err != nil {
		log.Fatal(err)
	}
	loader, err := dataset.NewLoader(ds,
		dataset.BatchSize(64), dataset.Order(dataset.Shuffled()), dataset.Seed(42),
		dataset.Apply("x", dataset.RandomCrop(0, 24, 24), dataset.Normalize(0, 0.8)))
	if err != nil {
		log.Fatal(err)
	}
	for loader.Epoch() < 2 {
		for batch, err := range loader.Batches(context.Background()) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(batch.Epoch, batch.Field("x"), batch.Field("y"))
		}
	}
	// Output:
	// 0 float32[64 24 24] int64[64]
	// 0 float32[36 24 24] int64[36]
	// 1 float32[64 24 24] int64[64]
	// 1 float32[36 24 24] int64[36]
}

// squares is a dataset that computes its samples.
type squares struct{}

func (squares) Len() int { return 6 }

func (squares) Fields() []dataset.Field { return []dataset.Field{{Name: "n", DType: tensor.Int64}} }

func (squares) Read(_ context.Context, index int, dst []tensor.Tensor) error {
	tensor.MustValues[int64](dst[0])[0] = int64(index * index)
	return nil
}

func ExampleTransformFunc() {
	negate := dataset.TransformFunc(func(dst, src tensor.Tensor, _ *rand.Rand) error {
		tensor.MustValues[int64](dst)[0] = -tensor.MustValues[int64](src)[0]
		return nil
	})
	loader, err := dataset.NewLoader(squares{}, dataset.BatchSize(6), dataset.Apply("n", negate))
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range loader.Batches(context.Background()) {
		fmt.Println(tensor.MustValues[int64](batch.Field("n")), err)
	}
	// Output: [0 -1 -4 -9 -16 -25] <nil>
}

func ExampleLoader_Restore() {
	first, err := dataset.NewLoader(squares{}, dataset.BatchSize(2))
	if err != nil {
		log.Fatal(err)
	}
	var saved []byte
	for batch, err := range first.Batches(context.Background()) {
		fmt.Println("before:", batch.Indices, err)
		if saved, err = first.State().MarshalText(); err != nil {
			log.Fatal(err)
		}
		break
	}

	second, err := dataset.NewLoader(squares{}, dataset.BatchSize(2))
	if err != nil {
		log.Fatal(err)
	}
	var state dataset.State
	if err := state.UnmarshalText(saved); err != nil {
		log.Fatal(err)
	}
	if err := second.Restore(state); err != nil {
		log.Fatal(err)
	}
	for batch, err := range second.Batches(context.Background()) {
		fmt.Println("after:", batch.Indices, err)
	}
	// Output:
	// before: [0 1] <nil>
	// after: [2 3] <nil>
	// after: [4 5] <nil>
}

func ExampleOpen() {
	file, err := dataset.Open(context.Background(), "testdata/plants.csv")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	fmt.Println(file.Skipped)

	features, err := file.Matrix(tensor.Float32, "height", "leaves")
	if err != nil {
		log.Fatal(err)
	}
	labels, err := file.Tensor("flowering")
	if err != nil {
		log.Fatal(err)
	}
	ds, err := dataset.FromTensors(dataset.Column{Name: "x", Tensor: features}, dataset.Column{Name: "y", Tensor: labels})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ds.Len(), ds.Fields(), tensor.MustValues[float32](features))
	// Output:
	// [{name line 4: "fern" is not a number}]
	// 3 [x float32[2] y bool[]] [12.5 8 NaN 3 40.25 21]
}
