package profiler_test

import (
	"context"
	"fmt"
	"runtime"

	"github.com/tensorbench/tensorbench/profiler"
)

func ExampleMeasure() {
	m, err := profiler.Measure(context.Background(), func(context.Context) error {
		window := make([][]byte, 64)
		for i := range 1024 {
			window[i%len(window)] = make([]byte, 64<<10)
		}
		runtime.KeepAlive(window)
		return nil
	}, profiler.Repeatable())
	fmt.Printf("allocated %.0f MiB, held %.0f MiB, error %v\n", float64(m.AllocatedBytes)/(1<<20), float64(m.PeakGrowth())/(1<<20), err)
	// Output: allocated 64 MiB, held 4 MiB, error <nil>
}

func ExampleMonitor() {
	var m profiler.Monitor
	images := m.Label("images")
	images.SetBudget(1 << 20)
	fmt.Println(images.Reserve(768 << 10))
	fmt.Println(images.Reserve(512 << 10))
	images.RecordRelease(768 << 10)
	fmt.Println(m.Stats())
	// Output:
	// <nil>
	// label "images": over the memory budget: 512.00 KiB more with 768.00 KiB in use, of 1.00 MiB
	// current 0 B, peak 768.00 KiB, 1 allocations
}

func ExampleModel_MaxBatch() {
	model := profiler.Model{Parameters: [][]int{{1024, 1024}}, ElementSize: 4, Optimizer: profiler.Adam, Activations: []int64{1024, 1024}}
	batch, _ := model.MaxBatch(20 << 20)
	steps, microBatch, _ := profiler.AccumulationSteps(1200, batch)
	fmt.Println(batch, steps, microBatch)
	// Output: 201 6 200
}
