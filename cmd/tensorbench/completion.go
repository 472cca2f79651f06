package main

import (
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
)

// completeFlag has the shell offer these values for a flag.
func completeFlag(cmd *cobra.Command, name string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// completeRevisions has the shell offer branches and tags for these flags.
func completeRevisions(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.RegisterFlagCompletionFunc(name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			refs, _ := exec.Command("git", "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags").Output()
			return strings.Fields(string(refs)), cobra.ShellCompDirectiveNoFileComp
		})
	}
}
