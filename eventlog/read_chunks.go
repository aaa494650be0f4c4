package eventlog

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// chunkBytes is small enough for a chunk to stay in the processor's cache between its three passes.
const chunkBytes = 256 << 10

// A chunk is a run of whole lines, and then the events decoded from them.
type chunk struct {
	part    string
	first   bool // it opens its part
	last    bool // it closes its part
	own     *textBuffer
	text    []byte // in own, or in the chunker's long buffer, until it is decoded
	size    int    // of text
	long    bool
	decoded chan struct{}

	pool     eventPool
	events   []Event
	lines    int
	good     lineTally // the lines that are events, of whatever kind
	bad      int       // how many of the others are not blank
	badLines []badLine // the first of those, counted from 1 within the chunk
	badTail  bool      // the last line that is not blank is bad
}

type textBuffer [chunkBytes]byte

func newChunk() *chunk { return &chunk{decoded: make(chan struct{}, 1)} }

func (c *chunk) decode(d *decoder) {
	c.size = len(c.text)
	c.pool.reset()
	clear(c.events)
	c.events, c.badLines, c.lines, c.good, c.bad, c.badTail = c.events[:0], c.badLines[:0], 0, lineTally{}, 0, false
	for line := range bytes.Lines(c.text) {
		c.lines++
		// A byte-order mark opens any part that was joined to another by hand.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
			continue
		}
		event, ok := d.decode(line, &c.pool)
		if c.badTail = !ok; ok {
			c.good.add(lineTally{1, int64(len(line))})
		} else if c.bad++; c.bad <= maxListedLines {
			c.badLines = append(c.badLines, badLine{part: c.part, number: c.lines, reason: badLineReason(line)})
		}
		if ok && event != nil {
			c.events = append(c.events, event)
		}
	}
}

// A chunker cuts text into chunks at line ends.
type chunker struct {
	room *room
	// long holds the one buffer for lines longer than a chunk, so that only one is in memory at a time.
	long  chan []byte
	emit  func(*chunk) error
	carry []byte // the start of the line that the last chunk could not finish
	// pieces hold the spilled bytes of a line that outgrows the long buffer, which then grows once and not by steps.
	pieces  [][]byte
	spilled int
}

func newChunker(room *room, emit func(*chunk) error) *chunker {
	k := &chunker{room: room, long: make(chan []byte, 1), emit: emit}
	k.long <- nil
	return k
}

// release takes back the text of a chunk that is decoded. No event points into it.
func (k *chunker) release(c *chunk) {
	if c.long {
		k.long <- c.text
	}
	k.room.texts.give(c.own)
	c.own, c.text, c.long = nil, nil, false
}

func (k *chunker) split(ctx context.Context, part string, text io.Reader) error {
	k.carry = k.carry[:0]
	for first := true; ; first = false {
		c := k.room.chunks.take(newChunk)
		c.part, c.first, c.own = part, first, k.room.texts.take(func() *textBuffer { return new(textBuffer) })
		if err := k.fill(ctx, c, text); err != nil {
			return err
		}
		last := c.last
		if err := k.emit(c); err != nil || last {
			return err
		}
	}
}

func (k *chunker) fill(ctx context.Context, c *chunk, text io.Reader) error {
	for start := copy(c.own[:], k.carry); ; start = 0 {
		n, err := io.ReadFull(text, c.own[start:])
		c.last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !c.last {
			return err
		}
		read := c.own[:start+n]
		whole := len(read)
		if !c.last {
			whole = wholeLines(read)
		}
		ended := whole > 0 || c.last
		if ended {
			k.carry = append(k.carry[:0], read[whole:]...)
			read = read[:whole]
		}
		if ended && !c.long {
			c.text = read
			return nil
		}
		if err := k.extend(ctx, c, read, ended); err != nil || ended {
			return err
		}
	}
}

// wholeLines is the length of text up to its last line end. Only the forward search is vectorized, so that finds the
// last range with one.
func wholeLines(text []byte) int {
	for end, stretch := len(text), 256; end > 0; end, stretch = end-stretch, min(2*stretch, 16<<10) {
		if bytes.IndexByte(text[max(end-stretch, 0):end], '\n') >= 0 {
			return bytes.LastIndexByte(text[:end], '\n') + 1
		}
	}
	return 0
}

// extend adds to a chunk that holds a long line.
func (k *chunker) extend(ctx context.Context, c *chunk, more []byte, ended bool) error {
	if !c.long {
		select {
		case buffer := <-k.long:
			c.text, c.long = buffer[:0], true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if k.spilled == 0 && len(c.text)+len(more) <= cap(c.text) {
		c.text = append(c.text, more...)
	} else {
		k.pieces, k.spilled = append(k.pieces, bytes.Clone(more)), k.spilled+len(more)
	}
	if ended && k.spilled > 0 {
		// The next long line is often this one again, a little longer.
		size := len(c.text) + k.spilled
		c.text = append(make([]byte, 0, size+size/8+chunkBytes), c.text...)
		for _, piece := range k.pieces {
			c.text = append(c.text, piece...)
		}
		k.pieces, k.spilled = nil, 0
	}
	return nil
}
