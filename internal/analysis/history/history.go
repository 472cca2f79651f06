package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// DefaultBranch holds the history unless the user names another place.
const DefaultBranch = "tensorbench-history"

// maxPoints is five times 1,000 commits of 1,000 benchmarks in three units, and fits in 1 GiB.
const maxPoints = 15_000_000

// OnBranch returns the Store on a branch of repo or, if remote is set, of that remote.
func OnBranch(repo *checkout.Repo, branch, remote string) Store {
	return &checkout.Branch{Repo: repo, Name: branch, Remote: remote, Suffix: extension, MaxBytes: maxFileBytes}
}

// Add stores runs.
func Add(ctx context.Context, store Store, runs []*Run) error {
	files := map[string][]byte{}
	for _, run := range runs {
		name, data, err := run.Encode()
		if err != nil {
			return err
		}
		files[name] = data
	}
	return store.Add(ctx, files)
}

// History is all stored runs.
type History struct {
	Runs   []Header // oldest first
	Series []*Series
}

// Series is one row through all runs.
type Series struct {
	record.Key
	Points []Point // in the order of the runs
}

// Point is a Row, packed.
type Point struct {
	Value             float64
	Size, Error       float32
	Run               int32
	Paired, Confirmed bool
}

// Load reads the rows for which keep holds.
func Load(ctx context.Context, store Store, keep func(record.Key) bool) (*History, error) {
	h := &History{}
	byKey, points := map[record.Key]*Series{}, 0
	skipped := skips{}
	err := store.Each(ctx, func(name string, data []byte) error {
		run, err := Decode(name, data)
		if err != nil {
			return err
		}
		for _, row := range run.Rows {
			if skipped.note(row, int32(len(h.Runs))) {
				points++
			}
			s, seen := byKey[row.Key]
			if !seen {
				// The key must not keep the whole file alive.
				key := record.Key{Package: strings.Clone(row.Package), Name: strings.Clone(row.Name), Unit: strings.Clone(row.Unit)}
				if keep(key) {
					s = &Series{Key: key}
					h.Series = append(h.Series, s)
				}
				byKey[key] = s
			}
			if s != nil {
				s.Points = append(s.Points, Point{row.Value, float32(row.Size), float32(row.Error), int32(len(h.Runs)), row.Paired, row.Confirmed})
				points++
			}
		}
		if points > maxPoints || len(byKey) > maxRows {
			return fmt.Errorf("%s: the history is past the limits of %d values and %d rows: narrow --bench, or move old files elsewhere", name, maxPoints, maxRows)
		}
		h.Runs = append(h.Runs, run.Header)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := skipped.spread(h, maxPoints-points); err != nil {
		return nil, err
	}
	h.sort()
	return h, nil
}

func (h *History) sort() {
	order := make([]int32, len(h.Runs))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(i, j int32) int {
		a, b := &h.Runs[i], &h.Runs[j]
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Depth, b.Depth), cmp.Compare(a.Commit, b.Commit))
	})
	sorted, moved := make([]Header, len(order)), make([]int32, len(order))
	for to, from := range order {
		sorted[to], moved[from] = h.Runs[from], int32(to)
	}
	h.Runs = sorted
	for _, s := range h.Series {
		for i := range s.Points {
			s.Points[i].Run = moved[s.Points[i].Run]
		}
		slices.SortFunc(s.Points, func(a, b Point) int { return cmp.Compare(a.Run, b.Run) })
	}
	slices.SortStableFunc(h.Series, func(a, b *Series) int {
		return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Name, b.Name))
	})
}

// Environment names the machine and the toolchain. Values from two environments are never compared.
func (h *Header) Environment() string {
	parts := slices.DeleteFunc([]string{h.MachineName, h.Machine.String(), h.Toolchain}, func(part string) bool { return part == "" })
	return cmp.Or(strings.Join(parts, ", "), "unknown")
}
