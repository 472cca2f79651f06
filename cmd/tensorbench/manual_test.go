package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func manualPages(t *testing.T) []string {
	pages, _ := filepath.Glob(inRepository(t, "docs/*.md"))
	return append(pages, inRepository(t, "README.md"))
}

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	commandLine = regexp.MustCompile(`(?m)(?:^|[|&] )\s*tensorbench ((?:[^|>#&\s]+ ?)+)`)
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
)

// checkCommands fails on a command line whose command, flags or number of arguments would be refused.
func checkCommands(t *testing.T, where, text string) (checked int) {
	t.Helper()
	for _, m := range commandLine.FindAllStringSubmatch(text, -1) {
		cmd, args, err := newRootCommand().Find(strings.Fields(m[1]))
		if err == nil {
			err = cmd.ParseFlags(args)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if checked++; err != nil {
			t.Errorf("%s: tensorbench %s: %v", where, m[1], err)
		}
	}
	return checked
}

func TestEachCommandHasAnExampleThatParses(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if checkCommands(t, cmd.CommandPath(), cmd.Example) == 0 {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newRootCommand())
}

func TestTheManualsCommandsParseAndItsLinksLead(t *testing.T) {
	checked := 0
	for _, page := range manualPages(t) {
		text := readFile(t, page)
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			checked += checkCommands(t, page, block[1])
		}
		for _, m := range link.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```").ReplaceAllString(text, ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !strings.Contains(strings.ToLower(readFile(t, target)), "# "+strings.ReplaceAll(m[2], "-", " ")+"\n") {
				t.Errorf("%s: %s leads nowhere", page, m[0])
			}
		}
	}
	if checked == 0 {
		t.Error("no command was found")
	}
}
