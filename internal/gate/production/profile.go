// Package production says what a verdict means for a program as it is really used, from a CPU profile of that.
package production

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// Profile holds the share of CPU time in each function and in what it calls.
type Profile struct {
	name   string
	mains  []string // import paths, which a program's profile calls main
	shares map[string]float64
}

// Read reads a file of Go's profiler, and calls it by name.
func Read(file, name string, mains []string) (*Profile, error) {
	in, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("the production profile: %w", err)
	}
	defer in.Close()
	parsed, err := profile.Parse(in)
	if err != nil {
		return nil, fmt.Errorf("%s is not a profile of pprof: %w", name, err)
	}
	index := slices.IndexFunc(parsed.SampleType, func(t *profile.ValueType) bool { return t.Type == "cpu" })
	if index < 0 {
		index = slices.IndexFunc(parsed.SampleType, func(t *profile.ValueType) bool { return t.Type == "samples" })
	}
	if index < 0 {
		return nil, fmt.Errorf("%s is not a CPU profile: take one from /debug/pprof/profile or with -cpuprofile", name)
	}
	p := &Profile{name: name, mains: mains, shares: map[string]float64{}}
	keys, total := map[*profile.Function]string{}, 0.0
	for _, function := range parsed.Function {
		keys[function] = p.key(function.Name)
	}
	for _, sample := range parsed.Sample {
		total += float64(sample.Value[index])
		for function := range functionsOf(sample, keys) {
			p.shares[function] += float64(sample.Value[index])
		}
	}
	if total <= 0 || len(p.shares) == 0 {
		return nil, fmt.Errorf("%s has no samples with the names of functions", name)
	}
	for function := range p.shares {
		p.shares[function] /= total
	}
	return p, nil
}

// functionsOf has each once, also in a recursion.
func functionsOf(sample *profile.Sample, keys map[*profile.Function]string) map[string]bool {
	functions := map[string]bool{}
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				functions[keys[line.Function]] = true
			}
		}
	}
	return functions
}

var (
	typeArguments = regexp.MustCompile(`\[.*\]`)
	closure       = regexp.MustCompile(`(\.(func|gowrap|deferwrap)?\d+|-range\d+|-fm)+$`)
)

// declared returns the name of the declaration that holds a function of a profile.
func declared(function string) string {
	return closure.ReplaceAllString(typeArguments.ReplaceAllString(strings.ReplaceAll(function, "%2e", "."), ""), "")
}

// key is the same for a declaration, for its code in a test binary and for that in a program.
func (p *Profile) key(function string) string {
	function = declared(function)
	for _, path := range p.mains {
		if name, ok := strings.CutPrefix(function, path+"."); ok {
			return "main." + name
		}
	}
	return function
}

func (p *Profile) share(function string) float64 { return p.shares[p.key(function)] }
