package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
)

// ReadOptions tune Read. The zero value suits most callers.
type ReadOptions struct {
	// Workers is how many goroutines decode lines; 0 chooses by the number of cores.
	// The events and their order do not depend on it.
	Workers int
	// Progress, if set, is called with each further number of stored bytes read, from another goroutine.
	Progress func(storedBytes int64)
}

// maxWorkers is more decoders than one decompressor can feed.
const maxWorkers = 4

// Read calls visit with each event of the log, in order, on the calling goroutine. Kinds of event that have
// no type in this package are skipped.
//
// A *TaskStart or *TaskEnd, with its SQLMetrics, is reused once visit returns. Its strings, and all other
// events, may be kept. Events may share the nodes of their plans and their lists of RDDs, so do not change those.
//
// Damage gives warnings. The error is for a log that cannot be used: one that is unreadable, past a limit,
// without events, or that holds two applications.
func Read(ctx context.Context, log *Log, options ReadOptions, visit func(Event)) ([]Warning, error) {
	workers := cmp.Or(max(options.Workers, 0), min(runtime.GOMAXPROCS(0), maxWorkers))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	room := rooms.Get().(*room)
	// Every chunk goes to both queues: the workers take them as they come, and the caller in order.
	toDecode, inOrder := make(chan *chunk, workers+1), make(chan *chunk, 4*workers)
	lines := newChunker(room, func(c *chunk) error {
		toDecode <- c
		select {
		case inOrder <- c:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	var warnings []Warning
	var readErr error
	go func() {
		defer close(inOrder)
		defer close(toDecode)
		warnings, readErr = log.ReadParts(ctx, options.Progress, func(name string, text io.Reader) error {
			return lines.split(ctx, name, text)
		})
	}()
	plans := newPlanMemo()
	for range workers {
		go func() {
			d := room.decoders.take(newDecoder)
			defer room.decoders.give(d)
			defer func() { d.plans = nil }()
			d.plans = plans
			for c := range toDecode {
				c.decode(d)
				lines.release(c)
				c.decoded <- struct{}{}
			}
		}()
	}

	var check logCheck
	for {
		var c *chunk
		select {
		case c = <-inOrder:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if c == nil {
			break
		}
		<-c.decoded
		if err := check.add(c); err != nil {
			return nil, fmt.Errorf("%s %w", log.Name, err)
		}
		for _, event := range c.events {
			visit(event)
		}
		room.chunks.give(c)
	}
	if check.good.bytes < largeLogBytes {
		rooms.Put(room)
	}
	if readErr != nil {
		return nil, readErr
	}
	warnings = check.finish(warnings)
	if check.events == 0 {
		return nil, noEventsError(log, warnings)
	}
	return warnings, nil
}

func noEventsError(log *Log, warnings []Warning) error {
	message := log.Name + " contains no readable Spark event"
	for _, warning := range warnings {
		message += "; " + warning.Message
	}
	return errors.New(message)
}
