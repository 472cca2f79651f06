package reach

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const (
	cacheVersion = 1
	cacheAge     = 14 * 24 * time.Hour
)

// knowledge is which functions the benchmarks of one base package do not execute.
// It holds only what was unreached, so a lost or damaged file just costs new probes.
type knowledge struct {
	Version   int
	Watched   []string // sorted
	Functions map[string]unreached

	file string
}

type unreached struct{ Names []string }

// volatile variables differ from run to run, and do not steer a benchmark.
var volatile = regexp.MustCompile(`^(_|OLDPWD|PWD|SHLVL|TERM\w*|SSH_\w+|GITHUB_\w+|RUNNER_\w+|ACTIONS_\w+|CI_\w+|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID)=`)

// recall spares the probes that an earlier run has made against the same base, for these changed functions or more.
func (f *Finder) recall(s *survey, base []plan.Archive) {
	tree := f.Snapshot.Trees[plan.Base]
	if f.Cache == "" || tree.Commit == "" || f.Divide != nil {
		return
	}
	// The names of the archives are digests of all that was compiled.
	env := slices.DeleteFunc(os.Environ(), volatile.MatchString)
	slices.Sort(env)
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []any{tree.Commit, tree.Ignored, s.Path, base, f.Bench, fmt.Sprint(f.Short, f.Budget), f.TestArgs, f.BuildFlags, tree.Own, env}))
	s.known = &knowledge{file: filepath.Join(f.Cache, fmt.Sprintf("%.16x.json", key))}
	data, _ := os.ReadFile(s.known.file)
	if json.Unmarshal(data, s.known) != nil || s.known.Version != cacheVersion {
		return
	}
	for _, function := range s.watched() {
		if _, found := slices.BinarySearch(s.known.Watched, function); !found {
			return
		}
	}
	for _, p := range s.probes {
		_, known := s.known.Functions[p.name]
		p.cached = known && !p.ruledOut && !f.Policy.MayLimit(s.Path, p.name) && s.Targets[plan.Head].Function(p.name) != nil
	}
}

func (f *Finder) remember(s *survey) {
	if s.known == nil || s.watch == nil || !s.usable() {
		return
	}
	now := knowledge{Version: cacheVersion, Watched: slices.Sorted(slices.Values(s.watched())), Functions: map[string]unreached{}}
	for _, p := range s.probes {
		head := p.sides[plan.Head]
		switch {
		case p.cached:
			now.Functions[p.name] = s.known.Functions[p.name]
		case head != nil && head.reach == plan.Unreached && len(head.skipped) == 0 && len(head.problems) == 0 && len(head.names) > 0 &&
			!slices.ContainsFunc(head.names, func(name string) bool { return f.reachOf(p, name) != plan.Unreached }):
			now.Functions[p.name] = unreached{head.names}
		}
	}
	if len(now.Functions) == 0 || os.MkdirAll(f.Cache, 0o700) != nil {
		return
	}
	entries, _ := os.ReadDir(f.Cache)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheAge {
			_ = os.Remove(filepath.Join(f.Cache, entry.Name()))
		}
	}
	data, _ := json.Marshal(now)
	_ = os.WriteFile(s.known.file, data, 0o600)
}
