//go:build go1.23

package memprobe

// ReportFileVariable is the environment variable in which the gate names a file for a [Report] as JSON.
const ReportFileVariable = "TENSORBENCH_MEMORY_REPORT"

// A Report is all that a memory pass finds about one benchmark.
type Report struct {
	Peak   PeakResult
	Leaks  LeakResult
	Native NativeResult
}

// A Figure is one metric of a benchmark, with the sites behind it.
type Figure struct {
	Unit  string
	Value float64
	Sites []Site
}

// Figures returns the report in the units of benchmark text.
func (r Report) Figures() []Figure {
	figures := []Figure{
		{"peak-B", float64(r.Peak.Peak - r.Peak.Initial), r.Peak.Sites},
		{"peak-resolution", float64(r.Peak.Resolution), nil},
		{"leaked-B/op", r.Leaks.Bytes.PerOp, r.Leaks.Bytes.Sites},
		{"leaked-goroutines/op", r.Leaks.Goroutines.PerOp, r.Leaks.Goroutines.Sites},
	}
	if r.Leaks.FilesCounted {
		figures = append(figures, Figure{"leaked-fds/op", r.Leaks.Files.PerOp, r.Leaks.Files.Sites})
	}
	if r.Native.Measured {
		figures = append(figures, Figure{"peak-native-B", float64(r.Native.Peak), r.Native.PeakSites}, Figure{"leaked-native-B/op", r.Native.Leak.PerOp, r.Native.Leak.Sites})
	}
	return figures
}
