package main

import (
	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// completeFlag has the shell offer these values for a flag.
func completeFlag(cmd *cobra.Command, name string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// completeRevisions has the shell offer branches and tags for these flags.
func completeRevisions(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.RegisterFlagCompletionFunc(name, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return checkout.RefNames(cmd.Context(), "."), cobra.ShellCompDirectiveNoFileComp
		})
	}
}
