package plan

import "testing"

func TestNarrow(t *testing.T) {
	for pattern, want := range map[string]string{
		".":                 "^BenchmarkDot$",
		"Sum":               "",
		"Dot/size=8$":       "^BenchmarkDot$/size=8$",
		"Sum/a|Dot/b|D/c":   "^BenchmarkDot$/b|^BenchmarkDot$/c",
		"(Sum|Dot)/(a|b)":   "^BenchmarkDot$/(a|b)",
		`[/|D]ot/\//[(]|Zz`: `^BenchmarkDot$/\//[(]`,
		"/size":             "^BenchmarkDot$/size",
	} {
		if got := Narrow(pattern, "BenchmarkDot"); got != want {
			t.Errorf("Narrow(%q) = %q, want %q", pattern, got, want)
		}
	}
}
