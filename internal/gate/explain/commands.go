package explain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/sys/launch"
)

// profiling is a further file of a main package. The runtime's hook also runs at os.Exit; package coverage of Go uses it for the same.
const profiling = `//go:build go1.23

package main

import (
	tensorbenchOS "os"
	_ "unsafe"

	tensorbenchWorker %q
)

type tensorbenchHook struct {
	f         func()
	onFailure bool
}

//go:linkname tensorbenchAtExit internal/runtime/exithook.Add
func tensorbenchAtExit(tensorbenchHook)

func init() {
	path := tensorbenchOS.Getenv(%q)
	tensorbenchAtExit(tensorbenchHook{tensorbenchWorker.ProfileProgram(tensorbenchOS.Getenv(%q), path, path+%q), true})
}
`

// commandEnv makes the programs that a benchmark starts profile themselves.
func (p *profiler) commandEnv(ctx context.Context, side int, kind, file string) (_ []string, err error) {
	t := p.Package.Targets[side]
	if p.profiled[t] == "" {
		p.profiled[t], err = p.Compiler.Instrument(ctx, t, func(c *plan.Target) map[string]string {
			text := fmt.Sprintf(profiling, c.ModulePath+"/"+plan.InjectFolder+"/worker", launch.ProfileVariable, launch.KindVariable, launch.StopSuffix)
			return map[string]string{filepath.Join(c.Dir, "0_tensorbench.go"): text}
		})
	}
	return []string{p.profiled[t], launch.KindVariable + "=" + kind, launch.ProfileVariable + "=" + file}, err
}

// joinCommands puts the profiles of all those runs in the place of the benchmark's own.
func joinCommands(file string) error {
	entries, err := os.ReadDir(filepath.Dir(file))
	var parts []string
	for _, entry := range entries {
		if path := filepath.Join(filepath.Dir(file), entry.Name()); strings.HasPrefix(path, file+".") && strings.HasSuffix(path, worker.ProgramSuffix) {
			parts = append(parts, path)
		}
	}
	if len(parts) == 0 {
		return errors.Join(err, errors.New("its program wrote no profile"))
	}
	var stays []worker.Stay
	for _, part := range parts {
		var more []worker.Stay
		if json.Unmarshal(take(part+worker.SleepSuffix), &more) == nil {
			stays = append(stays, more...)
		}
	}
	if text, _ := json.Marshal(stays); stays != nil { // it has only strings and numbers
		err = errors.Join(os.WriteFile(file+worker.SleepSuffix, text, 0o600), merge(parts, worker.MutexSuffix, file))
	}
	return errors.Join(err, merge(parts, "", file))
}

// take reads a file and removes it. One that is missing is empty.
func take(path string) []byte {
	defer os.Remove(path)
	data, _ := os.ReadFile(path)
	return data
}

// merge leaves out the profile of a run that was killed.
func merge(parts []string, suffix, file string) error {
	var all []*profile.Profile
	for _, part := range parts {
		if parsed, err := profile.ParseData(take(part + suffix)); err == nil {
			all = append(all, parsed)
		}
	}
	merged, err := profile.Merge(all)
	if err != nil {
		return err
	}
	return save(merged, file+suffix)
}
