package runpage

import (
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// A planStep is an operator in a chain of operators, each of which is fed by the next. The last may be fed by several chains.
type planStep struct {
	planRow
	// Stage is set where the operator ran in another stage than the one that it feeds, and Group where it is the top
	// of generated code that has a time of its own.
	Stage, Group *planRow
	Branches     [][]planStep
}

type planRow struct {
	Name, Text, Rows, Spill string
	// Time is its part of the run's duration, and TimePercent that against the longest in the plan.
	Time        string
	TimePercent int
	// Stages are links to the stages that a stage row summarizes.
	Stages []link
}

type planWalk struct {
	run       runData
	anchors   tableview.Anchors
	room      int // for more operators; below zero, it counts those left out
	slowestMS float64
}

func newPlanWalk(run runData, q *model.Query, anchors tableview.Anchors) *planWalk {
	w := &planWalk{run: run, anchors: anchors, room: mostOperators}
	for _, op := range q.Operators {
		w.slowestMS = max(w.slowestMS, w.timeOf(op.Stages))
	}
	return w
}

// maxPlanIndent is the depth past which branches follow each other without a further indent.
const maxPlanIndent = 12

func (w *planWalk) chain(op *model.Operator, depth int) []planStep {
	var steps []planStep
	for ; ; op = op.Children[0] {
		if w.room--; w.room >= 0 {
			steps = append(steps, w.step(op))
		}
		if len(op.Children) != 1 {
			break
		}
	}
	for _, child := range op.Children {
		switch branch := w.chain(child, depth+1); {
		case depth >= maxPlanIndent:
			steps = append(steps, branch...)
		case len(branch) > 0:
			last := &steps[len(steps)-1]
			last.Branches = append(last.Branches, branch)
		}
	}
	return steps
}

func (w *planWalk) step(op *model.Operator) planStep {
	text := tableview.OperatorDetail(op)
	if ms := op.TimeMS(); ms > 0 {
		text = strings.TrimSpace(text + " (Spark's timing: " + units.Duration(ms) + ")")
	}
	step := planStep{planRow: w.row(tableview.OperatorName(op), text, w.run.Times.Operators[op], op.SpillBytes())}
	if rows, ok := op.Rows(); ok {
		step.Rows = units.Plural(rows, "row")
	}
	if ms := w.run.Times.Operators[op.Group]; ms > 0 && (op.Parent == nil || op.Parent.Group != op.Group) {
		step.Group = new(w.row("whole-stage codegen", groupMembers(op), ms, 0))
	}
	if len(op.Stages) > 0 && (op.Parent == nil || !slices.Equal(op.Stages, op.Parent.Stages)) {
		var spilled int64
		for _, s := range op.Stages {
			spilled += s.Totals.MemorySpilled
		}
		step.Stage = new(w.row("", strings.TrimSuffix(countTasks(op.Stages...)+": "+describe.StageWork(op.Stages[0]), ": "), w.timeOf(op.Stages), spilled))
		step.Stage.Stages = view.Each(op.Stages, func(s *model.Stage) link { return linkTo(w.anchors, tableview.StageName(s)) })
	}
	return step
}

// groupMembers names the operators that were compiled together with the one on top.
func groupMembers(top *model.Operator) string {
	var names []string
	for op := range top.Subtree() {
		if op.Group == top.Group && !op.Plumbing() && !slices.Contains(names, op.Name) {
			names = append(names, op.Name)
		}
	}
	return strings.Join(names, ", ")
}

func (w *planWalk) timeOf(stages []*model.Stage) (ms float64) {
	for _, s := range stages {
		ms += w.run.Times.Stages[s]
	}
	return ms
}

func (w *planWalk) timeAndShare(ms float64) string {
	return units.Duration(int64(ms)) + ", " + units.Percent(view.Share(ms, float64(w.run.Application.DurationMS)))
}

func (w *planWalk) row(name, text string, ms float64, spilledBytes int64) planRow {
	row := planRow{Name: label(name, 300), Text: label(text, 1000)}
	if ms >= 1 {
		row.Time, row.TimePercent = w.timeAndShare(ms), int(100*min(view.Share(ms, w.slowestMS), 1))
	}
	if spilledBytes > 0 {
		row.Spill = units.Bytes(spilledBytes)
	}
	return row
}

// remainder says how much of the time of a query's tasks no operator was given.
func (w *planWalk) remainder(q *model.Query) string {
	whole := w.run.Times.Queries[q]
	if whole < 1 {
		return ""
	}
	return fmt.Sprintf("Its tasks took %s of the run. Of that, %s cannot be attributed to a single operator.", w.timeAndShare(whole), units.Duration(int64(w.run.Times.Unattributed(q))))
}

func chainNode(steps []planStep) g.Node {
	return h.Ol(lines(g.Map(steps, func(s planStep) g.Node {
		return h.Li(s.Stage.node("step stage"), s.Group.node("step group"), s.node("step"), g.Map(s.Branches, chainNode))
	})...))
}

func (r *planRow) node(class string) g.Node {
	if r == nil {
		return nil
	}
	bar := h.SVG(h.Aria("hidden", "true"), g.El("rect", h.Width(fmt.Sprint(r.TimePercent, "%")), h.Height("100%")))
	return h.Div(h.Class(class),
		h.P(h.B(g.Text(r.Name), linkList(r.Stages)), g.If(r.Text != "", g.Group{g.Text(" "), h.I(g.Text(r.Text))})),
		ifAny(h.Span, "rows", r.Rows),
		g.If(r.Time != "", h.Span(h.Class("time"), bar, g.Text(r.Time))),
		g.If(r.Spill != "", classed(h.Span, "warn", "spilled "+r.Spill)),
	)
}
