package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// manualPages maps the path of each page to its text.
func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(inRepository(t, "docs/*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, inRepository(t, "README.md")) {
		pages[path] = readFile(t, path)
	}
	return pages
}

var (
	codeBlock   = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	commandLine = regexp.MustCompile(`(?m)(?:^|[|&] )\s*tensorbench ((?:[^|>#&\s]+ ?)+)`)
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
)

func blocksOf(text, language string) (blocks []string) {
	for _, m := range codeBlock.FindAllStringSubmatch(text, -1) {
		if m[1] == language {
			blocks = append(blocks, m[2])
		}
	}
	return blocks
}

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

func TestTheManualsLinksLead(t *testing.T) {
	for page, text := range manualPages(t) {
		for _, m := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !strings.Contains(strings.ToLower(readFile(t, target)), "# "+strings.ReplaceAll(m[2], "-", " ")+"\n") {
				t.Errorf("%s: %s leads nowhere", page, m[0])
			}
		}
	}
}

func TestTheManualsCodeIsTested(t *testing.T) {
	unindented := strings.NewReplacer("\t", "").Replace
	tested := unindented(readFile(t, inRepository(t, "docs/code_test.go")))
	examples, _ := filepath.Glob(inRepository(t, "examples/*/*.go"))
	for _, example := range examples {
		tested += unindented(readFile(t, example))
	}
	for page, text := range manualPages(t) {
		for _, block := range blocksOf(text, "go") {
			if !strings.Contains(tested, unindented(block)) {
				t.Errorf("%s: docs/code_test.go and the examples lack\n%s", page, block)
			}
		}
		for _, block := range blocksOf(text, "json") {
			if _, err := record.Read(page, strings.NewReader(block)); err != nil {
				t.Error(err)
			}
		}
	}
	if _, err := policy.Load(saved(t, policy.FileName, blocksOf(readFile(t, inRepository(t, "docs/policy.md")), "yaml")[0])); err != nil {
		t.Error(err)
	}
}

func TestTheManualsWorkflowUsesTheActionsInputs(t *testing.T) {
	var action struct{ Inputs map[string]any }
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ With map[string]string }
		}
	}
	readYAML(t, "action.yml", &action)
	if err := yaml.Unmarshal([]byte(blocksOf(readFile(t, inRepository(t, "docs/ci.md")), "yaml")[0]), &workflow); err != nil {
		t.Fatal(err)
	}
	steps := workflow.Jobs["gate"].Steps
	given := steps[len(steps)-1].With
	for name := range given {
		if action.Inputs[name] == nil {
			t.Errorf("the action has no input %s", name)
		}
	}
	checkCommands(t, "docs/ci.md", "tensorbench gate "+given["flags"])
}

// manualProject has what the manual's commands name. Since v1.2.0, Encode has
// got slower and Load holds more. The last commit and the working tree are harmless.
func manualProject(t *testing.T) *project {
	load := func(mib int) string {
		return fmt.Sprintf("package shop\n\nvar held []byte\n\nfunc Load() { held = make([]byte, %d<<20) }\n", mib)
	}
	old := samplesOf("BenchmarkEncode-2", 10, 2000)
	p := newProject(t, map[string]string{
		"load.go":             load(1),
		"load_test.go":        benchFile("", "func BenchmarkLoad(b *testing.B) { Load(); report(b, 1000) }"),
		"codec/cost.go":       costFile(1000),
		"codec/codec_test.go": benchFile("", "func BenchmarkEncode(b *testing.B) { b.SetBytes(64); report(b, cost) }"),
		"old.txt":             old,
		"new.txt":             old,
		"plants.csv":          readFile(t, inRepository(t, "dataset/testdata/plants.csv")),
	})
	p.git("tag", "v1.2.0")
	p.write(map[string]string{"load.go": load(8), "codec/cost.go": costFile(2000)})
	p.commit()
	p.commit()
	origin := t.TempDir()
	p.git("clone", "--quiet", "--bare", ".", origin)
	p.git("remote", "add", "origin", origin)
	return p
}

// standIns replace two commands that cannot run inside the tests: make would
// run them again, and go install needs the published module. make strangers does install it.
const standIns = `
make() { command make --dry-run -C "$REPOSITORY" "$@"; }
go() {
	case $1 in
	install) test "$(command go list -C "$REPOSITORY" -f '{{.Name}}' "${2%@*}")" = main ;;
	run) command go -C "$REPOSITORY" "$@" ;;
	*) command go "$@" ;;
	esac
}
`

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	for page, text := range manualPages(t) {
		blocks := blocksOf(text, "sh")
		if len(blocks) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			if t.Parallel(); filepath.Base(page) == "history.md" {
				long(t) // it bisects twice
			}
			p := manualProject(t)
			for _, block := range blocks {
				p.shell(standIns+"set -x\n"+strings.ReplaceAll(block, "/tmp/", `"$TMPDIR"/`), "REPOSITORY="+inRepository(t, ".")).want(0)
			}
		})
	}
}

func TestTheShellCompletesFormatsAndRevisions(t *testing.T) {
	t.Parallel()
	p := manualProject(t)
	p.run("__complete", "gate", "--base", "").want(0, "main\n", "v1.2.0\n")
	p.run("__complete", "ckpt", "ls", "--format", "").want(0, "markdown\n")
	p.run("__complete", "report", "--format", "").want(0, "junit\n")
}
