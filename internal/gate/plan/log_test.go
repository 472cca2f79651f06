package plan

import (
	"slices"
	"testing"
)

func TestLikeWarningsAreJoined(t *testing.T) {
	var l Log
	for _, name := range []string{"A", "B", "A", "C"} {
		l.Warn("%s fails", name)
	}
	l.Warn("it is late")
	if got, want := l.Warnings(), []string{"A fails (and 2 more like it)\nB fails\nC fails", "it is late"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
