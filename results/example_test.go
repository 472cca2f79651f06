package results_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/tensorbench/tensorbench/results"
)

func ExampleCompare() {
	read := func(name string, times ...int) *results.Set {
		var text strings.Builder
		for _, ns := range times {
			fmt.Fprintf(&text, "BenchmarkEncode-4 1000 %d ns/op\n", ns)
		}
		set, err := results.Read(name, strings.NewReader(text.String()))
		if err != nil {
			log.Fatal(err)
		}
		return set
	}
	base := read("old.txt", 1010, 990, 1000, 1005, 995)
	head := read("new.txt", 1310, 1290, 1300, 1305, 1295)

	comparison, err := results.Compare(base, head, results.Threshold(0.05))
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range comparison.Benchmarks {
		fmt.Printf("%s %s %+.0f%% %s\n", row.Name, row.Unit, 100**row.Change, row.Verdict)
	}
	// Output: BenchmarkEncode-4 sec/op +30% regressed
}
