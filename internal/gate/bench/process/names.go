package process

import (
	"strings"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// names translates the name of a benchmark that holds an absolute path. In a side's process that path is in the copy, and under go test in the repository.
type names struct {
	root       string
	translated sync.Map
}

// inRepository also takes text that holds a name.
func (n *names) inRepository(t *plan.Target, name string) string {
	own := strings.ReplaceAll(name, t.Tree.Root, n.root)
	if own != name {
		n.translated.Store(own, true)
	}
	return own
}

func (n *names) inCopy(t *plan.Target, name string) string {
	if _, ok := n.translated.Load(name); ok {
		return strings.ReplaceAll(name, n.root, t.Tree.Root)
	}
	return name
}

func (n *names) request(t *plan.Target, req worker.Request) worker.Request {
	runs, skip := req.Runs, req.Skip
	if req.Skip = nil; runs != nil {
		req.Runs = make(map[string]worker.Run, len(runs))
	}
	for name, run := range runs {
		req.Runs[n.inCopy(t, name)] = run
	}
	for _, name := range skip {
		req.Skip = append(req.Skip, n.inCopy(t, name))
	}
	return req
}
