package runpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/analysis/replay"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

type timelineChart struct {
	DurationMS int64 `json:"duration"`
	// Loads are each a start, the busy cores and the allocated cores.
	Loads    [][3]float64 `json:"loads"`
	Gaps     []bar        `json:"gaps"`
	Path     []bar        `json:"path"`
	Jobs     []bar        `json:"jobs"`
	Stages   []bar        `json:"stages"`
	Losses   []bar        `json:"losses"`
	Findings []bar        `json:"findings"`
}

// hasFailed reports whether a job or a stage is drawn as failed.
func (c timelineChart) hasFailed() bool {
	return slices.ContainsFunc(slices.Concat(c.Jobs, c.Stages), func(b bar) bool { return b.Kind == failedBar })
}

// A bar is a stretch of the timeline.
type bar struct {
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	Label string `json:"label"`
	Kind  string `json:"kind,omitempty"` // its class in the style sheet
	ID    string `json:"id,omitempty"`   // a stage's label, or a job's or a finding's number
	Link  string `json:"link,omitempty"` // the address that it leads to
	// Count is how many bars were merged into this one.
	Count int `json:"count,omitempty"`
}

const (
	maxBarLabel = 120
	failedBar   = "failed"
)

// A laneMaker makes the bars of the timeline's lanes, and notes what it leaves out.
type laneMaker struct {
	app     *model.Application
	most    int
	anchors tableview.Anchors
	leftOut []string
}

func (m *laneMaker) bar(span model.Span, text, kind string) bar {
	return bar{From: span.Start - m.app.Start, To: span.End - m.app.Start, Label: label(text, maxBarLabel), Kind: kind}
}

func (m *laneMaker) stageBar(span model.Span, text string, s *model.Stage) bar {
	b := m.bar(span, text, statusKind(s.Status))
	b.ID, b.Link = s.Label(), m.anchors.Address(tableview.StageName(s))
	return b
}

func statusKind(status model.Status) string {
	if status == model.Failed {
		return failedBar
	}
	return ""
}

// lane keeps the failed and the longest bars, and joins the rest where they are close, so that a busy time never looks empty.
func (m *laneMaker) lane(noun string, bars []bar) []bar {
	byStart := func(x, y bar) int { return cmp.Compare(x.From, y.From) }
	slices.SortStableFunc(bars, byStart)
	kept, rest := splitTop(bars, m.most, func(b bar) float64 { return failedFirst(b.To-b.From, b.Kind == failedBar) })
	if len(rest) > 0 {
		m.leftOut = append(m.leftOut, fmt.Sprintf("%s of %s", units.Count(int64(len(rest))), units.Plural(len(bars), noun)))
	}
	for _, run := range joinBars(rest, m.app.Duration()/int64(m.most)) {
		run.Label, run.Kind, run.ID, run.Link = units.Plural(run.Count, "shorter "+noun), "joined", "", ""
		kept = append(kept, run)
	}
	slices.SortStableFunc(kept, byStart)
	return kept
}

// joinBars joins the bars of a sorted list that are at most so many milliseconds apart.
func joinBars(bars []bar, apart int64) []bar {
	var joined []bar
	for _, b := range bars {
		if last := len(joined) - 1; last >= 0 && b.From-joined[last].To <= apart {
			joined[last].To, joined[last].Count = max(joined[last].To, b.To), joined[last].Count+1
		} else {
			b.Count = 1
			joined = append(joined, b)
		}
	}
	return joined
}

func chartTimeline(r runData, limits pageLimits, anchors tableview.Anchors) (chart timelineChart, note string) {
	app, timeline := r.Model, r.Timeline
	m := laneMaker{app: app, most: limits.bars, anchors: anchors}
	chart = timelineChart{
		DurationMS: app.Duration(),
		Loads:      view.Each(timeline.Loads, func(l replay.Load) [3]float64 { return [3]float64{float64(l.Start - app.Start), l.Busy, l.Allocated} }),
		Jobs:       m.lane("job", view.Each(app.Jobs, m.jobBar)),
		Stages:     m.lane("stage", view.Each(app.RanStages(), func(s *model.Stage) bar { return m.stageBar(s.Span, stageLabel(s), s) })),
		Path:       m.lane("path step", view.Each(r.CriticalPath, m.pathBar)),
		Gaps:       m.lane("gap", view.Each(r.FullProfile.Pauses(), m.pauseBar)),
		Losses:     m.lane("lost executor", m.lossBars()),
		Findings:   m.findingBars(r.Findings[:min(len(r.Findings), limits.findings)]),
	}
	note = "Cores are averaged over steps of " + units.Duration(timeline.StepMS) + "."
	if len(m.leftOut) > 0 {
		note += " To keep this page small, the shortest bars are merged and have no labels of their own: " + strings.Join(m.leftOut, "; ") + "."
	}
	return chart, note
}

func (m *laneMaker) jobBar(j *model.Job) bar {
	name := tableview.JobName(j)
	b := m.bar(j.Span, strings.TrimSuffix(name+", "+tableview.JobLabel(j), ", "), statusKind(j.Status))
	b.ID, b.Link = fmt.Sprint(j.ID), m.anchors.Address(name)
	return b
}

func (m *laneMaker) pathBar(step profile.PathStep) bar {
	if step.Stage == nil {
		return m.bar(step.Span, step.Label, "driver")
	}
	return m.stageBar(step.Span, step.Label, &model.Stage{ID: *step.Stage, Attempt: step.Attempt})
}

func (m *laneMaker) pauseBar(pause profile.Pause) bar {
	text := strings.TrimSuffix(pause.Label+", "+pause.Place, ", ")
	if pause.Kind == "driver" {
		return m.bar(pause.Span, text, "driver")
	}
	return m.bar(pause.Span, text, "")
}

func (m *laneMaker) lossBars() []bar {
	bars := []bar{}
	for _, e := range m.app.Executors {
		if e.Lost() {
			b := m.bar(model.Span{Start: e.End, End: e.End}, fmt.Sprintf("executor %s lost: %s", e.ID, e.RemovedReason), failedBar)
			b.Link = m.anchors.Address(tableview.ExecutorName(e.ID))
			bars = append(bars, b)
		}
	}
	return bars
}

// findingBars are the spans of the findings, in their order. Those of one finding are joined where they are too close to tell apart.
func (m *laneMaker) findingBars(findings []analysis.Finding) []bar {
	bars := []bar{}
	for i, f := range findings {
		spans := view.Each(f.Spans, func(span model.Span) bar { return m.bar(span, fmt.Sprintf("%d. %s", i+1, f.Rule), string(f.Severity)) })
		var apart int64
		if most := max(m.most/10, 1); len(spans) > most {
			apart = m.app.Duration() / int64(most)
		}
		for _, span := range joinBars(spans, apart) {
			span.ID, span.Link, span.Count = fmt.Sprint(i+1), fmt.Sprint("#finding-", i+1), 0
			bars = append(bars, span)
		}
	}
	return bars
}

// stageLabel has the number first, where a narrow bar still shows it.
func stageLabel(s *model.Stage) string {
	return strings.TrimSuffix(tableview.StageName(s)+", "+describe.StageWork(s), ", ")
}
