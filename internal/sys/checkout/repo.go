// Package checkout copies a revision and the working tree out of a git
// repository. Only Branch writes: otherwise the tree, the index and the refs stay as they are.
//
// It is the one package that runs git for the gate, bisect and the history.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Repo is a git working tree.
type Repo struct {
	Root string // absolute, without symbolic links
	Dir  string // where the user stands, relative to Root
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	out, err := (&Repo{Root: dir}).git(ctx, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("git is not on the PATH: install it, or use tensorbench compare on saved outputs")
	}
	if errors.Is(err, ErrOwnership) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nrun this inside a git working tree, or use tensorbench compare on saved outputs", err)
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return &Repo{Root: filepath.Clean(root), Dir: filepath.Clean(prefix)}, nil
}

// ErrOwnership means that git refuses a repository because another user owns it.
var ErrOwnership = errors.New("git does not trust a repository that another user owns")

// Unbind returns env without the variables that tie git to one repository. A git hook
// sets them, and they would point git in a submodule or in a copy at the user's own.
func Unbind(env []string) []string {
	bound := []string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(bound, name)
	})
}

func (r *Repo) command(ctx context.Context, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(
		[]string{"-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"}, args)...)
	cmd.Dir = r.Root
	cmd.Env = slices.Concat(Unbind(cmd.Environ()), []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=0"}, env)
	return cmd
}

func (r *Repo) git(ctx context.Context, env []string, args ...string) (string, error) {
	return r.feed(ctx, env, nil, args...)
}

// feed runs git with that standard input.
func (r *Repo) feed(ctx context.Context, env []string, input []byte, args ...string) (string, error) {
	cmd := r.command(ctx, env, args...)
	if input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil {
		return strings.TrimSuffix(string(out), "\n"), nil
	}
	for args[0] == "-c" {
		args = args[2:]
	}
	message := strings.TrimSpace(stderr.String())
	// Git's advice holds this command in every language.
	const trust = "git config --global --add safe.directory "
	if _, path, found := strings.Cut(message, trust); found {
		return "", fmt.Errorf("%w (dubious ownership); if you do, run: %s%s", ErrOwnership, trust, path)
	}
	if message != "" {
		return "", fmt.Errorf("git %s: %s", args[0], message)
	}
	return "", fmt.Errorf("git %s: %w", args[0], err)
}

// terminated is the input of a git command that takes -z --stdin.
func terminated(paths []string) []byte {
	input := []byte{}
	for _, path := range paths {
		input = append(append(input, path...), 0)
	}
	return input
}

// quote makes path one word of a command that the user can paste.
func quote(path string) string {
	return "'" + strings.ReplaceAll(filepath.ToSlash(path), "'", `'\''`) + "'"
}

// list runs a git command that prints NUL-terminated entries.
func (r *Repo) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.git(ctx, nil, args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// Commit returns the full hash of rev.
func (r *Repo) Commit(ctx context.Context, rev string) (string, error) {
	commit, err := r.git(ctx, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	switch {
	case err == nil:
		return commit, nil
	case errors.Is(err, ErrOwnership):
		return "", err
	case ctx.Err() != nil:
		return "", ctx.Err()
	case r.shallow(ctx):
		return "", fmt.Errorf("%q is not a commit of this shallow clone; %s", rev, unshallow)
	case rev == "HEAD":
		return "", errors.New("this branch has no commit yet, so there is nothing to compare with: commit first")
	}
	return "", fmt.Errorf("%q is not a commit of this repository: check its spelling, or git fetch it", rev)
}

const unshallow = "fetch the history with git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'" +
	" (GitHub Actions: fetch-depth: 0; GitLab: GIT_DEPTH: 0)"

func (r *Repo) shallow(ctx context.Context) bool {
	out, _ := r.git(ctx, nil, "rev-parse", "--is-shallow-repository")
	return out == "true"
}

// Target returns the commit of rev. An empty rev means the target of the pull request in CI, or else the main branch; name says which.
func (r *Repo) Target(ctx context.Context, rev string) (commit, name string, err error) {
	if name = rev; rev == "" {
		if name, err = r.defaultBase(ctx); err != nil {
			return "", "", err
		}
	}
	commit, err = r.Commit(ctx, name)
	return commit, name, err
}

// MergeBase returns the commit at which tip left the Target of rev, and that one's name.
func (r *Repo) MergeBase(ctx context.Context, rev, tip string) (commit, name string, err error) {
	head, err := r.Commit(ctx, tip)
	if err != nil {
		return "", "", err
	}
	target, name, err := r.Target(ctx, rev)
	if err != nil {
		return "", "", err
	}
	commit, err = r.git(ctx, nil, "merge-base", target, head)
	switch {
	case err != nil && r.shallow(ctx):
		return "", "", fmt.Errorf("this shallow clone lacks the merge base of %.12s and %s; %s", tip, name, unshallow)
	case err != nil:
		return "", "", fmt.Errorf("%.12s and %s share no history: name an ancestor of %.12[1]s with --base", tip, name)
	case rev == "" && commit == head && r.shallow(ctx) && !r.edited(ctx):
		// A single-branch clone knows only its own tip, which would pass against itself.
		return "", "", fmt.Errorf("this shallow clone has nothing older than HEAD to compare with; %s, and name the base with --base", unshallow)
	}
	return commit, name, nil
}

// Status lists the tracked files that differ from HEAD, and the new files that git does not ignore.
func (r *Repo) Status(ctx context.Context) (edited, untracked []string, err error) {
	entries, err := r.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	for _, entry := range entries {
		if name, isNew := strings.CutPrefix(entry, "?? "); isNew {
			untracked = append(untracked, name)
		} else {
			edited = append(edited, entry[len("XY "):])
		}
	}
	return edited, untracked, err
}

// edited leaves out new files that are not source, such as the one that takes our own output.
func (r *Repo) edited(ctx context.Context) bool {
	edited, untracked, _ := r.Status(ctx)
	return len(edited) > 0 || slices.ContainsFunc(untracked, IsSource)
}

func (r *Repo) defaultBase(ctx context.Context) (string, error) {
	// GitLab sets the first only where HEAD is a merge with the target, whose own news the second would count.
	if commit := cmp.Or(os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"), os.Getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA")); commit != "" {
		return commit, nil
	}
	if branch := os.Getenv("GITHUB_BASE_REF"); branch != "" {
		return "origin/" + branch, nil
	}
	// A clone of a local repository points origin/HEAD at whatever was checked out there.
	current, _ := r.git(ctx, nil, "symbolic-ref", "--quiet", "--short", "HEAD")
	candidates := []string{"origin/main", "origin/master", "main", "master"}
	if remote, err := r.git(ctx, nil, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"); err == nil {
		if remote == "origin/"+current {
			candidates = append(candidates, remote)
		} else {
			candidates = slices.Insert(candidates, 0, remote)
		}
	}
	for _, name := range candidates {
		if _, err := r.Commit(ctx, name); err == nil {
			return name, nil
		}
	}
	if r.shallow(ctx) {
		return "", fmt.Errorf("this shallow clone has no main branch to compare with; %s", unshallow)
	}
	if branches, _ := r.git(ctx, nil, "for-each-ref", "--format=%(refname:short)", "refs/heads"); branches == current {
		return "HEAD", nil
	}
	return "", errors.New("there is no main or master branch to compare with: name the base with --base")
}
