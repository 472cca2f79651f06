package decimal

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var number = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

// check compares Scan with strconv on the number at the front of text.
func check(t *testing.T, text, prefix string) {
	t.Helper()
	wantKind, wantEnd := Float, len(prefix)
	float, err := strconv.ParseFloat(prefix, 64)
	want := math.Float64bits(float)
	integer, integerErr := strconv.ParseInt(prefix, 10, 64)
	switch {
	case err != nil:
		want, wantKind, wantEnd = 0, None, 0
	case integerErr == nil && want != 1<<63: // -0 needs a float
		want, wantKind = uint64(integer), Integer
	case integerErr != nil && !strings.ContainsAny(prefix, ".eE"):
		wantKind = LargeInteger
	}
	if got, kind, end := Scan([]byte(text), 0, '.'); got != want || kind != wantKind || end != wantEnd {
		t.Fatalf("Scan(%q) = %#x, kind %d, end %d; want %#x, %d, %d", text, got, kind, end, want, wantKind, wantEnd)
	}
}

func TestAgreesWithStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		v := rng.NormFloat64() * math.Pow10(rng.IntN(180)-90)
		// The midpoint between two floats, cut short, is the hardest to round.
		middle := new(big.Float).SetPrec(60).SetFloat64(v)
		middle.Add(middle, big.NewFloat(math.Nextafter(v, 0))).Quo(middle, big.NewFloat(2))
		for _, text := range []string{
			strconv.FormatFloat(v, 'g', -1, 64),
			strconv.FormatFloat(v, 'e', rng.IntN(21), 64),
			strconv.FormatFloat(rng.NormFloat64(), 'f', rng.IntN(22), 64),
			strconv.FormatUint(rng.Uint64()>>rng.IntN(14), 10) + ".0",
			middle.Text('e', 16+rng.IntN(4)),
		} {
			check(t, text+",1234567890123456789012345"[:rng.IntN(27)], text)
		}
	}
}

func TestDecimalComma(t *testing.T) {
	for text, want := range map[string]float64{"x-1,25;7": -1.25, "x0,1000000000000000055511151231257827.": 0.1} {
		if got, kind, _ := Scan([]byte(text), 1, ','); kind != Float || math.Float64frombits(got) != want {
			t.Errorf("Scan(%q) = %v", text, math.Float64frombits(got))
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range strings.Fields(`0 -0 +7 . - -. 1. .5 1e 1e+ 1E-2x 1e999 1e-999 0e999999999999 4.9e-324
		9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551616
		9007199254740993.0 1e23 0.00000000000000000000000123 000000000000000000000012 1.5é2345678 1.7976931348623157e308`) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		check(t, text, number.FindString(text))
		check(t, text+",123456789012345678901234", number.FindString(text))
	})
}
