package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

func newHistoryRecordCommand() *cobra.Command {
	return (&adder{current: true}).command(&cobra.Command{
		Use:   "record FILE",
		Short: "Record a run of the current commit",
		Long: `Record stores the JSON of gate or merge, or the output of go test -bench. FILE may be -.
The gate's paired changes show far smaller steps than plain output does. Plain output is
taken to be of HEAD and of the Go on the PATH, unless it or a flag says otherwise.`,
		Example: `  tensorbench gate --base HEAD~1 --format json | tensorbench history record --remote origin -`,
		Args:    cobra.ExactArgs(1),
	})
}

func newHistoryImportCommand() *cobra.Command {
	return (&adder{}).command(&cobra.Command{
		Use:   "import FILE...",
		Short: "Record old outputs of go test -bench",
		Long: `Import takes each file's commit from --commit, from a "commit:" line, or from the
hash or tag in its name. It stores all files or none, and each only once.`,
		Example: `  tensorbench history import old/3f2a9c1.txt old/v1.2.0.txt
  tensorbench history import --commit v1.0.0 --toolchain go1.22.4 bench.txt`,
		Args: cobra.MinimumNArgs(1),
	})
}

const machineUsage = "a `name` that tells this machine from others with the same CPU"

// adder turns files into runs of the history.
type adder struct {
	// current says that what a file does not tell is as it is here and now.
	current                              bool
	store                                storeFlags
	commit, time, toolchain, machineName string
	repo                                 *checkout.Repo // nil outside one
}

func (a *adder) command(cmd *cobra.Command) *cobra.Command {
	cmd.RunE = a.run
	cmd.Flags().StringVar(&a.commit, "commit", "", "the `revision` that was measured")
	cmd.Flags().StringVar(&a.time, "time", "", "its `date`, such as 2026-01-31, if git does not know the commit")
	cmd.Flags().StringVar(&a.toolchain, "toolchain", "", "the `version` of Go that built it")
	cmd.Flags().StringVar(&a.machineName, "machine", "", machineUsage)
	completeRevisions(cmd, "commit")
	a.store.add(cmd, "")
	return cmd
}

func (a *adder) run(cmd *cobra.Command, paths []string) error {
	store, err := a.store.open(cmd)
	if err != nil {
		return err
	}
	a.repo, _ = checkout.Open(cmd.Context(), ".")
	var runs []*history.Run
	for _, path := range paths {
		run, err := a.read(cmd, path)
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	if err := history.Add(cmd.Context(), store, runs); err != nil {
		return err
	}
	for _, run := range runs {
		fmt.Fprintln(cmd.ErrOrStderr(), table.Plain(fmt.Sprintf("recorded %d rows of %.12s in %s", len(run.Rows), run.Commit, store)))
	}
	return nil
}

func (a *adder) read(cmd *cobra.Command, path string) (*history.Run, error) {
	verdict, text, err := readResults(cmd, path)
	if err != nil {
		return nil, err
	}
	var run *history.Run
	lines := map[string][]string{}
	switch {
	case text != nil:
		run, lines = history.FromText(text), text.Config
	case verdict.Run == nil:
		err = errors.New("this is from compare, which knows no commit or machine: record the benchmark text itself")
	case verdict.Run.Shard != nil:
		err = errors.New("this is one shard: record the output of tensorbench merge --format json")
	case verdict.Run.Dirty && a.commit == "":
		err = errors.New("it measured uncommitted edits, which belong to no commit: commit and run again, or name one with --commit")
	default:
		run = history.FromRecord(verdict)
	}
	if err == nil && len(run.Rows) == 0 {
		err = errors.New("it has no result to record")
	}
	if err == nil {
		err = a.place(cmd, run, path, lines)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return run, nil
}

// place fills in the run's commit, time and toolchain: from a flag, else from the file.
func (a *adder) place(cmd *cobra.Command, run *history.Run, path string, lines map[string][]string) error {
	for _, key := range []string{"commit", "toolchain", "cpu", "goos", "goarch"} {
		if len(lines[key]) > 1 {
			return fmt.Errorf("it has several %s lines, %q and %q: split it into one file for each run", key, lines[key][0], lines[key][1])
		}
	}
	line := func(key string) string { return strings.Join(lines[key], "") }
	run.MachineName, run.Toolchain = a.machineName, cmp.Or(run.Toolchain, a.toolchain, line("toolchain"))
	if run.Toolchain == "" && a.current {
		version, _ := exec.CommandContext(cmd.Context(), "go", "env", "GOVERSION").Output()
		run.Toolchain = strings.TrimSpace(string(version))
	}

	named := cmp.Or(a.commit, run.Commit, line("commit"))
	candidates := []string{named}
	if named == "" && a.current {
		candidates = []string{"HEAD"}
	} else if named == "" {
		candidates = revisionsInName(path)
	}
	for _, rev := range candidates {
		if a.repo == nil {
			break
		}
		if info, err := a.repo.Describe(cmd.Context(), rev); err == nil {
			run.Commit, run.Subject, run.Time = info.Hash, info.Subject, info.Time
			run.Depth, err = a.repo.Depth(cmd.Context(), info.Hash)
			return err
		}
	}
	date := cmp.Or(a.time, line("commit-time"))
	if named == "" {
		return errors.New("its commit is unknown: name it with --commit or a \"commit:\" line, or put its hash or tag in the file's name")
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly, "2006-01-02 15:04:05 -0700", "2006-01-02T15:04:05-0700"} {
		if parsed, err := time.Parse(layout, date); err == nil {
			run.Commit, run.Time = named, parsed.UTC()
			return nil
		}
	}
	return fmt.Errorf("git does not know commit %q: fetch it, or give its date as --time 2026-01-31 or in a \"commit-time:\" line", named)
}

var hashOrTag = regexp.MustCompile(`v\d+(\.\d+)+(-(rc|alpha|beta)\.?\d+)?|[0-9a-f]{7,64}`)

// revisionsInName leaves out names such as main.txt: a branch has moved since.
func revisionsInName(path string) []string { return hashOrTag.FindAllString(filepath.Base(path), -1) }
