package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/perf/benchunit"
)

// quantity formats a value with a prefix and, for time and bytes, its unit: 1.530µs, 4.000KiB.
func quantity(value float64, unit string) string {
	numerator, _, _ := strings.Cut(unit, "/")
	class, symbol := benchunit.ClassOf(unit), ""
	switch {
	case numerator == "sec" || strings.HasSuffix(numerator, "-sec"):
		symbol = "s"
	case class == benchunit.Binary || unit == "peak-resolution":
		class, symbol = benchunit.Binary, "B"
	}
	size := math.Abs(value)
	switch {
	case size < 1024 && value == math.Trunc(value):
		return fmt.Sprintf("%.0f%s", value, symbol)
	case size < 1000 && symbol != "s":
		return fmt.Sprintf("%.4g%s", value, symbol)
	}
	return benchunit.Scale(value, class) + symbol
}

func optionalQuantity(value *float64, unit string) string {
	if value == nil {
		return "-"
	}
	return quantity(*value, unit)
}

// optionalNumber is for a figure that has no unit.
func optionalNumber[T ~float64](value *T) string {
	if value == nil {
		return "-"
	}
	return strconv.FormatFloat(float64(*value), 'g', 6, 64)
}

func signedPercent(share float64) string {
	if math.Abs(share) < 0.0005 {
		return "0.0%"
	}
	if math.Abs(share) >= 1e6 {
		return fmt.Sprintf("%+.2g%%", 100*share)
	}
	if math.Abs(share) >= 100 {
		return fmt.Sprintf("%+.0f%%", 100*share)
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}

func unsignedPercent(share float64) string { return strings.TrimPrefix(signedPercent(share), "+") }

func shortName(name string) string {
	if name == "" {
		return "(package)"
	}
	return name
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func byNumber(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
