package symbols

import (
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/gate/reach/reachtest"
)

func TestGeneratedEdits(t *testing.T) {
	for seed := range uint64(4) {
		c := reachtest.Generate(seed)
		files := map[string]string{}
		for path := range c.Base {
			files[path] = "«" + c.Base[path] + "¦" + c.Head[path] + "»"
		}
		sides, err := compileSides(t.TempDir(), files, "-test")
		if err != nil {
			t.Fatal(err)
		}
		d, err := new(Reader).Compare(sides[0], sides[1])
		if err != nil {
			t.Fatal(err)
		}
		if got, want := d.ReachesAtStart(), len(c.Untouched) == 0; got != want {
			t.Errorf("seed %d: ReachesAtStart = %t, want %t", seed, got, want)
		}
		for name, kind := range c.Kinds {
			function, _, _ := strings.Cut(name, "/")
			want := !slices.Contains([]string{"none", "comment", "init", "file"}, kind)
			if got := d.Reaches("example.com/shop", function); got != want {
				t.Errorf("seed %d: Reaches(%s) = %t after an edit of the kind %s", seed, name, got, kind)
			}
		}
	}
}
