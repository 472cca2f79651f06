package checkout

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// CommitInfo is what orders a history, and names a culprit.
type CommitInfo struct {
	Hash, Subject string
	Parents       []string
	Time          time.Time // of the committer, which a rebase renews
}

// Describe looks up rev.
func (r *Repo) Describe(ctx context.Context, rev string) (CommitInfo, error) {
	hash, err := r.Commit(ctx, rev)
	if err != nil {
		return CommitInfo{}, err
	}
	out, err := r.git(ctx, nil, "rev-list", "--max-count=1", "--format=%ct%n%P%n%s", hash, "--")
	if err != nil {
		return CommitInfo{}, err
	}
	lines := append(strings.SplitN(out, "\n", 4), "", "", "")
	seconds, err := strconv.ParseInt(lines[1], 10, 64)
	return CommitInfo{hash, lines[3], strings.Fields(lines[2]), time.Unix(seconds, 0).UTC()}, err
}

// RefNames lists the branches and tags of the repository that holds dir, or none outside one.
func RefNames(ctx context.Context, dir string) []string {
	out, _ := (&Repo{Root: dir}).git(ctx, nil, "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags")
	return strings.Fields(out)
}

// Depth counts a commit and its ancestors, or returns 0 in a shallow clone.
func (r *Repo) Depth(ctx context.Context, commit string) (int, error) {
	if r.shallow(ctx) {
		return 0, nil
	}
	out, err := r.git(ctx, nil, "rev-list", "--count", commit, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// CheckAncestor says why old is not a proper ancestor of young, if it is not.
func (r *Repo) CheckAncestor(ctx context.Context, old, young string) error {
	base, err := r.git(ctx, nil, "merge-base", old, young)
	switch {
	case old == young:
		return fmt.Errorf("both are %.12s", old)
	case base == old:
		return nil
	case r.shallow(ctx):
		return fmt.Errorf("this shallow clone lacks the commits between them; %s", unshallow)
	case err != nil:
		return fmt.Errorf("%.12s and %.12s share no history", old, young)
	case base == young:
		return fmt.Errorf("%.12s comes after %.12s: swap them", old, young)
	}
	return fmt.Errorf("%.12s is not an ancestor of %.12s: start from their merge base, %.12s", old, young, base)
}

// Between lists bad and those of its ancestors that no good commit has, the one that best halves them first.
func (r *Repo) Between(ctx context.Context, good []string, bad string) ([]string, error) {
	out, err := r.git(ctx, nil, append(append([]string{"rev-list", "--bisect-all", bad, "--not"}, good...), "--")...)
	var commits []string
	for line := range strings.Lines(out) {
		commits = append(commits, strings.Fields(line)[0])
	}
	return commits, err
}

// Messages returns the hash and the message of each commit that head has and base lacks.
func (r *Repo) Messages(ctx context.Context, base, head string) (commits [][2]string, err error) {
	entries, err := r.list(ctx, "log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%B", head, "--not", base, "--")
	for _, entry := range entries {
		hash, message, _ := strings.Cut(entry, "\n")
		commits = append(commits, [2]string{hash, message})
	}
	return commits, err
}

// Line lists the commits of a range such as v1.2.0..main along first parents, the newest first.
func (r *Repo) Line(ctx context.Context, revisions string) ([]string, error) {
	from, to, isRange := strings.Cut(revisions, "..")
	if !isRange || strings.HasPrefix(to, ".") {
		return nil, fmt.Errorf("%q is not a range: write two revisions with two dots between them, such as v1.2.0..main or HEAD~20..HEAD", revisions)
	}
	ends := [2]string{from, to}
	for i, end := range ends {
		var err error
		if ends[i], err = r.Commit(ctx, cmp.Or(end, "HEAD")); err != nil {
			return nil, err
		}
	}
	out, err := r.git(ctx, nil, "rev-list", "--first-parent", ends[1], "--not", ends[0], "--")
	if err == nil && out == "" {
		err = fmt.Errorf("%s holds no commit: the older revision comes first", revisions)
	}
	return strings.Fields(out), err
}
