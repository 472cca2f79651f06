package ckptfile

import "encoding/binary"

// shuffle puts the first byte of every element first, then the second, and so
// on. That gathers the exponents, the part of a float that compresses.
func shuffle(dst, src []byte, width int) {
	n, done := len(src)/width, 0
	switch width {
	case 1:
		done = copy(dst, src)
	case 4:
		le := binary.LittleEndian
		p0, p1, p2, p3 := dst[:n], dst[n:2*n], dst[2*n:3*n], dst[3*n:4*n]
		for ; done+8 <= n; done += 8 {
			s := src[4*done:][:32]
			pair := func(i int) uint64 { return uint64(le.Uint32(s[4*i:])) | uint64(le.Uint32(s[4*i+16:]))<<32 }
			a, b, c, d := transpose(pair(0), pair(1), pair(2), pair(3))
			le.PutUint64(p0[done:], a)
			le.PutUint64(p1[done:], b)
			le.PutUint64(p2[done:], c)
			le.PutUint64(p3[done:], d)
		}
	}
	for b := range width {
		plane := dst[b*n:][:n]
		for i := done; i < n; i++ {
			plane[i] = src[i*width+b]
		}
	}
}

// unshuffle undoes shuffle.
func unshuffle(dst, src []byte, width int) {
	n, done := len(src)/width, 0
	switch width {
	case 1:
		done = copy(dst, src)
	case 4:
		le := binary.LittleEndian
		p0, p1, p2, p3 := src[:n], src[n:2*n], src[2*n:3*n], src[3*n:4*n]
		for ; done+8 <= n; done += 8 {
			s := dst[4*done:][:32]
			pair := func(i int, v uint64) {
				le.PutUint32(s[4*i:], uint32(v))
				le.PutUint32(s[4*i+16:], uint32(v>>32))
			}
			a, b, c, d := transpose(le.Uint64(p0[done:]), le.Uint64(p1[done:]), le.Uint64(p2[done:]), le.Uint64(p3[done:]))
			pair(0, a)
			pair(1, b)
			pair(2, c)
			pair(3, d)
		}
	}
	for b := range width {
		plane := src[b*n:][:n]
		for i := done; i < n; i++ {
			dst[i*width+b] = plane[i]
		}
	}
}

// transpose turns over two 4x4 matrices of bytes, one in each half of the words.
func transpose(a, b, c, d uint64) (_, _, _, _ uint64) {
	const bytes, pairs = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff
	s, t := (a>>8^b)&bytes, (c>>8^d)&bytes
	a, b, c, d = a^s<<8, b^s, c^t<<8, d^t
	s, t = (a>>16^c)&pairs, (b>>16^d)&pairs
	return a ^ s<<16, b ^ t<<16, c ^ s, d ^ t
}
