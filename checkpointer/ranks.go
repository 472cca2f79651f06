package checkpointer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// Common describes this store's checkpoint of the newest step that the stores of all
// StoreOptions.Ranks have. It reads only headers. If there is no such step, it gives [ErrNotFound].
// All ranks must call it before any of them saves again.
func (s *Store) Common(ctx context.Context) (Info, error) {
	own, _, err := s.list(ctx)
	if err != nil {
		return Info{}, err
	}
	i, err := s.newestCommon(ctx, own)
	if err != nil {
		return Info{}, err
	} else if i < 0 {
		return Info{}, s.notFound("checkpoint of a step that all ranks have")
	}
	return own[i], nil
}

// newestCommon returns an index of own, or -1. It goes by step, and not by order of saving, since all ranks must agree.
func (s *Store) newestCommon(ctx context.Context, own []Info) (int, error) {
	having := map[int64]int{}
	for _, dir := range s.opts.Ranks.folders() {
		var infos []Info
		other, err := open(s.fs, dir, StoreOptions{ReadOnly: true})
		if err == nil {
			infos, _, err = other.list(ctx)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a rank that has not started has nothing
			return -1, fmt.Errorf("reading the store of another rank: %w", err)
		}
		for step := range stepsOf(infos) {
			having[step]++
		}
	}
	newest := -1
	for i, info := range own {
		if having[info.Step] == len(s.opts.Ranks.folders()) && (newest < 0 || info.Step >= own[newest].Step) {
			newest = i
		}
	}
	return newest, nil
}

func stepsOf(infos []Info) map[int64]bool {
	steps := map[int64]bool{}
	for _, info := range infos {
		steps[info.Step] = true
	}
	return steps
}

// sparedForRanks takes out of the expired files the newest common step and all later ones. A rank that
// is behind may yet save one of those, and then delete the step before it.
func (s *Store) sparedForRanks(expired []storedFile) ([]storedFile, error) {
	if len(s.opts.Ranks.folders()) == 0 || len(expired) == 0 {
		return expired, nil
	}
	var own []Info
	files, err := s.scan()
	for _, f := range files {
		if info, err := s.readInfo(f); err == nil {
			own = append(own, info)
		}
	}
	common := -1
	if err == nil {
		common, err = s.newestCommon(context.Background(), own)
	}
	if common < 0 {
		return nil, err
	}
	return slices.DeleteFunc(expired, func(f storedFile) bool {
		return slices.ContainsFunc(own, func(info Info) bool { return info.File == f.path && info.Step >= own[common].Step })
	}), nil
}

// RankFolders names the stores that the processes of one run save to, for StoreOptions.Ranks.
// A store's own folder may be among them.
func RankFolders(dirs ...string) Ranks {
	dirs = slices.Clone(dirs)
	for i, dir := range dirs {
		if absolute, err := filepath.Abs(dir); err == nil {
			dirs[i] = absolute
		}
	}
	return Ranks{&dirs}
}

// Ranks is the result of [RankFolders]. The zero value is a run of one process.
type Ranks struct {
	dirs *[]string // a pointer keeps StoreOptions comparable
}

func (r Ranks) folders() []string {
	if r.dirs == nil {
		return nil
	}
	return *r.dirs
}
