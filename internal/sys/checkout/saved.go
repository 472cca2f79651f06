package checkout

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// stamp tells that a file was written.
type stamp struct{ size, time int64 }

// UntilSaved returns a context that ends once a tracked file or new source is written, added or deleted.
// It polls, which also works on shared and network folders, and leaves it to git to know what is ignored.
func (r *Repo) UntilSaved(ctx context.Context) (context.Context, error) {
	const interval, listEvery = 100 * time.Millisecond, 10
	// An editor or a formatter may write several times.
	var before map[string]stamp
	for {
		names, err := r.watched(ctx)
		if err != nil {
			return nil, err
		}
		if now := r.stamps(names); before == nil || !maps.Equal(before, now) {
			before = now
			time.Sleep(interval / 2)
			continue
		}
		saved, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			for i := 1; ctx.Err() == nil && maps.Equal(before, r.stamps(names)); i++ {
				// A large tree is looked at less often, so that the benchmarks are not disturbed.
				if time.Sleep(interval + time.Duration(len(names))*100*time.Microsecond); i%listEvery == 0 {
					names, _ = r.watched(ctx)
				}
			}
		}()
		return saved, nil
	}
}

// watched leaves out new files that are not source, such as an editor's own, or a log of our output.
func (r *Repo) watched(ctx context.Context) (names []string, err error) {
	entries, err := r.list(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	for _, entry := range entries {
		if kind, name, _ := strings.Cut(entry, " "); kind != "?" || IsSource(name) && !strings.HasPrefix(path.Base(name), ".") {
			names = append(names, name)
		}
	}
	return names, err
}

func (r *Repo) stamps(names []string) map[string]stamp {
	stamps := make(map[string]stamp, len(names))
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(r.Root, name)); err == nil && !info.IsDir() {
			stamps[name] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return stamps
}
