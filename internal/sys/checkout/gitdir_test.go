package checkout

import (
	"path/filepath"
	"testing"
)

func TestGitWorksInACopyAndLeavesTheRepositoryAlone(t *testing.T) {
	for name, c := range map[string]struct{ initFlag, script, commits string }{
		"plain":           {"", "", "3"},
		"SHA-256":         {"--object-format=sha256", "", "3"},
		"split index":     {"", "git config core.splitIndex true", "3"},
		"linked worktree": {"", "git worktree add --quiet ../linked && cd ../linked", "3"},
		"shallow clone":   {"", `git clone --quiet --depth=2 "file://$PWD" ../clone && cd ../clone`, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := repoAfter(t, c.initFlag, "save && save\n"+c.script+"\necho 5 >staged.go && git add staged.go")
			const fingerprint = "find .. -type f -exec cksum {} + | sort"
			before := sh(t, repo.Root, fingerprint)
			base, head := sides(t, repo, "HEAD~1", "staged.go")
			wantOutput(t, head, "git log --oneline | grep -c .", c.commits)
			wantOutput(t, head, "git ls-files '[as]*'", "a/x.go\nstaged.go")
			wantOutput(t, base, "git ls-files '[as]*' && git status --porcelain", "a/x.go")
			for rev, tree := range map[string]*Tree{"HEAD~1": base, "HEAD": head} {
				root, err := filepath.EvalSymlinks(tree.Root)
				must(t, err)
				wantOutput(t, tree, "cd a && git rev-parse --show-toplevel HEAD", root+"\n"+sh(t, repo.Root, "git rev-parse "+rev))
				sh(t, tree.Root, "git checkout --quiet -b mine && echo 6 >a/x.go && save && git checkout --quiet HEAD~1 && git gc --quiet --prune=now")
			}
			if after := sh(t, repo.Root, fingerprint); after != before {
				t.Errorf("the repository changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}
