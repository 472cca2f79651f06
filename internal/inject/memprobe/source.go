package memprobe

import "embed"

// Source holds the files that the gate overlays: all but this one and the tests.
//
//go:embed doc.go lock.go counters.go settings.go sampler.go cycles.go peak.go repeat.go
//go:embed site.go heapsites.go goroutines.go files.go leak.go benchmark.go growth.go report.go
//go:embed trace.go native.go nativepeak.go nativeleak.go nativesites.go pread_linux.go pread_other.go
var Source embed.FS
