package checkout

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// changesAfter commits a small tree, runs a script in it, and lists how the working tree's copy differs from the commit's.
func changesAfter(t *testing.T, initFlag, script string) []string {
	t.Helper()
	root := t.TempDir()
	cmd := exec.Command("sh", "-ec", `git init --quiet `+initFlag+`
		mkdir a b && echo 1 >a/x.go && echo 2 >b/y.go && echo 3 >"odd	name é.go"
		git add . && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m first
		`+script)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	repo, err := Open(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	var trees [2]*Tree
	for i, commit := range []string{"HEAD", ""} {
		if trees[i], err = repo.Export(t.Context(), commit, filepath.Join(t.TempDir(), "copy")); err != nil {
			t.Fatal(err)
		}
	}
	changes, err := Changes(trees[0], trees[1])
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func TestTheCopiesDifferOnlyByTheUsersEdits(t *testing.T) {
	for name, c := range map[string]struct {
		initFlag, script string
		want             []string
	}{
		"untouched":          {},
		"SHA-256":            {"--object-format=sha256", "echo 4 >a/x.go", []string{"a/x.go"}},
		"sparse checkout":    {"", "git sparse-checkout set a && echo 4 >a/x.go", []string{"a/x.go"}},
		"sparse index":       {"", "git sparse-checkout set --sparse-index a", nil},
		"skip-worktree":      {"", "git update-index --skip-worktree a/x.go && echo 4 >a/x.go", []string{"a/x.go"}},
		"CRLF on checkout":   {"", "git config core.autocrlf true && rm -r ./* && git checkout --quiet .", nil},
		"folder became file": {"", "rm -r b && echo 5 >b", []string{"b", "b/y.go"}},
		"folder became link": {"", "mv b c && ln -s c b", []string{"b", "b/y.go", "c/y.go"}},
		"file became folder": {"", "rm a/x.go && mkdir a/x.go && echo 6 >a/x.go/z", []string{"a/x.go", "a/x.go/z"}},
		"export-ignore":      {"", "echo 'b export-ignore' >.git/info/attributes", nil},
		"added with intent":  {"", "echo 7 >new.go && git add --intent-to-add new.go", []string{"new.go"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := changesAfter(t, c.initFlag, c.script); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
