package checkpointer

import (
	"path/filepath"
	"testing"
)

func TestRanksAlwaysHaveAStepInCommon(t *testing.T) {
	root := t.TempDir()
	dirs := []string{filepath.Join(root, "0"), filepath.Join(root, "1")}
	opts := StoreOptions{Keep: 1, Ranks: RankFolders(dirs...)}
	save := func(s *Store, steps ...int64) {
		for _, step := range steps {
			must(s.Save(t.Context(), model(step, 1), Step(step)))
		}
	}
	ahead := must(Open(dirs[0], opts))
	defer ahead.Close()
	save(ahead, 10, 20, 30)
	_, err := ahead.Common(t.Context())
	wantError(t, err, ErrNotFound, "all ranks")

	behind := must(Open(dirs[1], opts))
	defer behind.Close()
	for _, step := range []int64{10, 20, 30} {
		save(behind, step)
		save(ahead, step+30)
		for _, s := range []*Store{ahead, behind} {
			if info := must(s.Common(t.Context())); info.Step != step || !same(must(s.Get(t.Context(), info.ID)).Tensors, model(step, 1)) {
				t.Errorf("got step %d, want %d", info.Step, step)
			}
		}
	}
	wantIDs(t, ahead, 2, 3, 4, 5)
	wantIDs(t, behind, 2)
}
