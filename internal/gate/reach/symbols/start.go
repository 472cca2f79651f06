package symbols

import "strings"

// sharesWithStart marks what can get to a change, or to a variable that start-up
// code may have filled differently because of one. Start-up code that reads such
// a variable may pass it on, so this goes on until no more is found.
func (p *program) sharesWithStart(changed []int32) []bool {
	uses := make([][]int32, len(p.nodes))
	var roots []int32
	for id := range p.nodes {
		n := &p.nodes[id]
		root := n.exposed || n.function && isTestMain(n.name)
		for _, user := range n.users {
			uses[user] = append(uses[user], int32(id))
			root = root || n.function && isInitTask(p.nodes[user].name)
		}
		if root {
			roots = append(roots, int32(id))
		}
	}
	visited, sources := make([]bool, len(p.nodes)), changed
	for {
		marked, known := p.spread(sources, func(*node) bool { return true }), len(sources)
		var queue []int32
		for _, id := range roots {
			if marked[id] && !visited[id] {
				visited[id], queue = true, append(queue, id)
			}
		}
		for ; len(queue) > 0; queue = queue[1:] {
			if n := &p.nodes[queue[0]]; n.variable && !isReadOnly(n.name) {
				sources = append(sources[:len(sources):len(sources)], queue[0])
			}
			for _, id := range uses[queue[0]] {
				if !visited[id] {
					visited[id], queue = true, append(queue, id)
				}
			}
		}
		if len(sources) == known {
			return marked
		}
	}
}

func isReadOnly(name string) bool {
	return strings.HasPrefix(name, "type:") || strings.HasPrefix(name, "go:") || isInitTask(name)
}
