package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sh runs a script in dir. It can call save, which commits everything.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "save() { git add . && git commit --quiet --allow-empty -m saved; }\n"+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// repoAfter commits a small tree, runs a script in it, and opens the repository in which the script ends.
func repoAfter(t *testing.T, initFlag, script string) *Repo {
	t.Helper()
	home := t.TempDir()
	config := "[user]\nname = test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n"
	must(t, os.WriteFile(filepath.Join(home, "config"), []byte(config), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	out := sh(t, home, `git init --quiet `+initFlag+` first && cd first
		mkdir a b && echo 1 >a/x.go && echo 2 >b/y.go && echo 3 >"odd	name é.go"
		save
		`+script+"\npwd")
	repo, err := Open(t.Context(), out[strings.LastIndex(out, "\n")+1:])
	must(t, err)
	return repo
}

func export(t *testing.T, repo *Repo, commit string) (*Tree, error) {
	return repo.Export(t.Context(), commit, filepath.Join(t.TempDir(), "copy"))
}

// sides copies commit and the working tree, and checks which files differ.
func sides(t *testing.T, repo *Repo, commit string, want ...string) (base, head *Tree) {
	t.Helper()
	base, err := export(t, repo, commit)
	must(t, err)
	head, err = export(t, repo, "")
	must(t, err)
	got, err := Changes(base, head)
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("changed: got %q, want %q", got, want)
	}
	return base, head
}

func wantOutput(t *testing.T, tree *Tree, script, want string) {
	t.Helper()
	if got := sh(t, tree.Root, script); got != want {
		t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// cure returns the command at the end of the first line of an error that names subject.
func cure(t *testing.T, err error, subject string) string {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), subject) {
		t.Fatalf("got %v, want an error about %s", err, subject)
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line[strings.LastIndex(line, ": git ")+2:]
}

func TestTheCopiesDifferOnlyByTheUsersEdits(t *testing.T) {
	for name, c := range map[string]struct {
		initFlag, script string
		want             []string
	}{
		"untouched":           {},
		"SHA-256":             {"--object-format=sha256", "echo 4 >a/x.go", []string{"a/x.go"}},
		"sparse checkout":     {"", "git sparse-checkout set a && echo 4 >a/x.go", []string{"a/x.go"}},
		"sparse index":        {"", "git sparse-checkout set --sparse-index a", nil},
		"skip-worktree":       {"", "git update-index --skip-worktree a/x.go && echo 4 >a/x.go", []string{"a/x.go"}},
		"CRLF on checkout":    {"", "git config core.autocrlf true && rm -r ./* && git checkout --quiet .", nil},
		"folder became file":  {"", "rm -r b && echo 5 >b", []string{"b", "b/y.go"}},
		"folder became link":  {"", "mv b c && ln -s c b", []string{"b", "b/y.go", "c/y.go"}},
		"file became folder":  {"", "rm a/x.go && mkdir a/x.go && echo 6 >a/x.go/z", []string{"a/x.go", "a/x.go/z"}},
		"export-ignore":       {"", "echo 'b export-ignore' >.git/info/attributes", nil},
		"late in a long file": {"", "seq 30000 >n && save && { seq 29999; echo 30001; } >n", []string{"n"}},
		"file became link":    {"", "printf y >l && save && rm l && ln -s y l", []string{"l"}},
		"now ignored":         {"", "git rm -rq --cached a b && printf 'a\\nb\\n' >.git/info/exclude && echo 4 >a/x.go", []string{"a/x.go"}},
		"added with intent":   {"", "echo 7 >new.go && git add --intent-to-add new.go", []string{"new.go"}},
	} {
		t.Run(name, func(t *testing.T) {
			sides(t, repoAfter(t, c.initFlag, c.script), "HEAD", c.want...)
		})
	}
}

func TestAnUntrackedWorkspaceIsLentToTheBase(t *testing.T) {
	for name, c := range map[string]struct {
		script            string
		borrowed, changed []string
	}{
		"untracked":   {"mkdir c && touch go.work go.work.sum c/go.work", []string{"c/go.work", "go.work", "go.work.sum"}, nil},
		"staged":      {"touch go.work && git add go.work", nil, []string{"go.work"}},
		"ignored":     {"touch go.work && echo go.work >.git/info/exclude", nil, nil},
		"in the base": {"touch go.work && save && git rm -q --cached go.work && echo go 1.24 >go.work", nil, []string{"go.work"}},
		"test data":   {"mkdir testdata && touch testdata/go.work", nil, []string{"testdata/go.work"}},
	} {
		t.Run(name, func(t *testing.T) {
			base, head := sides(t, repoAfter(t, "", c.script), "HEAD", c.changed...)
			if !slices.Equal(base.Borrowed, c.borrowed) || head.Borrowed != nil {
				t.Errorf("borrowed: got %q and %q, want %q and none", base.Borrowed, head.Borrowed, c.borrowed)
			}
		})
	}
}

const withShallowSubmodule = `echo 4 >a/x.go && save && cd .. && git init --quiet outer && cd outer
	git submodule --quiet add "file://$PWD/../first" lib
	git -C lib checkout --quiet HEAD~1 && save && git -C lib checkout --quiet - && save
	git clone --quiet --recurse-submodules --shallow-submodules . ../clone && cd ../clone`

func TestTheCureForAShallowSubmoduleWorks(t *testing.T) {
	repo := repoAfter(t, "", withShallowSubmodule)
	_, err := export(t, repo, "HEAD~1")
	sh(t, t.TempDir(), cure(t, err, "submodule lib"))
	base, _ := sides(t, repo, "HEAD~1", "lib/a/x.go")
	wantOutput(t, base, "cd lib/a && git rev-parse --show-prefix", "a/")
}

func TestTheCureForDubiousOwnershipWorks(t *testing.T) {
	repo := repoAfter(t, "", withShallowSubmodule)
	t.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	_, err := Open(t.Context(), repo.Root)
	sh(t, t.TempDir(), cure(t, err, "safe.directory"))
	_, err = export(t, repo, "HEAD") // now for the submodule
	sh(t, t.TempDir(), cure(t, err, "safe.directory"))
	sides(t, repo, "HEAD")
}
