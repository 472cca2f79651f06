package checkout

import (
	"context"
	"slices"
	"testing"
)

func TestLargeIgnoredThingsAreLinkedUntilMaterialized(t *testing.T) {
	const fill = `
		mkdir -p web/dist && echo page >web/dist/index.html
		dd if=/dev/null of=web/dist/large bs=1048576 seek=33 2>/dev/null
		`
	const keep = "mkdir -p web/dist && touch web/dist/keep && git add -f web/dist/keep && save"
	for name, c := range map[string]struct {
		script, link string
		changed      []string
	}{
		"parent has nothing else":    {"", "web", nil},
		"parent is tracked":          {"mkdir web && touch web/web.go && save", "web/dist", nil},
		"parent is new":              {"mkdir web && touch web/README", "web/dist", []string{"web/README"}},
		"tracked file inside":        {keep, "web/dist/large", nil},
		"the base has a file inside": {keep + " && git rm -q web/dist/keep", "web/dist/large", []string{"web/dist/keep"}},
	} {
		t.Run(name, func(t *testing.T) {
			repo := repoAfter(t, "", "echo dist/ >.gitignore && save\n"+c.script+fill)
			base, head := sides(t, repo, "HEAD", c.changed...)
			if got := base.Linked(); !slices.Equal(got, []string{c.link}) {
				t.Fatalf("got the links %q, want %s", got, c.link)
			}
			cancelled, cancel := context.WithCancel(t.Context())
			cancel()
			if base.Materialize(cancelled, c.link) == nil || len(base.Linked()) != 1 {
				t.Error("a cancelled copy must fail and keep the link")
			}
			if base.Materialize(t.Context(), "a") == nil {
				t.Error("a tracked folder was accepted")
			}
			for _, tree := range []*Tree{base, head} {
				for _, path := range slices.Concat(tree.Linked(), tree.Ignored) {
					must(t, tree.Materialize(t.Context(), path))
				}
				wantOutput(t, tree, "find web -type l; find web -type f -size +32768; cat web/dist/index.html", "web/dist/large\npage")
			}
			if got, err := Changes(base, head); err != nil || !slices.Equal(got, c.changed) {
				t.Errorf("got the changes %q, error %v", got, err)
			}
		})
	}
}
