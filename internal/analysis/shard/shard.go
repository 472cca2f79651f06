// Package shard finds which part of a run this machine has, and joins the parts' verdicts.
//
// The gate decides which benchmarks belong to a part. Merge works on the parts' JSON alone,
// and keeps the worse of a row that two parts give.
package shard

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// CountVariable gives the number of shards where the scheduler tells only the index.
const CountVariable = "TENSORBENCH_SHARDS"

// The variables in which schedulers tell a job its index.
const (
	slurmIndex      = "SLURM_ARRAY_TASK_ID"
	kubernetesIndex = "JOB_COMPLETION_INDEX"
	gitlabIndex     = "CI_NODE_INDEX"
)

// Parse reads I/N.
func Parse(text string) (*record.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(strings.TrimSpace(first))
	count, errCount := strconv.Atoi(strings.TrimSpace(second))
	if errIndex != nil || errCount != nil {
		return nil, errors.New("write I/N, such as 2/4")
	}
	s := &record.Shard{Index: index, Count: count}
	return s, s.Check()
}

// FromEnvironment reads a Slurm job array, a Kubernetes indexed Job or GitLab's
// parallel jobs. The shard is nil outside those; source names the variable that gave it.
func FromEnvironment(getenv func(string) string) (s *record.Shard, source string, err error) {
	number := func(name string, fallback ...int) int {
		if getenv(name) == "" && len(fallback) > 0 {
			return fallback[0]
		}
		n, badNumber := strconv.Atoi(getenv(name))
		if badNumber != nil && err == nil {
			err = fmt.Errorf("%s is %q: set it to a whole number", name, getenv(name))
		}
		return n
	}
	switch {
	case getenv(slurmIndex) != "":
		source = slurmIndex
		first, step := number("SLURM_ARRAY_TASK_MIN"), max(number("SLURM_ARRAY_TASK_STEP", 1), 1)
		s = &record.Shard{Index: (number(source)-first)/step + 1, Count: number("SLURM_ARRAY_TASK_COUNT")}
		if last := number("SLURM_ARRAY_TASK_MAX"); err == nil && (last-first)/step+1 != s.Count {
			err = errors.New("the job array has gaps: use a range such as --array=1-4")
		}
	case getenv(kubernetesIndex) != "":
		source = kubernetesIndex
		if getenv(CountVariable) == "" {
			err = fmt.Errorf("an indexed Job does not tell its size: set %s to its completions", CountVariable)
		}
		s = &record.Shard{Index: number(source) + 1, Count: number(CountVariable)}
	case getenv(gitlabIndex) != "":
		source = gitlabIndex
		s = &record.Shard{Index: number(source), Count: number("CI_NODE_TOTAL")}
	default:
		return nil, "", nil
	}
	if err == nil {
		err = s.Check()
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the shard from %s: %w; or pass --shard, which is 1/1 for the whole run", source, err)
	}
	return s, source, nil
}

// Warning keeps a job that is parallel for another reason from passing on a part of its benchmarks unnoticed.
func Warning(s *record.Shard, source string) string {
	return fmt.Sprintf("this is only shard %d of %d, going by %s: tensorbench merge gives the verdict of all, and --shard 1/1 runs everything here",
		s.Index, s.Count, source)
}

// isWarningOf reports whether text is the Warning of that shard, which a merge makes untrue.
// Saved shards hold the text, so its wording must stay.
func isWarningOf(s record.Shard, text string) bool {
	return slices.ContainsFunc([]string{slurmIndex, kubernetesIndex, gitlabIndex}, func(source string) bool { return text == Warning(&s, source) })
}
