package gonumview_test

import (
	"errors"
	"fmt"
	"log"
	"testing"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/tensorbench/tensorbench/tensor"
	"github.com/tensorbench/tensorbench/tensor/gonumview"
)

func Example() {
	x := tensor.Must(tensor.FromSlice([]float64{1, 2, 3, 4}, 2, 2))
	m, err := gonumview.Dense(x)
	if err != nil {
		log.Fatal(err)
	}
	m.Scale(10, m)
	fmt.Println(tensor.MustValues[float64](x))
	// Output: [10 20 30 40]
}

func TestFromMatrixSharesOnlyAdjacentRows(t *testing.T) {
	m := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9})
	for name, c := range map[string]struct {
		m      mat.Matrix
		shared bool
	}{
		"whole":      {m, true},
		"rows":       {m.Slice(0, 2, 0, 3), true},
		"columns":    {m.Slice(0, 3, 0, 2), false},
		"transposed": {m.T(), false},
	} {
		x, shared := gonumview.FromMatrix(c.m)
		back, err := gonumview.Dense(x)
		if err != nil || !mat.Equal(back, c.m) {
			t.Fatalf("%s: came back as %v, %v", name, back, err)
		}
		if aliased := &back.RawMatrix().Data[0] == &m.RawMatrix().Data[0]; shared != c.shared || aliased != c.shared {
			t.Errorf("%s: shared %v, aliased %v, want %v", name, shared, aliased, c.shared)
		}
	}
}

func TestVectors(t *testing.T) {
	m := mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	for v, want := range map[mat.Vector]bool{m.RowView(1): true, m.ColView(1): false} {
		x, shared := gonumview.FromVector(v)
		back, err := gonumview.VecDense(x)
		if err != nil || shared != want || !mat.Equal(back, v) {
			t.Errorf("%v came back as %v, shared %v, %v", v, back, shared, err)
		}
	}
}

func TestGeneral32(t *testing.T) {
	x, shared := gonumview.FromGeneral32(blas32.General{Rows: 2, Cols: 2, Stride: 3, Data: []float32{1, 2, 0, 3, 4}})
	if shared || !x.Equal(tensor.Must(tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2))) {
		t.Fatalf("got %v, shared %v", tensor.MustValues[float32](x), shared)
	}
	m, err := gonumview.General32(x)
	if err != nil {
		t.Fatal(err)
	}
	m.Data[3] = 40
	if back, shared := gonumview.FromGeneral32(m); !shared || back.At(1, 1) != 40 || x.At(1, 1) != 40 {
		t.Error("a contiguous matrix was copied")
	}
}

func TestUnviewableTensors(t *testing.T) {
	for x, want := range map[*tensor.Tensor]error{
		new(tensor.Must(tensor.New(tensor.Float64, 0, 2))): tensor.ErrShape,
		new(tensor.Must(tensor.New(tensor.Float64, 2))):    tensor.ErrShape,
		new(tensor.Must(tensor.New(tensor.Float32, 2, 2))): tensor.ErrDType,
	} {
		if _, err := gonumview.Dense(*x); !errors.Is(err, want) {
			t.Errorf("Dense(%v): got %v, want %v", x, err, want)
		}
	}
}
