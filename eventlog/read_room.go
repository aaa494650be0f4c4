package eventlog

import "sync"

// A room holds the buffers and decoders of one reading.
type room struct {
	texts    spares[textBuffer]
	chunks   spares[chunk]
	decoders spares[decoder]
}

// rooms pass from one small log to the next, for which setting them up would be much of the work.
// The room of a large log is left to the collector, so that the analysis can use its memory.
var rooms = sync.Pool{New: func() any { return new(room) }}

const largeLogBytes = 32 << 20

// spares are values that are not in use. The last one given is taken first, since the processor's cache may still have it.
type spares[T any] struct {
	mu    sync.Mutex
	items []*T
}

func (s *spares[T]) take(create func() *T) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.items) - 1
	if last < 0 {
		return create()
	}
	item := s.items[last]
	s.items = s.items[:last]
	return item
}

func (s *spares[T]) give(item *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, item)
}
