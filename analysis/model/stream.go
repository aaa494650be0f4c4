package model

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/stagelight/stagelight/eventlog"
)

// A Stream is a structured streaming query.
type Stream struct {
	ID, Name string
	Error    string
	Ended    int64 // the last instant in the log before it stopped; 0 if it did not
	// Batches are in order. A folded run lacks those in its folds.
	Batches []Batch
	// Series is Batches or, in a folded run, an even sample of all batches with the first two and the last.
	Series []Batch
	// BatchCount and StateRowsRemoved are of all batches.
	BatchCount       int
	StateRowsRemoved int64
	// Stateful names the operator that holds the most state, if any does.
	Stateful  string
	Watermark bool
	// LastWatermark is the latest event time that the watermark reached; 0 if it has none or never moved.
	LastWatermark int64

	folders []string // that it reads files from

	// Once it is thinned, Series takes a batch with a chance of one in two to the power of thinnings.
	thinned   bool
	thinnings int
}

// ReadsFiles reports whether a source of the stream is a folder.
func (s *Stream) ReadsFiles() bool { return len(s.folders) > 0 }

// A Batch is one micro-batch.
type Batch struct {
	Span
	ID                    int64
	InputRows             int64
	StateRows, StateBytes int64
	StateRowsRemoved      int64
	PauseMS               int64 // since the batch before ended
}

func (b *builder) stream(id, name string) *Stream {
	s := b.streams[id]
	if s == nil {
		s = &Stream{ID: id}
		b.streams[id] = s
		b.app.Streams = append(b.app.Streams, s)
	}
	s.Name = cmp.Or(name, s.Name)
	return s
}

func (b *builder) streamProgress(e *eventlog.StreamProgress) {
	p := &e.Progress
	s := b.stream(p.ID, p.Name)
	triggered, err := time.Parse(time.RFC3339, p.Timestamp)
	if err != nil {
		return
	}
	start := b.instant(triggered.UnixMilli())
	batch := Batch{Span: Span{start, start + amount(p.Durations.TriggerMS)}, ID: p.BatchID}
	for _, source := range p.Sources {
		batch.InputRows = add(batch.InputRows, source.Rows)
		if folder, found := strings.CutPrefix(source.Description, "FileStreamSource["); found && len(s.Batches) == 0 {
			s.folders = append(s.folders, strings.TrimSuffix(folder, "]"))
		}
	}
	var most int64
	for _, state := range p.State {
		batch.StateRows = add(batch.StateRows, state.Rows)
		batch.StateBytes = add(batch.StateBytes, state.Bytes)
		batch.StateRowsRemoved = add(batch.StateRowsRemoved, state.RowsRemoved)
		if state.Rows > most {
			most, s.Stateful = state.Rows, state.Operator
		}
	}
	s.Watermark = s.Watermark || p.EventTime.Watermark != ""
	if watermark, err := time.Parse(time.RFC3339, p.EventTime.Watermark); err == nil {
		s.LastWatermark = max(s.LastWatermark, watermark.UnixMilli())
	}
	s.add(batch)
}

func (s *Stream) add(batch Batch) {
	if n := len(s.Batches); s.thinned && n > 0 {
		before := s.Batches[n-1]
		if batch.Start <= before.Start && batch.ID <= before.ID {
			return // a repeated event
		}
		batch.PauseMS = batch.Start - before.End
	}
	if s.Batches = append(s.Batches, batch); s.thinned {
		s.BatchCount, s.StateRowsRemoved = s.BatchCount+1, add(s.StateRowsRemoved, batch.StateRowsRemoved)
		if last := len(s.Series) - 1; last >= firstBatches && !s.samples(s.Series[last]) {
			s.Series = s.Series[:last]
		}
		s.Series = append(s.Series, batch)
	}
}

// sumBatches puts the batches in order and adds them up, while Batches still has them all.
func (s *Stream) sumBatches() {
	slices.SortStableFunc(s.Batches, func(x, y Batch) int { return cmp.Compare(x.Start, y.Start) })
	s.Batches = slices.Compact(s.Batches)
	s.Series, s.BatchCount = s.Batches, len(s.Batches)
	for i, batch := range s.Batches {
		if s.StateRowsRemoved = add(s.StateRowsRemoved, batch.StateRowsRemoved); i > 0 {
			s.Batches[i].PauseMS = batch.Start - s.Batches[i-1].End
		}
	}
}

// Series always has the firstBatches, and at most longestSeries.
const firstBatches, longestSeries = 2, 8192

// samples chooses by a hash, since every second or tenth batch may well differ from the others.
func (s *Stream) samples(batch Batch) bool {
	const goldenRatio = 0x9e3779b97f4a7c15
	return bits.LeadingZeros64(uint64(batch.ID+batch.Start)*goldenRatio) >= s.thinnings
}

// thinSeries bounds Series, and makes it independent of Batches.
func (s *Stream) thinSeries() {
	if !s.thinned {
		s.sumBatches()
		s.Series, s.thinned = slices.Clone(s.Series), true
	}
	for len(s.Series) > longestSeries && s.thinnings < 64 {
		s.thinnings++
		last := s.Series[len(s.Series)-1]
		kept := slices.DeleteFunc(s.Series[firstBatches:len(s.Series)-1], func(b Batch) bool { return !s.samples(b) })
		s.Series = append(s.Series[:firstBatches+len(kept)], last)
	}
}
