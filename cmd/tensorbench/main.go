// Tensorbench runs Go benchmarks and says whether a change made them slower,
// made them hold more memory, or made them leak.
//
// Each command has a file here, which reads its flags, calls a package of internal, and hands the
// result to package report. Only results go to standard output; progress goes to standard error.
// Flags, exit codes and JSON fields that were released never change their meaning.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/view/report"
)

// The exit codes of every command.
const (
	exitPassed       = 0
	exitRegressed    = 1
	exitError        = 2
	exitInconclusive = 3
)

// exitCode ends a command whose report has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A reader that leaves early, such as head, must not kill us before we have cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	code := execute(ctx, newRootCommand(), os.Args[1:])
	stop()
	os.Exit(code)
}

func execute(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	var code exitCode
	switch {
	case err == nil:
		return exitPassed
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	if printError(root, err); wantsJSON(args) {
		_ = report.Error(root.OutOrStdout(), err) // standard error has it too
	}
	return exitError
}

func printError(cmd *cobra.Command, err error) { fmt.Fprintln(cmd.ErrOrStderr(), "tensorbench:", err) }

// version is that of the module, which the go command takes from the tag or the commit.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return fmt.Sprintf("%s (%s, %s/%s)", info.Main.Version, info.GoVersion, runtime.GOOS, runtime.GOARCH)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tensorbench",
		Short: "A performance gate for Go benchmarks",
		Example: `  tensorbench gate                     compare the working tree with its merge base
  tensorbench compare old.txt new.txt  the same verdict from two saved outputs`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newRunCommand(), newGateCommand(), newWatchCommand(), newCompareCommand(), newMergeCommand(), newCalibrateCommand(), newAuditCommand(), newBisectCommand(),
		newHistoryCommand(), newReportCommand(), newProfileCommand(), newRooflineCommand(), newDataCommand(), newCkptCommand())
	return root
}
