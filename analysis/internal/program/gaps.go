package program

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/replay"
)

// DriverGaps finds the driver's gaps around jobs.
type DriverGaps struct {
	app     *model.Application
	Spans   []model.Span
	ByStart []*model.Job
	byEnd   []*model.Job
}

// Next is the first job to start at or after an instant, or nil.
func (t *DriverGaps) Next(instant int64) *model.Job {
	if i := sort.Search(len(t.ByStart), func(i int) bool { return t.ByStart[i].Start >= instant }); i < len(t.ByStart) {
		return t.ByStart[i]
	}
	return nil
}

// Previous is the last job to end at or before an instant, or nil.
func (t *DriverGaps) Previous(instant int64) *model.Job {
	if i := sort.Search(len(t.byEnd), func(i int) bool { return t.byEnd[i].End > instant }); i > 0 {
		return t.byEnd[i-1]
	}
	return nil
}

// within returns the gaps whose middles lie in a span.
func (t *DriverGaps) within(span model.Span) []model.Span {
	from := func(instant int64) int {
		return sort.Search(len(t.Spans), func(i int) bool { return Middle(t.Spans[i]) >= instant })
	}
	return t.Spans[from(span.Start):from(max(span.Start, span.End))]
}

// Overlapping returns the parts of the gaps that lie in a span.
func (t *DriverGaps) Overlapping(span model.Span) (parts []model.Span) {
	first := sort.Search(len(t.Spans), func(i int) bool { return t.Spans[i].End > span.Start })
	for _, gap := range t.Spans[first:] {
		if gap.Start >= span.End {
			break
		}
		parts = append(parts, model.Span{Start: max(gap.Start, span.Start), End: min(gap.End, span.End)})
	}
	return parts
}

// After returns the gaps between a job's end and the next job.
func (t *DriverGaps) After(job *model.Job) []model.Span {
	until := t.app.End
	if next := t.Next(max(job.End, job.Start+1)); next != nil {
		until = next.Start
	}
	return t.within(model.Span{Start: job.End, End: until})
}

// Before returns the gaps between the previous job and a job's start.
func (t *DriverGaps) Before(job *model.Job) []model.Span {
	since := t.app.Start
	if previous := t.Previous(min(job.Start, job.End-1)); previous != nil {
		since = previous.End
	}
	return t.within(model.Span{Start: since, End: job.Start})
}

// LeadingUpTo returns the gaps right before an action, in which the program likely built its query.
func (t *DriverGaps) LeadingUpTo(a *Action) []model.Span {
	const longestMS = 500
	previous := t.Previous(a.Start)
	if previous == nil {
		return nil
	}
	since := previous.End
	if previous.Query != nil {
		since = min(max(since, previous.Query.Root.End), a.Start)
	}
	return t.Overlapping(model.Span{Start: max(since, a.Start-longestMS), End: a.Start})
}

// WithoutStages describes what the driver is spared with some stages of queries: planning and starting what follows each.
func (t *DriverGaps) WithoutStages(stages []*model.Stage) (changes []replay.GapChange) {
	for _, s := range stages {
		if next := t.Next(s.Job.End); next != nil && s.Query != nil && next.Query == s.Query && len(s.Job.Stages) == 1 {
			gaps, _ := ShortenGaps(t.Overlapping(model.Span{Start: s.End, End: next.Start}), 0)
			changes = append(changes, gaps...)
		}
	}
	return changes
}

func NewDriverGaps(p *analysis.Pass) *DriverGaps {
	t := &DriverGaps{app: p.App, ByStart: slices.Clone(p.App.Jobs), byEnd: slices.Clone(p.App.Jobs), Spans: make([]model.Span, 0, len(p.Breakdown.Gaps))}
	for _, gap := range p.Breakdown.Gaps {
		if gap.Bucket == replay.DriverOnly {
			t.Spans = append(t.Spans, gap.Span)
		}
	}
	slices.SortStableFunc(t.ByStart, func(x, y *model.Job) int { return cmp.Compare(x.Start, y.Start) })
	slices.SortStableFunc(t.byEnd, func(x, y *model.Job) int { return cmp.Compare(x.End, y.End) })
	return t
}

func Middle(span model.Span) int64 { return span.Start + span.Duration()/2 }

// ShortenGaps describes gaps cut to a share of their length, and returns their summed length.
func ShortenGaps(gaps []model.Span, keep float64) (changes []replay.GapChange, totalMS int64) {
	for _, gap := range gaps {
		changes, totalMS = append(changes, replay.GapChange{Span: gap, Keep: keep}), totalMS+gap.Duration()
	}
	return changes, totalMS
}

// ShortenFirst describes the first milliseconds of some gaps cut to a share of their length.
func ShortenFirst(gaps []model.Span, ms int64, keep float64) (changes []replay.GapChange) {
	for _, gap := range gaps {
		if gap.End = min(gap.End, gap.Start+ms); ms > 0 {
			changes, ms = append(changes, replay.GapChange{Span: gap, Keep: keep}), ms-gap.Duration()
		}
	}
	return changes
}
