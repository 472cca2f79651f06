package checkout

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Branch is a flat set of files on a branch of their own. It is the one thing
// here that writes to a repository: new objects, and that branch.
type Branch struct {
	Repo *Repo
	Name string
	// Remote, if set, holds the branch, and no local ref is touched.
	Remote string
	// Suffix is what the names of its files end in. A branch with other files is the user's own, and is refused.
	Suffix string
	// MaxBytes is the size of the largest file that Each reads.
	MaxBytes int64
}

func (b *Branch) ref() string { return "refs/heads/" + b.Name }

func (b *Branch) String() string { return strings.TrimPrefix(b.Remote+" branch "+b.Name, " ") }

// tip returns the branch's commit, fetched if need be, or "" if there is no such branch.
func (b *Branch) tip(ctx context.Context) (string, error) {
	if _, err := b.Repo.git(ctx, nil, "check-ref-format", b.ref()); err != nil {
		return "", fmt.Errorf("%q cannot be the name of a branch", b.Name)
	}
	args := []string{"for-each-ref", "--format=%(objectname)\t%(refname)", b.ref()}
	if b.Remote != "" {
		args = []string{"ls-remote", "--end-of-options", b.Remote, b.ref()}
	}
	out, err := b.Repo.git(ctx, nil, args...)
	for line := range strings.SplitSeq(out, "\n") {
		if commit, ref, _ := strings.Cut(line, "\t"); ref == b.ref() {
			if b.Remote != "" {
				_, err = b.Repo.git(ctx, nil, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap=", "--end-of-options", b.Remote, b.ref())
			}
			return commit, err
		}
	}
	return "", err
}

// files maps the names at a commit to their blobs.
func (b *Branch) files(ctx context.Context, commit string) (map[string]string, error) {
	blobs := map[string]string{}
	if commit == "" {
		return blobs, nil
	}
	entries, err := b.Repo.list(ctx, "ls-tree", "-z", "--full-tree", commit)
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		if fields[1] != "blob" || !strings.HasSuffix(name, b.Suffix) && !strings.HasPrefix(name, "README") {
			return nil, fmt.Errorf("%s holds %s, so it is no history: name a branch that is kept for that alone", b, name)
		}
		blobs[name] = fields[2]
	}
	return blobs, err
}

// Add commits files. The branch moves only from the commit that was read, so of
// two writers one tries again, and nothing is lost.
func (b *Branch) Add(ctx context.Context, files map[string][]byte) error {
	if used, _ := b.Repo.git(ctx, nil, "for-each-ref", "--format=%(worktreepath)", b.ref()); used != "" && b.Remote == "" {
		return fmt.Errorf("%s is checked out in %s, which a new commit would leave behind: switch to another branch there", b, used)
	}
	added := map[string]string{}
	for name, data := range files {
		var err error
		if added[name], err = b.Repo.feed(ctx, nil, data, "hash-object", "-w", "--no-filters", "--stdin"); err != nil {
			return err
		}
	}
	const patience = 3 // failures that no other writer explains
	var failure error
	for previous, stuck := "", 0; ; {
		tip, err := b.tip(ctx)
		if err != nil {
			return err
		}
		if stuck++; tip != previous {
			previous, stuck = tip, 0
		}
		if stuck > patience {
			return fmt.Errorf("updating %s: %w", b, failure)
		}
		commit, err := b.commit(ctx, tip, added)
		if err != nil || commit == tip {
			return err
		}
		if b.Remote != "" {
			_, failure = b.Repo.git(ctx, nil, "push", "--quiet", "--no-verify", "--end-of-options", b.Remote, commit+":"+b.ref())
		} else {
			_, failure = b.Repo.git(ctx, nil, "update-ref", b.ref(), commit, tip)
		}
		if failure == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(100 * time.Millisecond << stuck)):
		}
	}
}

// commit returns a child of tip with the added blobs, or tip if it has them all.
func (b *Branch) commit(ctx context.Context, tip string, added map[string]string) (string, error) {
	blobs, err := b.files(ctx, tip)
	if err != nil {
		return "", err
	}
	before := len(blobs)
	if maps.Copy(blobs, added); len(blobs) == before {
		return tip, nil
	}
	var listing bytes.Buffer
	for name, blob := range blobs {
		fmt.Fprintf(&listing, "100644 blob %s\t%s\x00", blob, name)
	}
	tree, err := b.Repo.feed(ctx, nil, listing.Bytes(), "mktree", "-z")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "Record benchmark results", tree}
	if tip != "" {
		args = append(args, "-p", tip)
	}
	// A CI machine seldom has an identity of its own.
	return b.Repo.git(ctx, []string{"GIT_AUTHOR_NAME=tensorbench", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=tensorbench", "GIT_COMMITTER_EMAIL="}, args...)
}

// Each visits the files through one git process.
func (b *Branch) Each(ctx context.Context, visit func(name string, data []byte) error) error {
	tip, err := b.tip(ctx)
	if err != nil {
		return err
	}
	blobs, err := b.files(ctx, tip)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(blobs)), func(name string) bool { return !strings.HasSuffix(name, b.Suffix) })
	var wanted strings.Builder
	for _, name := range names {
		wanted.WriteString(blobs[name] + "\n")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := b.Repo.command(ctx, nil, "cat-file", "--buffer", "--batch=%(objectsize)")
	cmd.Stdin = strings.NewReader(wanted.String())
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	defer func() { cancel(); _ = cmd.Wait() }()
	in := bufio.NewReader(pipe)
	for _, name := range names {
		name = b.Name + ":" + name
		data, err := readBlob(in, b.MaxBytes)
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		if err := visit(name, data); err != nil {
			return err
		}
	}
	return nil
}

func readBlob(in *bufio.Reader, limit int64) ([]byte, error) {
	line, err := in.ReadString('\n')
	size, badSize := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
	switch {
	case err != nil || badSize != nil:
		return nil, errors.Join(errors.New("git lacks its content"), err)
	case size > limit:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	data := make([]byte, size+1) // with the line end that git adds
	_, err = io.ReadFull(in, data)
	return data[:size], err
}
