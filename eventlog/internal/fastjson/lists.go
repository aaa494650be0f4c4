package fastjson

import (
	"bytes"
	"hash/maphash"
	"reflect"
	"unsafe"
)

// A list is a slice of any type, as it lies in memory.
type list []struct{}

// A workList is a slice that reflection can grow without looking its type up.
type workList struct {
	value reflect.Value
	list  *list
}

func newWorkList(t reflect.Type) workList {
	p := reflect.New(t)
	return workList{p.Elem(), (*list)(p.UnsafePointer())}
}

// longestScratch is the most items for which room is kept from one list to the next.
const longestScratch = 256

// array decodes a list into spare room, and then copies it to a slice of just its length.
func (d *Decoder) array(b []byte, i int, s *shape, p unsafe.Pointer) int {
	if d.depth++; d.depth > MaxDepth {
		return Bad
	}
	if len(s.scratch) == 0 {
		s.scratch = append(s.scratch, newWorkList(s.typ))
	}
	last := len(s.scratch) - 1
	items := s.scratch[last]
	s.scratch = s.scratch[:last] // a list inside this one needs other room
	end := Each(b, i, func(i int) int {
		n := len(*items.list)
		if n == cap(*items.list) {
			items.value.Grow(1)
		}
		*items.list = (*items.list)[:n+1]
		return d.value(b, i, s.elem, unsafe.Add(unsafe.Pointer(unsafe.SliceData(*items.list)), uintptr(n)*s.elem.size))
	})
	switch n := len(*items.list); {
	case n == 0:
		*(*list)(p) = nil
	case n > longestScratch:
		*(*list)(p), *items.list = *items.list, nil
	default:
		s.result.value.Grow(n)
		*s.result.list = (*s.result.list)[:n]
		reflect.Copy(s.result.value, items.value)
		items.value.Clear()
		*(*list)(p), *s.result.list, *items.list = (*s.result.list)[:n:n], nil, (*items.list)[:0]
	}
	const deepestScratch = 64
	if len(s.scratch) < deepestScratch {
		s.scratch = append(s.scratch, items)
	}
	d.depth--
	return end
}

// ShareLists makes d give a list of T the same slice as an earlier one with the same text, as far as it remembers that.
// Call it before decoding.
func ShareLists[T any](d *Decoder) { d.shapeOf(reflect.TypeFor[[]T]()).shared = true }

const (
	// A list is looked up by its first keyBytes, and one that is shorter is not worth remembering.
	keyBytes        = 256
	recentBytes     = 256 << 10
	recentListSlots = 1024
)

// recentLists are the shared lists that were decoded last.
type recentLists struct {
	seed maphash.Seed
	// text is a ring of their texts, to which written bytes have been given in all.
	text    []byte
	written int
	slots   []recentList
	// pending are the lists in the outermost one that is being decoded, by their offsets in its text.
	pending []pendingList
	open    int
}

type recentList struct {
	shape      *shape
	from, size int // in all that was written
	list       list
}

type pendingList struct {
	recentList
	slot int
}

func (d *Decoder) sharedArray(b []byte, i int, s *shape, p unsafe.Pointer) int {
	if len(b)-i < keyBytes || b[i+1] == ']' {
		return d.array(b, i, s, p)
	}
	r := &d.recent
	if r.slots == nil {
		r.seed, r.text, r.slots = maphash.MakeSeed(), make([]byte, recentBytes), make([]recentList, recentListSlots)
	}
	slot := int(maphash.Bytes(r.seed, b[i:i+keyBytes]) % recentListSlots)
	var end int
	known := r.slots[slot]
	if at := known.from % recentBytes; known.shape == s && known.from >= r.written-recentBytes && bytes.HasPrefix(b[i:], r.text[at:at+known.size]) {
		*(*list)(p), end = known.list, i+known.size
		if r.open == 0 {
			return end
		}
	} else {
		r.open++
		end = d.array(b, i, s, p)
		r.open--
	}
	if end-i >= keyBytes && len(r.pending) < recentListSlots {
		r.pending = append(r.pending, pendingList{recentList{s, i, end - i, *(*list)(p)}, slot})
	}
	if r.open == 0 {
		r.remember(b, i, end)
	}
	return end
}

// remember copies the text of an outermost list, and so of all that are pending.
func (r *recentLists) remember(b []byte, start, end int) {
	if size := end - start; size >= keyBytes && size <= recentBytes/2 {
		if room := recentBytes - r.written%recentBytes; size > room {
			r.written += room
			r.forgetOld()
		}
		copy(r.text[r.written%recentBytes:], b[start:end])
		for _, l := range r.pending {
			l.from += r.written - start
			r.slots[l.slot] = l.recentList
		}
		r.written += size
	}
	clear(r.pending)
	r.pending = r.pending[:0]
}

// forgetOld lets go of the lists whose text has left the ring.
func (r *recentLists) forgetOld() {
	for i := range r.slots {
		if r.slots[i].from < r.written-recentBytes {
			r.slots[i] = recentList{}
		}
	}
}
