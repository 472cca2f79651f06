package symbols

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"
)

type digest [16]byte

func digestOf(b []byte) digest { return xxh3.Hash128(b).Bytes() }

// A summary is an object reduced to its named symbols.
type summary struct {
	member string   // the object's name in its archive
	names  []string // every name that it defines or refers to
	defs   []definition
	// temporaries count as definitions only where something refers to them by name.
	temporaries []temporary
}

type temporary struct {
	name       string
	definition definition
}

type definition struct {
	name     int32 // an index of names, as are refs
	function bool
	data     bool // it may be read, rather than entered
	variable bool // data that is not one of the copies that the compiler makes wherever they are needed
	exposed  bool // code that does not import the package can use it
	digest   digest
	refs     []int32
}

// A summarizer holds the state of summarize. Its slices parallel o.symbols.
type summarizer struct {
	o       *object
	out     *summary
	ids     map[string]int32
	outside map[uint64]int32 // ids of other objects' symbols, by reference
	states  []state
	stack   []byte // the encodings in progress, innermost last
	damaged bool
}

type state struct {
	id            int32 // of the name, or -1 until it is needed
	folded        bool  // compared as part of its users
	started, done bool
	users         uint64 // a hash of what refers to it
	digest        digest
	refs          []int32
}

func summarize(member string, o *object) (*summary, error) {
	z := &summarizer{
		o:       o,
		out:     &summary{member: member},
		ids:     map[string]int32{},
		outside: map[uint64]int32{},
		states:  make([]state, len(o.symbols)),
	}
	for i := range o.symbols {
		z.states[i] = state{id: -1, folded: i < o.defined && o.symbols[i].folded()}
	}
	z.noteUsers()
	for i := range o.defined {
		if s := &o.symbols[i]; !z.states[i].folded && !isDebug(s.name) {
			z.out.defs = append(z.out.defs, z.define(i))
		}
	}
	for i := range o.defined {
		if s := &o.symbols[i]; z.states[i].folded && !s.hashed() && len(s.name) > 0 {
			z.visit(i)
			st := &z.states[i]
			z.out.temporaries = append(z.out.temporaries, temporary{canonical(string(s.name)), definition{data: true, digest: st.digest, refs: st.refs}})
		}
	}
	if z.damaged {
		return nil, errDamaged
	}
	return z.out, nil
}

func (s *symbol) hashed() bool {
	return s.block == blockShortHashedDefs || s.block == blockHashedDefs
}

// folded reports whether s is data without a name that lasts across edits.
func (s *symbol) folded() bool {
	return !s.function && (s.hashed() || s.fileLocal || len(s.name) == 0 || isTemporary(s.name))
}

// noteUsers records who refers to each temporary. A temporary may be written
// to, so two variables that share one differ from two with equal copies.
func (z *summarizer) noteUsers() {
	for i := range z.o.defined {
		s := &z.o.symbols[i]
		if len(s.name) == 0 || isDebug(s.name) {
			continue
		}
		for r := s.relocs; len(r) > 0; r = r[relocSize:] {
			j, _, _ := z.o.resolve(le.Uint64(r[15:]))
			if j < 0 || !z.states[j].folded || z.o.symbols[j].hashed() {
				continue
			}
			var user string
			if !z.states[i].folded {
				user = z.out.names[z.symbolID(i)]
			}
			var place uint64
			if !s.function {
				place = uint64(le.Uint32(r))
			}
			z.states[j].users += xxh3.HashStringSeed(user, place)
		}
	}
}

func (z *summarizer) define(i int) definition {
	z.visit(i)
	s, st := &z.o.symbols[i], &z.states[i]
	// Assembly keeps tables in file-local TEXT symbols, whose entry never executes.
	data := !s.function || z.o.assembly && s.fileLocal
	return definition{name: z.symbolID(i), function: s.function, data: data, variable: !s.function && !s.duplicable, exposed: z.exposed(s), digest: st.digest, refs: st.refs}
}

// exposed reports whether s is linknamed, as is all that cgo exports. Before
// Go 1.23 the only sign is that a unique symbol is listed by name. The
// assembler lists and flags everything so, which says nothing.
func (z *summarizer) exposed(s *symbol) bool {
	if z.o.assembly || bytes.HasSuffix(s.name, []byte(".args_stackmap")) || bytes.HasSuffix(s.name, []byte(".arginfo0")) {
		return false
	}
	return s.linknamed || s.block == blockNamedDefs && !s.duplicable
}

// visit works out the digest and the references of a definition.
func (z *summarizer) visit(i int) {
	s, st := &z.o.symbols[i], &z.states[i]
	if st.started {
		return
	}
	st.started = true
	start := len(z.stack)
	content := digestOf(s.data)
	z.stack = append(append(z.stack, s.shape[:]...), content[:]...)
	z.stack = le.AppendUint64(z.stack, st.users)
	for r := s.relocs; len(r) > 0; r = r[relocSize:] {
		id, folded := z.target(le.Uint64(r[15:]))
		if folded == nil && isPointerShortcut(s.name, z.out.names[id]) {
			continue
		}
		z.stack = append(append(z.stack, 'r'), r[:15]...) // offset, size, type and addend
		z.encode(id, folded)
		if folded == nil {
			st.refs = append(st.refs, id)
		} else {
			st.refs = append(st.refs, folded.refs...)
		}
	}
	// What the garbage collector is told counts; positions in the source do not.
	for a := s.aux; len(a) > 0; a = a[auxSize:] {
		if kind := a[0]; kind == auxType || kind == auxFuncData || kind == auxPCData {
			ref := le.Uint64(a[1:])
			if _, _, ok := z.o.resolve(ref); !ok && uint32(ref) < tableOwn {
				continue // an imported name is recorded only if a relocation uses it
			}
			id, folded := z.target(ref)
			z.stack = append(z.stack, 'a', kind)
			z.encode(id, folded)
		}
	}
	st.digest, st.refs, st.done = digestOf(z.stack[start:]), sortedSet(st.refs), true
	z.stack = z.stack[:start]
}

// target returns the finished state of a folded symbol, or else the id of a name.
func (z *summarizer) target(ref uint64) (int32, *state) {
	if id, ok := z.outside[ref]; ok {
		return id, nil
	}
	i, name, ok := z.o.resolve(ref)
	z.damaged = z.damaged || !ok
	if i < 0 {
		z.outside[ref] = z.nameID(name)
		return z.outside[ref], nil
	}
	if st := &z.states[i]; st.folded {
		z.visit(i)
		if st.done {
			return 0, st
		}
		// A cycle is cut with a reference by name, which needs a symbol that has one.
		s := &z.o.symbols[i]
		z.damaged = z.damaged || s.hashed() || len(s.name) == 0
	}
	return z.symbolID(i), nil
}

func (z *summarizer) encode(id int32, folded *state) {
	if folded != nil {
		z.stack = append(append(z.stack, 'c'), folded.digest[:]...)
		return
	}
	name := z.out.names[id]
	z.stack = append(le.AppendUint32(append(z.stack, 'n'), uint32(len(name))), name...)
}

func (z *summarizer) symbolID(i int) int32 {
	st := &z.states[i]
	if st.id < 0 {
		st.id = z.nameID(string(z.o.symbols[i].name))
	}
	return st.id
}

func (z *summarizer) nameID(name string) int32 {
	name = canonical(name)
	id, ok := z.ids[name]
	if !ok {
		id = int32(len(z.out.names))
		z.ids[name] = id
		z.out.names = append(z.out.names, name)
	}
	return id
}

func sortedSet(ids []int32) []int32 {
	slices.Sort(ids)
	return slices.Clone(slices.Compact(ids))
}
