package symbols

import "slices"

const (
	baseSide = iota
	headSide
)

// A program joins the symbols of both sides by name.
type program struct {
	ids     map[string]int32
	nodes   []node
	objects []*placed
	native  [2]map[string][]digest // by side and import path
}

// A node is all that has one name. There may be several definitions on a side:
// a function and its ABI wrapper, or the copies of a type or of a generic
// function that each package makes and the linker picks from.
type node struct {
	name     string
	function bool
	data     bool
	variable bool
	exposed  bool
	versions [2][]version // by side
	users    []int32      // the nodes that refer to it in the head
}

type version struct {
	digest digest
	object *placed
}

// A placed is an object on one side of a program.
type placed struct {
	*summary
	side       int
	importPath string
	ids        []int32 // the node of each of its names
}

func newProgram() *program {
	return &program{ids: map[string]int32{}, native: [2]map[string][]digest{{}, {}}}
}

func (p *program) add(side int, importPath string, c *compiled) {
	if len(c.native) > 0 {
		p.native[side][importPath] = append(p.native[side][importPath], c.native...)
	}
	for _, s := range c.objects {
		o := &placed{summary: s, side: side, importPath: importPath, ids: make([]int32, len(s.names))}
		p.objects = append(p.objects, o)
		for i, name := range s.names {
			id, ok := p.ids[name]
			if !ok {
				id = int32(len(p.nodes))
				p.ids[name] = id
				p.nodes = append(p.nodes, node{name: name})
			}
			o.ids[i] = id
		}
		for _, d := range s.defs {
			p.define(o.ids[d.name], o, d)
		}
	}
}

// addNamedTemporaries defines the few temporaries that could not be folded into
// a user, because it is in another object or in a cycle with them.
func (p *program) addNamedTemporaries() {
	for _, o := range p.objects {
		for _, t := range o.temporaries {
			if id, ok := p.ids[t.name]; ok {
				p.define(id, o, t.definition)
			}
		}
	}
}

func (p *program) define(id int32, o *placed, d definition) {
	n := &p.nodes[id]
	n.versions[o.side] = append(n.versions[o.side], version{d.digest, o})
	n.function = n.function || d.function
	n.data = n.data || d.data
	n.variable = n.variable || d.variable
	n.exposed = n.exposed || d.exposed
	if o.side == headSide {
		for _, ref := range d.refs {
			target := &p.nodes[o.ids[ref]]
			target.users = append(target.users, id)
		}
	}
}

// differs compares the definitions of the two sides. While all copies are
// alike it does not matter who makes them; otherwise it decides which is used.
func (n *node) differs() bool {
	base, head := n.versions[baseSide], n.versions[headSide]
	if len(base) == 0 || len(head) == 0 {
		return len(base) != len(head)
	}
	other := func(v version) bool { return v.digest != base[0].digest }
	if !slices.ContainsFunc(base, other) && !slices.ContainsFunc(head, other) {
		return false
	}
	return !covers(base, head) || !covers(head, base)
}

// covers reports whether each of b is in a, from the same object.
func covers(a, b []version) bool {
	for _, v := range b {
		same := func(w version) bool {
			return v.digest == w.digest && v.object.importPath == w.object.importPath && v.object.member == w.object.member
		}
		if !slices.ContainsFunc(a, same) {
			return false
		}
	}
	return true
}

// inHead reports whether the head defines or uses the name.
func (n *node) inHead() bool { return len(n.versions[headSide]) > 0 || len(n.users) > 0 }

// spread marks the users of the given nodes, and theirs in turn. It goes on
// only from the nodes that through accepts.
func (p *program) spread(from []int32, through func(*node) bool) []bool {
	marked := make([]bool, len(p.nodes))
	for _, id := range from {
		marked[id] = true
	}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		n := &p.nodes[queue[0]]
		if !through(n) {
			continue
		}
		for _, user := range n.users {
			if !marked[user] {
				marked[user] = true
				queue = append(queue, user)
			}
		}
	}
	return marked
}
