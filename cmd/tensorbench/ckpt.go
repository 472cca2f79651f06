package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/internal/table"
)

func newCkptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ckpt",
		Short:   "Look into a checkpoint store",
		Long:    "Look into a checkpoint store. These commands change nothing, and may run during training.",
		Example: "  tensorbench ckpt ls runs/mnist\n  tensorbench ckpt verify runs/mnist\n  tensorbench ckpt diff runs/mnist 3 7",
		// Without these two, a mistyped subcommand would print help and exit with 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newCkptListCommand(), newCkptVerifyCommand(), newCkptDiffCommand())
	return cmd
}

// ckptReport is the result of a subcommand. It marshals to the JSON output.
type ckptReport interface {
	// view returns a table, and lines of text to follow it.
	view() (table.Table, []string)
	failed() bool
}

// ckptQuery is what a subcommand is asked about.
type ckptQuery struct {
	dir   string
	store *checkpointer.Store
	ids   []int64 // those given, or else all
	given bool
}

// asCkptCommand gives cmd the arguments DIR [ID...], and the output formats.
func asCkptCommand(cmd *cobra.Command, run func(*cobra.Command, ckptQuery) (ckptReport, error)) *cobra.Command {
	var format outputFormat
	addFormatFlag(cmd, &format)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := openCkptQuery(cmd, args)
		if err != nil {
			return err
		}
		defer q.store.Close()
		report, err := run(cmd, q)
		if err == nil {
			err = printCkptReport(cmd.OutOrStdout(), format, report)
		}
		if err == nil && report.failed() {
			return exitCode(exitError)
		}
		return err
	}
	return cmd
}

func openCkptQuery(cmd *cobra.Command, args []string) (q ckptQuery, err error) {
	if len(args) == 0 || args[0] == "" {
		return q, fmt.Errorf("the store's folder is missing; usage: %s", cmd.UseLine())
	}
	q.dir, q.given = args[0], len(args) > 1
	for _, arg := range args[1:] {
		id, err := strconv.ParseUint(arg, 10, 63)
		if err != nil {
			return q, fmt.Errorf("%q is not a checkpoint ID; ckpt ls shows them", arg)
		}
		q.ids = append(q.ids, int64(id))
	}
	if info, err := os.Stat(q.dir); errors.Is(err, fs.ErrNotExist) {
		return q, fmt.Errorf("the folder %s does not exist", q.dir)
	} else if err == nil && !info.IsDir() {
		return q, fmt.Errorf("%s is a file; give the store's folder, such as %s", q.dir, filepath.Dir(q.dir))
	}
	if q.store, err = checkpointer.Open(q.dir, checkpointer.Options{ReadOnly: true}); err == nil && !q.given {
		q.ids, err = q.store.IDs(cmd.Context())
	}
	return q, err
}

// each calls visit for each checkpoint, and gathers what is wrong with the files.
func (q ckptQuery) each(cmd *cobra.Command, visit func(id int64) error) ([]ckptProblem, error) {
	problems := []ckptProblem{}
	for _, id := range q.ids {
		err := visit(id)
		switch missing := errors.Is(err, checkpointer.ErrNotFound); {
		case missing && q.given, cmd.Context().Err() != nil:
			return nil, errors.Join(err, cmd.Context().Err())
		case err != nil && !missing: // if missing, a writer has just pruned it
			problems = append(problems, ckptProblemsOf(id, err)...)
		}
	}
	return problems, nil
}

type ckptProblem struct {
	ID     int64  `json:"id"`
	File   string `json:"file,omitempty"`
	Tensor string `json:"tensor,omitempty"`
	Reason string `json:"reason"`

	err error
}

func ckptProblemsOf(id int64, err error) (problems []ckptProblem) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			problems = append(problems, ckptProblemsOf(id, err)...)
		}
		return problems
	}
	if damage, ok := errors.AsType[*checkpointer.CorruptError](err); ok {
		return []ckptProblem{{id, damage.File, damage.Tensor, damage.Reason, err}}
	}
	return []ckptProblem{{ID: id, Reason: err.Error(), err: err}}
}

func ckptProblemLines(problems []ckptProblem) (lines []string) {
	for _, p := range problems {
		lines = append(lines, p.err.Error())
	}
	return lines
}

func printCkptReport(w io.Writer, format outputFormat, report ckptReport) error {
	if format == formatJSON {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		return enc.Encode(report)
	}
	t, lines := report.view()
	render, escape, gap := t.Text, table.Plain, ""
	if format == formatMarkdown {
		render, escape, gap = t.Markdown, table.EscapeMarkdown, "\n"
	}
	text, before := "", ""
	if len(t.Rows) > 0 {
		text, before = render(), "\n"
	}
	for _, line := range lines {
		text, before = text+before+escape(line)+"\n", gap
	}
	_, err := io.WriteString(w, text)
	return err
}

// ckptNumber is null in JSON when it is NaN or Inf.
type ckptNumber float64

func (n ckptNumber) MarshalJSON() ([]byte, error) {
	if math.Abs(float64(n)) <= math.MaxFloat64 {
		return json.Marshal(float64(n))
	}
	return []byte("null"), nil
}

func (n ckptNumber) String() string { return strconv.FormatFloat(float64(n), 'g', 6, 64) }
