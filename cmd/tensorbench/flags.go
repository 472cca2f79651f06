package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// outputFormat is the value of --format.
type outputFormat string

const (
	formatText     outputFormat = "text"
	formatMarkdown outputFormat = "markdown"
	formatJSON     outputFormat = "json"
)

func addFormatFlag(cmd *cobra.Command, format *outputFormat) {
	*format = formatText
	cmd.Flags().Var(format, "format", "standard output as text, markdown or json")
}

func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(value string) error {
	switch format := outputFormat(value); format {
	case formatText, formatMarkdown, formatJSON:
		*f = format
		return nil
	}
	return errors.New("use text, markdown or json")
}
