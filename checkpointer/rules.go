package checkpointer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
)

const (
	rulesName     = "ckpt.rules"
	rulesVersion  = 1
	maxRulesBytes = 16 << 20
	defaultKeep   = 10
)

// rules say which checkpoints stay. A store keeps them in its folder, as JSON.
type rules struct {
	Version        int    `json:"version"`
	Keep           int    `json:"keep"`
	KeepEvery      int    `json:"keep_every,omitempty"`
	BestMetric     string `json:"best_metric,omitempty"`
	HigherIsBetter bool   `json:"higher_is_better,omitempty"`
	// KeepBefore spares the IDs below it, which were saved under rules that are not known.
	KeepBefore int64 `json:"keep_before,omitempty"`
	// Ranks are relative to the store, so that a run can be moved.
	Ranks []string `json:"ranks,omitempty"`
}

func (o StoreOptions) hasRule() bool { return o.Keep != 0 || o.KeepEvery != 0 || o.BestMetric != "" }

// settleRules takes those that are given, or else those that the folder remembers. A writer has the folder remember them.
func (s *Store) settleRules() error {
	stored, err := s.readRules()
	switch o := s.opts; {
	case o.hasRule():
		s.rules = rules{Keep: cmp.Or(o.Keep, defaultKeep), KeepEvery: o.KeepEvery, BestMetric: o.BestMetric, HigherIsBetter: o.HigherIsBetter}
	case err == nil:
		s.rules = stored
	case errors.Is(err, fs.ErrNotExist) || o.ReadOnly:
		s.rules = rules{Keep: defaultKeep, KeepBefore: s.nextID}
	default:
		return fmt.Errorf("%w; give the store its rules again, such as Keep", err)
	}
	s.rules.Version = rulesVersion
	s.settleRanks()
	if s.opts.ReadOnly || reflect.DeepEqual(s.rules, stored) {
		return nil
	}
	if err := s.writeRules(); err != nil {
		return fmt.Errorf("saving the store's rules: %w", err)
	}
	return nil
}

// settleRanks leaves the same folders in the options and in the rules.
func (s *Store) settleRanks() {
	var dirs []string
	if given := s.opts.Ranks.folders(); len(given) > 0 {
		for _, dir := range given {
			relative, _ := filepath.Rel(s.dir, dir) // empty for a folder on another volume
			dirs = append(dirs, filepath.ToSlash(cmp.Or(relative, dir)))
		}
		s.rules.Ranks = dirs
		return
	}
	for _, dir := range s.rules.Ranks {
		if !filepath.IsAbs(dir) {
			dir = s.path(dir)
		}
		dirs = append(dirs, dir)
	}
	s.opts.Ranks = Ranks{&dirs}
}

func (s *Store) readRules() (r rules, _ error) {
	path := s.path(rulesName)
	f, err := s.fs.Open(path)
	if err != nil {
		return r, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.NewSectionReader(f, 0, min(f.Size(), maxRulesBytes)))
	if err != nil {
		return r, err
	}
	switch err := json.Unmarshal(text, &r); {
	case r.Version > rulesVersion:
		return rules{}, fmt.Errorf("%s: %w: it has version %d and this program reads version %d", path, ErrVersion, r.Version, rulesVersion)
	case err != nil:
		return rules{}, &CorruptError{File: path, Reason: err.Error()}
	case r.Version != rulesVersion || r.Keep < 1 || r.KeepEvery < 0:
		return rules{}, &CorruptError{File: path, Reason: "its version, keep or keep_every is missing or below zero"}
	}
	return r, nil
}

func (s *Store) writeRules() error {
	text, err := json.Marshal(s.rules)
	if err != nil {
		return err
	}
	err = s.writeSynced(s.path(tempName), func(w io.WriterAt) error {
		_, err := w.WriteAt(append(text, '\n'), 0)
		return err
	})
	if err == nil {
		err = s.fs.Rename(s.path(tempName), s.path(rulesName))
	}
	if err != nil {
		_ = s.remove(s.path(tempName)) // if it stays, the next writer removes it
		return err
	}
	return s.fs.SyncDir(s.dir)
}
