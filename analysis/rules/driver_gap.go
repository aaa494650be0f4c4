package rules

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	gapMinSeconds   = &analysis.Threshold{Name: "min_seconds", Default: 10, Meaning: "a shorter gap counts only as one of many"}
	gapFirstSeconds = &analysis.Threshold{Name: "first_seconds", Default: 30, Meaning: "up to this long before the first job is still start-up, unless it leads to a large plan"}
	gapManyShare    = &analysis.Threshold{Name: "short_gaps_share", Default: 0.25, Meaning: "shorter gaps count once they add up to min_seconds, and to this share of the run"}
	gapShortSeconds = &analysis.Threshold{Name: "overhead_seconds", Default: 3, Meaning: "a shorter gap counts as the overhead of starting a job"}
	gapManyActions  = &analysis.Threshold{Name: "min_actions", Default: 20, Meaning: "such gaps count in a run of this many actions, since the first few also compile Spark's own code"}
	gapLargePlan    = &analysis.Threshold{Name: "large_plan", Default: profile.DefaultLargePlan, Meaning: "a gap before a plan of this many operators and columns likely went to building it"}
)

var driverGapRule = &analysis.Rule{
	ID:      "driver-gap",
	Summary: "The executors are idle while the driver works.",
	Fires: "No task runs for a while, and no collect, upload or broadcast explains it. Inside a query, the gap is planning, file listing or a commit. " +
		"Between queries, it is the program's own code or, before a plan of hundreds of columns or branches, likely the time to build that plan. " +
		"In a stream that works off a backlog of files in many short batches, it is what each batch costs the driver. " +
		"Start-up, which on Databricks lasts until the first query, locality waits, a stream's wait for its trigger and a notebook's or server's wait for its user do not count.",
	Fix: "Move the program's own work out of the application or onto the executors. Add many columns in one call. Use fewer files to shorten listing " +
		"and commits. Raise maxFilesPerTrigger.",
	Pricing: "A gap in the program's own code is saved entirely, as if that work were moved elsewhere. Building a wide plan takes a tenth of its time. " +
		"Planning, listing, commits and many short gaps take half, and a stream's batches a tenth. A table format's own work has no saving.",
	Range:      analysis.Range{Low: 0.7, High: 1.1},
	Thresholds: []*analysis.Threshold{gapMinSeconds, gapFirstSeconds, gapManyShare, gapShortSeconds, gapManyActions, gapManyBatches, rulekit.GroupShare, gapLargePlan},
	Explains:   []string{"idle-executors"},
	Check:      checkDriverGap,
}

// betweenJobs is the activity of the gaps that are too short to have one of their own.
const betweenJobs profile.Activity = "many short gaps"

type gap struct {
	profile.Gap
	job   *model.Job // the job that it leads to, or else the one that it follows
	first bool       // no job has ended before it
	last  bool       // no job follows, or none of its query
}

func checkDriverGap(p *analysis.Pass) {
	if len(p.App.Jobs) == 0 {
		return
	}
	times, driver := program.NewDriverGaps(p), sync.OnceValue(func() *profile.Driver {
		d := profile.NewDriver(p.App)
		d.LargePlan = int(p.Threshold(gapLargePlan))
		return d
	})
	var hits []analysis.Hit[gap]
	manyActions := float64(len(program.Actions(p))) >= p.Threshold(gapManyActions)
	for _, span := range times.Spans {
		short := span.Duration() < rulekit.ThresholdMS(p, gapShortSeconds)
		if short && len(p.App.Streams) > 0 {
			continue
		}
		g := gap{Gap: driver().Main(span)}
		g.job = cmp.Or(g.Next, g.Previous, times.Next(span.End), times.Previous(span.Start), times.ByStart[0])
		g.first, g.last = times.Previous(program.Middle(span)) == nil, g.job.Start < span.Start
		if g.first && g.Activity != profile.Building && span.Duration() < rulekit.ThresholdMS(p, gapFirstSeconds) {
			continue
		}
		// What follows the job that failed the run is no part of a run that succeeds.
		if p.Failure != nil && !p.Failure.Inferred && p.Failure.Job != nil && program.Middle(span) >= p.Failure.Job.End {
			continue
		}
		if short && library.JobMLCall(g.job).Role != 0 {
			continue // an algorithm's iterations are no loop that the program could combine
		}
		if short && (library.RunByFormat(g.job) || library.RunByFormat(times.Previous(span.End)) && g.Query != nil) {
			continue // nor are the jobs of a table format
		}
		if short && (g.Activity != profile.Commit || g.commitsMetadata()) {
			if g.Activity = betweenJobs; !manyActions {
				continue
			}
		}
		h := analysis.Hit[gap]{Key: g.key(), Weight: span.Duration(), Facts: g}
		if keep := g.keep(); keep < 1 {
			h.Change.Gaps = []replay.GapChange{{Span: span, Keep: keep}}
		}
		hits = append(hits, h)
	}
	gatherSmallBatches(p, times)
	many := analysis.Gate{MS: rulekit.ThresholdMS(p, gapMinSeconds), Share: p.Threshold(gapManyShare)}
	analysis.Gather(p, many, hits, func(group []analysis.Hit[gap]) analysis.Draft { return describeGap(p, group) })
}

func (g gap) key() string {
	switch {
	case g.Activity == profile.Program && g.first: // the program's own start-up is apart from its later gaps, whatever their lines
		return string(g.Activity) + " before the first job"
	case g.Activity == profile.Program:
		return string(g.Activity) + fmt.Sprint(g.last, g.job.CallSite.Short())
	}
	return string(g.Activity)
}

// keep is the share of the gap that its fix leaves.
func (g gap) keep() float64 {
	switch {
	case g.Activity == profile.Program:
		return 0
	case g.Activity == profile.Building && wide(g.Query):
		return 0.1
	case g.Activity == profile.TableWork, g.commitsMetadata():
		return 1
	}
	return 0.5
}

// commitsMetadata reports whether the gap is the commit of a table format, which moves no files.
func (g gap) commitsMetadata() bool {
	return g.Activity == profile.Commit && (g.Operator.Query.Change != nil || tableFormat(g.Operator.Write().Format))
}

func tableFormat(format string) bool {
	return format == "delta" || format == "iceberg" || format == "hudi"
}

// wide reports whether a plan is large by its columns more than by its operators.
func wide(q *model.Query) bool { return profile.PlanSize(q) > 2*len(q.Operators) }

func describeGap(p *analysis.Pass, group []analysis.Hit[gap]) analysis.Draft {
	g, longestMS := group[0].Facts, group[0].Weight
	var totalMS int64
	for _, h := range group {
		totalMS += h.Weight
	}
	beside := "before " + rulekit.ActionPhrase(g.job)
	if g.last {
		beside = "after " + rulekit.ActionPhrase(g.job)
	}
	where, doing := g.Label(), g.Label()
	switch g.Activity {
	case profile.Program:
		where, doing = beside, "in the program's own code, or reading table metadata for it"
	case profile.Building:
		where = "building the plan of " + cmp.Or(describe.Source(g.Query.Plan), rulekit.ActionPhrase(g.job))
	case betweenJobs:
		where, doing = string(betweenJobs), "between many short jobs"
	case profile.Streaming:
		doing = "busy with " + doing
	}
	if g.Activity == profile.Command && 2*g.MainMS < g.Duration() {
		doing = fmt.Sprintf("running several steps, the longest of which took %s (%s)", units.Duration(g.MainMS), doing)
	}
	idle := "no task ran"
	if cores := int64(math.Round(p.Breakdown.CoreMS(g.Span) / float64(max(g.Duration(), 1)))); cores > 0 {
		idle = units.Plural(cores, "core") + " sat idle"
	}
	d := analysis.Draft{
		Title: "The driver works while the executors wait", Where: where, Site: g.job.CallSite,
		Summary: fmt.Sprintf("For %s %s, %s while the driver was %s.", units.Duration(totalMS), beside, idle, doing),
		Evidence: rulekit.WithText(analysis.Evidence{rulekit.Number("driver_alone_ms", totalMS), rulekit.Number("longest_gap_ms", longestMS),
			rulekit.Number("idle_core_hours", rulekit.IdleCoreHours(p, group))}, "activity", string(g.Activity)),
	}
	if len(group) > 1 {
		d.Summary = fmt.Sprintf("In %d gaps of %s together, %s. The longest took %s, %s, while the driver was %s.",
			len(group), units.Duration(totalMS), idle, units.Duration(longestMS), beside, doing)
	}
	g.advise(p, &d)
	if g.keep() == 1 {
		for _, h := range group {
			d.Spans = append(d.Spans, h.Facts.Span)
		}
		if units.Ratio(rulekit.InRun(p, group, totalMS), p.WorkingMS()) >= p.Threshold(gapManyShare) {
			d.AtLeast = analysis.Warning
		}
	}
	return d
}
