package blame

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
)

// side makes a profile from stacks such as "sort.Ints:1 shop.Rank:4", innermost first.
func side(source string, stacks map[string]int64) Side {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples"}}}
	for stack, count := range stacks {
		location := &profile.Location{}
		for _, frame := range strings.Fields(stack) {
			name, number, _ := strings.Cut(frame, ":")
			pkg, _, _ := strings.Cut(name, ".")
			line := profile.Line{Function: &profile.Function{Name: name, Filename: pkg + ".go"}}
			_, _ = fmt.Sscan(number, &line.Line)
			location.Line = append(location.Line, line)
		}
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{count}})
	}
	return Side{Profile: p, Source: func(file string) (string, bool) { return source, file == "shop.go" }}
}

func TestCauses(t *testing.T) {
	const before = "package shop\nfunc Rank() {\nsort()\n}\nfunc Sum() {\nadd()\n}\n"
	const after = "package shop\nfunc Rank() {\nverify()\nsort()\n}\nfunc Sum() {\nadd()\n}\n"
	causes, err := Causes(
		side(before, map[string]int64{"sort.Ints:1 shop.Rank:3": 500, "shop.Sum:6": 500, "runtime.GC:1 testing.runN:1": 10}),
		side(after, map[string]int64{
			"sort.Ints:1 shop.Rank:4": 500, "sort.IsSorted:9 shop.Rank:3": 50, "shop.Sum:7": 510, "runtime.GC:1 testing.runN:1": 900,
		}),
		"samples", 5)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range causes {
		got = append(got, fmt.Sprintf("%s:%d %.2f %t", c.Function, c.Line, c.Growth, c.Edited))
	}
	// Sum grew by 10 samples of 500, which is chance.
	if diff := cmp.Diff([]string{"shop.Rank:3 0.05 true", "sort.IsSorted:9 0.05 false"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnEditedConstantBlamesItsUser(t *testing.T) {
	const source = "package shop\nfunc Retry() {\nfor range tries { send() }\n}\nfunc send() {\nwrite(size)\n}\n"
	// The profile is too short to show the growth.
	base := side(source, map[string]int64{"os.Write:1 shop.send:6 shop.Retry:3": 500, "runtime.usleep:1": 2})
	head := side(source, map[string]int64{"os.Write:1 shop.send:6 shop.Retry:3": 498, "runtime.usleep:1": 8})
	base.Changed = []string{"package shop\nconst (\ntries = 20\nsize = 1\n)"}
	head.Changed = []string{"package shop\nconst (\ntries = 21\nsize  = 1\n)"}
	causes, err := Causes(base, head, "samples", 5)
	if err != nil || len(causes) != 1 || causes[0].Function != "shop.Retry" || !causes[0].Edited || causes[0].Line != 3 {
		t.Errorf("got %+v, %v", causes, err)
	}
}
