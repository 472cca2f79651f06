package tensor_test

import (
	"fmt"
	"log"

	"github.com/tensorbench/tensorbench/tensor"
)

func Example() {
	x, err := tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	if err != nil {
		log.Fatal(err)
	}
	row := x.Index(1)
	fmt.Println(x, row, tensor.MustValues[float32](row))
	// Output: float32[2 3] float32[3] [4 5 6]
}

func ExampleTensor_To() {
	half, err := tensor.Vector([]float32{1, 3.14159}).To(tensor.BFloat16)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(half, len(half.Bytes()), half.At(1))
	// Output: bfloat16[2] 4 3.140625
}
