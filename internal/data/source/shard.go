package source

import "slices"

// places finds a column without a search, which would be slow for a wide file.
type places struct {
	byName  map[string]int
	columns int // when it was made
}

// InMemory returns a block of values that are already decoded.
func InMemory(rows int, columns []Values) Block {
	return Block{Rows: rows, Size: func(int) int { return 0 }, Read: func(column int, v *Values) error {
		*v = columns[column]
		v.Lent = true
		return nil
	}}
}

// Index returns the place of a column, or -1.
func (s *Shard) Index(name string) int {
	p := s.places.Load()
	if p == nil || p.columns != len(s.Columns) {
		p = &places{make(map[string]int, len(s.Columns)), len(s.Columns)}
		for i, c := range slices.Backward(s.Columns) {
			p.byName[c.Name] = i
		}
		s.places.Store(p)
	}
	if i, ok := p.byName[name]; ok {
		return i
	}
	return -1
}

// Rows returns those of all blocks.
func (s *Shard) Rows() (rows int) {
	for _, b := range s.Blocks {
		rows += b.Rows
	}
	return rows
}

// AddConstant adds a column of text that is the same in each row.
func (s *Shard) AddConstant(name, text string) {
	added := len(s.Columns)
	s.Columns = append(s.Columns, Column{Name: name, Kind: Text, OnlyNulls: text == ""})
	for i, b := range s.Blocks {
		s.Blocks[i].Size = func(column int) int {
			if column != added {
				return b.Size(column)
			}
			return min(b.Size(0), b.Rows*(len(text)+8)) // none if the block is in memory
		}
		s.Blocks[i].Read = func(column int, v *Values) error {
			if column != added {
				return b.Read(column, v)
			}
			for range b.Rows {
				v.Append(text)
			}
			return nil
		}
	}
}

// Take returns some rows of each column of a shard that is one block.
func (s *Shard) Take(rows []int) ([]Values, error) {
	taken := make([]Values, len(s.Columns))
	for i, c := range s.Columns {
		if c.Skipped != "" {
			continue
		}
		var v Values
		if err := s.Blocks[0].Read(i, &v); err != nil {
			return nil, err
		}
		taken[i] = v.take(c, rows, s.Rows())
	}
	return taken, nil
}
