package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

var gapManyBatches = &analysis.Threshold{Name: "min_batches", Default: 10, Meaning: "a stream works off a backlog in at least this many short batches of one size"}

// A throttledStream works off a backlog of files in batches that a limit keeps small.
type throttledStream struct {
	*model.Stream
	scan    *model.Operator
	batches []model.Batch // those of the usual size
	rows    int64         // of one of those
}

// throttled reports whether nearly all of a stream's batches are short, of one size, and follow each other without a pause.
func throttled(p *analysis.Pass, stream *model.Stream) (t throttledStream, found bool) {
	const pauseMS, longestMS, nearlyAll = 100, 3000, 0.8
	if !stream.ReadsFiles() || len(stream.Batches) == 0 || float64(stream.BatchCount) < p.Threshold(gapManyBatches) || stream.Ended == 0 || stream.Error != "" {
		return t, false
	}
	rows := make([]int64, len(stream.Batches))
	for i, b := range stream.Batches {
		rows[i] = b.InputRows
	}
	t = throttledStream{Stream: stream, rows: model.MedianOf(rows)}
	t.batches = slices.DeleteFunc(slices.Clone(stream.Batches[1:]), func(b model.Batch) bool {
		return b.PauseMS > pauseMS || b.Duration() > longestMS || 2*b.InputRows < t.rows || b.InputRows > 2*t.rows
	})
	if t.rows == 0 || units.Ratio(len(t.batches), len(stream.Batches)-1) < nearlyAll {
		return t, false
	}
	if top := lastPlan(p.App, stream); top != nil {
		for op := range top.Query.Root.Plan.Subtree() {
			if scan := op.Scan(); scan != nil && scan.Source == plan.FileSource && t.scan == nil && op.Scanned().Rows <= 2*t.rows {
				t.scan = op
			}
		}
	}
	return t, true
}

// gatherSmallBatches reports the driver's time in the batches of throttled streams.
func gatherSmallBatches(p *analysis.Pass, driver *program.DriverGaps) {
	const larger = 10
	var hits []analysis.Hit[*throttledStream]
	for i, stream := range p.App.Streams {
		t, found := throttled(p, stream)
		if !found {
			continue
		}
		for _, b := range t.batches {
			h := analysis.Hit[*throttledStream]{Key: "batches of " + cmp.Or(stream.Name, fmt.Sprint(i+1)), Facts: &t}
			if h.Change.Gaps, h.Weight = program.ShortenGaps(driver.Overlapping(b.Span), 1.0/larger); h.Weight > 0 {
				hits = append(hits, h)
			}
		}
	}
	analysis.Gather(p, rulekit.Gate(p, gapShortSeconds), hits, func(group []analysis.Hit[*throttledStream]) analysis.Draft {
		t := group[0].Facts
		var ms int64
		for _, h := range group {
			ms += h.Weight
		}
		return analysis.Draft{
			Title: "A stream works off its backlog in small batches", Where: "batches of " + cmp.Or(describe.Source(t.scan), "a stream"), Range: analysis.Range{Low: 0.7, High: 1.1},
			Subject: model.Subject{Operator: t.scan},
			Summary: fmt.Sprintf("%s of about the same size followed one another without a pause, so maxFilesPerTrigger likely set their size. "+
				"The driver's planning and commits for them took %s, in which no task ran.", units.Plural(len(t.batches), "batch"), units.Duration(ms)),
			Evidence: rulekit.WithText(analysis.Evidence{rulekit.Number("driver_alone_ms", ms), rulekit.Number("batches", t.BatchCount),
				rulekit.Number("idle_core_hours", rulekit.IdleCoreHours(p, group))}, "activity", "small batches"),
			Fixes: []fix.Fix{fix.KeepsIf(fmt.Sprintf("Make maxFilesPerTrigger %d times as large, as far as a batch then fits in memory.", larger), anyBatches)},
		}
	})
}
