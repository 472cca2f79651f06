package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// selectionFlags say which benchmarks are built, and how.
type selectionFlags struct {
	bench string
	tags  string
	race  bool
	short bool
	extra []string
}

func (f *selectionFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.bench, "bench", ".", "run the benchmarks that match this `pattern`, as with go test")
	cmd.Flags().StringVar(&f.tags, "tags", "", "comma-separated build `tags`")
	cmd.Flags().BoolVar(&f.race, "race", false, "build with the race detector")
	cmd.Flags().BoolVar(&f.short, "short", false, "make testing.Short report true")
	cmd.Flags().StringArrayVar(&f.extra, "build-flag", nil, "any other `flag` of go build, such as -gcflags=-B; may be repeated")
}

func (f *selectionFlags) buildFlags() []string {
	flags := slices.Clone(f.extra)
	if f.tags != "" {
		flags = append(flags, "-tags="+f.tags)
	}
	if f.race {
		flags = append(flags, "-race")
	}
	return flags
}

// countingFlags turn on the count of instructions.
type countingFlags struct {
	on   bool
	name string
}

func (f *countingFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.on, "instructions", false, "also count the instructions of an operation; needs the processor's counters, or valgrind")
	cmd.Flags().StringVar(&f.name, "counter", "", "count them with this `tool`: perf or callgrind (default: perf where it works)")
	completeFlag(cmd, "counter", plan.Perf, plan.Callgrind)
}

// counter returns "" if nothing is to be counted.
func (f *countingFlags) counter() string {
	if f.on {
		return cmp.Or(f.name, gate.AnyCounter)
	}
	return f.name
}

const (
	allUsage    = "measure every benchmark, also those that the change does not reach"
	memoryUsage = "also gate the peak of live memory, and leaked bytes, goroutines and files"
)

// samplingFlags are shared by the commands that take paired samples.
type samplingFlags struct {
	gate.Options
	selection selectionFlags
	counting  countingFlags
}

func (f *samplingFlags) add(cmd *cobra.Command, budget time.Duration) {
	f.Budget = budget
	cmd.Flags().Var((*duration)(&f.Budget), "budget", "the most time to spend on sampling")
	cmd.Flags().Var((*duration)(&f.Timeout), "timeout", "stop a benchmark if one run takes longer (default: half the budget, at least 10s)")
	cmd.Flags().StringArrayVar(&f.TestArgs, "test-arg", nil, "an `argument` for the test binaries, such as -heavy; may be repeated")
	addThresholdFlag(cmd, &f.Thresholds)
	f.selection.add(cmd)
}

func (f *samplingFlags) addInstruments(cmd *cobra.Command) {
	f.counting.add(cmd)
	cmd.Flags().BoolVar(&f.Memory, "memory", false, memoryUsage)
	cmd.Flags().StringVar(&f.Profiles, "profiles", "", "the `folder` for the profiles of regressions (default: in the user's cache)")
}

// leaveToPolicy lets the policy file set what no flag has.
func (f *samplingFlags) leaveToPolicy(cmd *cobra.Command) {
	given, from := cmd.Flags().Changed, &f.FromPolicy
	from.Budget, from.Memory, from.Tests, from.Counter = !given("budget"), !given("memory"), !given("tests"), !given("instructions") && !given("counter")
}

// cacheFolder is outside the user's tree. A benchmark's newer profiles replace its older ones there.
func cacheFolder() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "tensorbench")
}

func (f *samplingFlags) options(packages []string, p *progress) gate.Options {
	opts := f.Options
	opts.Dir, opts.Packages, opts.Progress = ".", packages, p.show
	opts.Bench, opts.Short, opts.BuildFlags = f.selection.bench, f.selection.short, f.selection.buildFlags()
	opts.Profiles, _ = filepath.Abs(cmp.Or(opts.Profiles, filepath.Join(cacheFolder(), "profiles")))
	opts.Cache, opts.Counter = filepath.Join(cacheFolder(), "reach"), f.counting.counter()
	return opts
}

// packageArgs keeps a flag after -- from reaching the go command as a package.
func packageArgs(_ *cobra.Command, args []string) error {
	for _, arg := range args {
		if arg == "" || strings.HasPrefix(arg, "-") {
			return fmt.Errorf("%q is not a package; pass flags of the go command with --build-flag", arg)
		}
	}
	return nil
}

// duration is a flag that must be positive.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		return fmt.Errorf("write a positive time with its unit, such as 30s or 2m")
	}
	*d = duration(value)
	return nil
}

func addCPUFlag(cmd *cobra.Command, counts *[]int) {
	cmd.Flags().Var((*cpuList)(counts), "cpu", "run each benchmark with each GOMAXPROCS of this `list`, such as 1,4")
}

type cpuList []int

func (l *cpuList) Type() string   { return "list" }
func (l *cpuList) String() string { return plan.CPUList(*l) }

func (l *cpuList) Set(text string) error {
	const most = 4096
	for field := range strings.SplitSeq(text, ",") {
		count, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || count < 1 || count > most {
			return fmt.Errorf("write numbers from 1 to %d, such as 1,4", most)
		}
		if !slices.Contains(*l, count) {
			*l = append(*l, count)
		}
	}
	return nil
}

// variables is a flag that collects NAME=value.
type variables []string

func (v *variables) Type() string   { return "variable" }
func (v *variables) String() string { return strings.Join(*v, " ") }

func (v *variables) Set(text string) error {
	if strings.Index(text, "=") < 1 {
		return errors.New("write NAME=value, such as GOAMD64=v3")
	}
	*v = append(*v, text)
	return nil
}
