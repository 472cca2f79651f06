package build

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/launch"
)

// linkCommands links the programs that a target's benchmarks start, and lists them. One that does
// not build is left out, so that only a benchmark that needs it fails, with the compiler's message.
func (b *Builder) linkCommands(ctx context.Context, commands []*plan.Target, folder string, layout int, flags string) error {
	list := []launch.Built{}
	for _, c := range commands {
		one, err := b.lock(c)
		if err == nil {
			ldflags := fmt.Sprintf("%s -randlayout=%d %s", linkFlags(c, layout), 1+one.random(layout).Int64N(1<<40), flags)
			_, err = b.goCommand(ctx, c, one, layout, linkEnv(layout), []string{"build", "-o", launch.Binary(folder, c.ImportPath)}, ldflags)
		}
		if one.mu.Unlock(); err == nil {
			list = append(list, launch.Built{ImportPath: c.ImportPath, Dir: c.Dir})
		}
	}
	text, _ := json.Marshal(list) // it has only strings
	return errors.Join(ctx.Err(), os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, launch.List), text, 0o600))
}

// Instrument implements plan.Instrumenter.
func (b *Builder) Instrument(ctx context.Context, t *plan.Target, files func(command *plan.Target) map[string]string) (variable string, _ error) {
	var commands []*plan.Target
	for _, c := range t.Commands {
		instrumented := *c
		instrumented.Overlay = files(c)
		commands = append(commands, &instrumented)
	}
	folder, err := os.MkdirTemp(t.Tree.Scratch, "instrumented")
	if err != nil {
		return "", err
	}
	// A profile is written by a hook of the runtime, whose name the linker would refuse.
	return launch.FolderVariable + "=" + folder, b.linkCommands(ctx, commands, folder, 0, "-checklinkname=0")
}
