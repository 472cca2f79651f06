package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tensorbench/tensorbench/internal/view/report"
)

// formatFlag is the value of --format.
type formatFlag report.Format

func addFormatFlag(cmd *cobra.Command, format *report.Format) {
	*format = report.Text
	cmd.Flags().Var((*formatFlag)(format), "format", "standard output as text, markdown or json")
	completeFlag(cmd, "format", string(report.Text), string(report.Markdown), string(report.JSON))
}

func (f *formatFlag) String() string { return string(*f) }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(value string) error {
	switch report.Format(value) {
	case report.Text, report.Markdown, report.JSON:
		*f = formatFlag(value)
		return nil
	}
	return errors.New("use text, markdown or json")
}

// wantsJSON reads only --format, as the error may be in a flag before it.
func wantsJSON(args []string) bool {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	format := flags.String("format", "", "")
	_ = flags.Parse(args)
	return *format == string(report.JSON)
}
