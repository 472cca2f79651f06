package benchtext

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const clean = "goos: linux\npkg: example.com/a\ncpu: Some CPU\n" +
	"BenchmarkA/é-2 \t  100\t 2000000000 ns/op\t 0 MB/s\n" +
	"BenchmarkA/é-2 \t  100\t 4000000000 ns/op\t 3 MB/s\n" +
	"PASS\nok  \texample.com/a\t0.5s\n"

// describe lists the samples and failures that text holds.
func describe(t *testing.T, text string) []string {
	t.Helper()
	out, err := Read("in.txt", iotest.HalfReader(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, b := range out.Benchmarks {
		for _, s := range b.Series {
			lines = append(lines, fmt.Sprint(b.Package, " ", b.Name, " ", s.Unit, " ", s.Values))
		}
	}
	for _, f := range out.Failures {
		lines = append(lines, fmt.Sprintf("FAIL %s %s x%d: %s", f.Package, f.Name, f.Count, f.Message))
	}
	return lines
}

func prefixed(text, format string) string {
	var out strings.Builder
	for i, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		out.WriteString(strings.ReplaceAll(format, "N", fmt.Sprintf("%2d", 7+i)) + line + "\n")
	}
	return out.String()
}

// asEvents cuts text as test2json may: anywhere, with another package's events between.
func asEvents(text string) string {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	for piece := range strings.SplitAfterSeq(text, "\t") {
		_ = enc.Encode(event{"output", "example.com/a", piece})
		_ = enc.Encode(event{"output", "example.com/b", "noise"})
	}
	return out.String()
}

func TestEveryFormGivesTheCleanResult(t *testing.T) {
	encode := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	var zipped strings.Builder
	zw := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zw, clean)
	_ = zw.Close()
	want := []string{"example.com/a BenchmarkA/é-2 sec/op [2 4]", "example.com/a BenchmarkA/é-2 B/s [0 3e+06]"}
	for name, text := range map[string]string{
		"clean":              clean,
		"byte order mark":    "\ufeff" + clean,
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline":    strings.TrimSpace(clean),
		"UTF-16":             encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16, big-endian": encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzip":               zipped.String(),
		"spaces for tabs":    strings.ReplaceAll(clean, "\t", "\u00a0 "),
		"colours":            prefixed(clean, "\x1b[0K\x1b[32;1m"),
		"GitHub":             prefixed(clean, "bench\tRun go test\t2026-01-05T09:00:00.1234000Z "),
		"GitLab":             prefixed(clean, "2026-01-05T09:00:00.123456Z 01O "),
		"unknown prefix":     prefixed(clean, "#12 N.5 [bench] | "),
		"quoted":             prefixed(clean, "> "),
		"json":               asEvents(clean),
		"test2json":          strings.ReplaceAll(asEvents(clean), `"Package":"example.com/a",`, ""),
		"json in a CI log":   prefixed(asEvents(clean), "[09:00:00] "),
		"verbose":            strings.Replace(clean, "BenchmarkA/", "BenchmarkA\nBenchmarkA/é\n    a_test.go:3: BenchmarkOld 1 5 ns/op\nBenchmarkA/", 1),
		"print in a line":    strings.ReplaceAll(clean, "-2 \t", "-2 \t2026/01/05 09:00:00 opened\npkg: fake\npanic: not really\n"),
		"print, no end":      strings.ReplaceAll(clean, "-2 \t", "-2 \t3 rows"),
		"print, verbose":     strings.ReplaceAll(clean, "BenchmarkA/", "doneBenchmarkA/"),
		"huge print":         strings.ReplaceAll(clean, "-2 \t", "-2 \t"+strings.Repeat("x", 1<<20)),
		"look-alikes":        "Benchmarking 5 things\nBenchmarkSetup took 3 s\nUnit tests first\n{\"Action\":\"login\"}\n" + clean,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, describe(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFailures(t *testing.T) {
	const trailer = "FAIL\nexit status 1\nFAIL\texample.com/a\t0.1s\nFAIL\n"
	for _, c := range []struct{ text, want string }{
		{"--- FAIL: BenchmarkA\n    a_test.go:1: no data\n" + trailer, "BenchmarkA x1: a_test.go:1: no data"},
		{"BenchmarkA\n    a_test.go:1: no data\n--- FAIL: BenchmarkA\n" + trailer, "BenchmarkA x1: a_test.go:1: no data"},
		{"--- FAIL: BenchmarkA/x\n    a_test.go:1: no data\n--- FAIL: BenchmarkA\n" + trailer, "BenchmarkA/x x1: a_test.go:1: no data"},
		{"--- FAIL: TestA (0.00s)\n" + trailer, "TestA x1: it failed without a message"},
		{"BenchmarkA-2 \t--- FAIL: BenchmarkA-2\n    a_test.go:1: dry\nPASS\nok  \texample.com/a\t1s\n", "BenchmarkA-2 x1: a_test.go:1: dry"},
		{"BenchmarkA-2 \t 0\t NaN ns/op\nBenchmarkA-2 \tpanic: boom\n" + trailer, "BenchmarkA-2 x1: panic: boom"},
		{"panic: boom\n\ngoroutine 1 [running]:\nexample.com/a.BenchmarkA.func1(0x1)\n" + trailer, "BenchmarkA x1: panic: boom"},
		{"FAIL\texample.com/a [build failed]\nFAIL\n", " x1: build failed"},
		{trailer, " x1: go test printed FAIL without naming a benchmark"},
		{"pkg: example.com/a\nBenchmarkA-2 \t 100\t 25", "BenchmarkA-2 x1: it started but gave no result; the run was killed or the text is cut off"},
	} {
		for _, text := range []string{c.text, asEvents(c.text)} {
			if diff := cmp.Diff([]string{"FAIL example.com/a " + c.want}, describe(t, text)); diff != "" {
				t.Errorf("%q:\n%s", text, diff)
			}
		}
	}
}

func TestBadInputNamesThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"\nBenchmarkA-2\t100\t1,5 ns/op\n":                    "in.txt:2: damaged result of BenchmarkA-2",
		"BenchmarkA-2\t1,000\t15 ns/op\n":                     "in.txt:1: damaged result of BenchmarkA-2",
		"  100\t15 ns/op\n":                                   "in.txt:1: the numbers",
		"Unit x better=up\n":                                  "in.txt:1: bad Unit line",
		"Unit x better=higher\nUnit x better=lower\n":         "in.txt:2: bad Unit line",
		asEvents("PASS\n") + `{"Action":"output","Out`:        "in.txt:3: damaged go test -json event",
		"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00":             "in.txt: this is binary data",
		"BenchmarkA" + strings.Repeat("a", 2000) + " 1 1 x\n": "limit of 1000 bytes",
	} {
		if _, err := Read("in.txt", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestAFileOverTheLimitIsRefusedUnread(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil || file.Truncate(MaxBytes+1) != nil {
		t.Fatal(err)
	}
	defer file.Close()
	// Its zeros would be called binary data.
	if _, err := Read("log", file); err == nil || err.Error() != "log: the text is larger than the limit of 256 MiB" {
		t.Errorf("got %v", err)
	}
}

func TestRowsAndUnitsHaveLimits(t *testing.T) {
	var units, rows strings.Builder
	for i := range maxUnits {
		fmt.Fprintf(&units, " 1 u%d", i)
	}
	for i := range maxSeries/maxUnits + 1 {
		fmt.Fprintf(&rows, "BenchmarkN%d 1%s\n", i, &units)
	}
	for want, text := range map[string]string{
		"in.txt:1001: past the limits": rows.String(),
		"in.txt:1: past the limits":    "BenchmarkA 1" + units.String() + " 1 more\n",
	} {
		if _, err := Read("in.txt", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for name, line := range map[string]string{"results": "BenchmarkA-2\t100\t951.25 ns/op\t64 B/op\t2 allocs/op\n", "log": "step 12: a line of a build log\n"} {
		text := strings.Repeat(line, 10_000)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := Read("in.txt", strings.NewReader(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add(asEvents(clean))
	f.Add(prefixed(clean+"BenchmarkA-2 \t--- FAIL: BenchmarkA-2\npanic: x\nUnit x better=higher\n", "N | "))
	f.Fuzz(func(t *testing.T, text string) {
		out, err := Read("in.txt", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "in.txt:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, b := range out.Benchmarks {
			if len(b.Series) == 0 || !strings.HasPrefix(b.Name, "Benchmark") {
				t.Errorf("read %+v", b)
			}
		}
	})
}

func TestLowerCaseNamesAndNoIterations(t *testing.T) {
	out, err := Read("a.txt", strings.NewReader("Benchmarking 3 things\nBenchmarksort 10 5 ns/op\nBenchmarkNone 0 5 ns/op\nBenchmarkNaN 0 NaN ns/op\n"))
	if err != nil || len(out.Benchmarks) != 1 || out.Benchmarks[0].Name != "Benchmarksort" || len(out.Failures) != 2 {
		t.Fatalf("got %+v, %v", out, err)
	}
	for i, want := range []string{"iteration count on line 3 is 0", "iteration count is 0"} {
		if !strings.Contains(out.Failures[i].Message, want) {
			t.Errorf("got %+v", out.Failures[i])
		}
	}
}
