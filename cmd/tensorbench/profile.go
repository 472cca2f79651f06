package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/footprint"
	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newProfileCommand() *cobra.Command {
	var (
		limit, name, save, page string
		count                   int
		format                  report.Format
	)
	cmd := &cobra.Command{
		Use:   "profile [flags] -- COMMAND [arguments]",
		Short: "Record the memory of any program and its children",
		Long: `Profile runs a program as it is, in any language, and says how much memory it and its
children held at the peak, and whether that was still growing. The page cache of mapped
files does not count. It needs Linux.

It exits with 1 if the program passed --limit, and with 2 if the program failed.`,
		Example: `  tensorbench profile --limit 2GiB --html memory.html -- ./train --epochs 3
  tensorbench profile --count 5 --save new.txt -- python3 prepare.py`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the program after --, as in tensorbench profile -- ./train")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			most, ok := policy.ParseQuantity(cmp.Or(limit, "0"))
			switch {
			case !ok || limit != "" && most < 1 || most > 1<<60:
				return fmt.Errorf("--limit %s: write a size such as 500MiB or 2GB", limit)
			case count < 1:
				return fmt.Errorf("--count is %d: use 1 or more", count)
			}
			for _, file := range []string{save, page} {
				if info, err := os.Stat(filepath.Dir(file)); err != nil || !info.IsDir() {
					return fmt.Errorf("%s: there is no folder %s", file, filepath.Dir(file))
				}
			}
			p := &report.Profile{Schema: 1, Name: benchmarkName(cmp.Or(name, filepath.Base(args[0]))), Command: args, Limit: int64(most)}
			status := profileRuns(cmd, p, count, format)
			if len(p.Runs) == 0 {
				return status
			}
			err := p.Write(cmd.OutOrStdout(), format)
			for file, write := range map[*string]func(io.Writer) error{&save: p.Text, &page: p.HTML} {
				if *file != "" {
					err = errors.Join(err, vfs.Replace(*file, write))
				}
			}
			return cmp.Or(err, status)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&limit, "limit", "", "stop the program once it holds more than this `size`, such as 2GiB")
	flags.IntVar(&count, "count", 1, "run it so many times; compare needs three")
	flags.StringVar(&name, "name", "", "its `name` as a benchmark (default: the program's)")
	flags.StringVar(&save, "save", "", "write benchmark text, for compare and history, to this `file`")
	flags.StringVar(&page, "html", "", "draw the memory over time in this `file`")
	addFormatFlag(cmd, &format)
	return cmd
}

// profileRuns stops at the first run that does not end well. What was recorded until then is kept, also after an interrupt.
func profileRuns(cmd *cobra.Command, p *report.Profile, count int, format report.Format) error {
	for range count {
		program := exec.Command(p.Command[0], p.Command[1:]...)
		if program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr; format != report.Text {
			program.Stdout = os.Stderr
		}
		run, err := footprint.Run(cmd.Context(), program, p.Limit)
		if err != nil {
			return err
		}
		switch p.Runs = append(p.Runs, run); {
		case run.Stopped:
			return exitCode(exitRegressed)
		case run.Exit != "":
			return exitCode(exitError)
		case cmd.Context().Err() != nil:
			return cmd.Context().Err()
		}
	}
	return nil
}

func benchmarkName(name string) string {
	letters := []rune(strings.Join(strings.FieldsFunc(strings.TrimPrefix(name, "Benchmark"), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), "_"))
	if len(letters) > 0 {
		letters[0] = unicode.ToUpper(letters[0])
	}
	return "Benchmark" + string(letters)
}
