package runpage

import (
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// A planList has the first plans in sight, and the others folded.
type planList struct {
	Leading, More []doc.Markup
	Note          string
}

type plan struct {
	ID, Title, Facts, Names, Remainder, Error string
	Failed, Open                              bool
	Places                                    []link
	Top                                       []planStep
	LeftOut                                   int
}

// queriesByInterest lists the queries that have a plan: those of the first stages, and then those that ran no task.
func queriesByInterest(app *model.Application, stages []*model.Stage) []*model.Query {
	seen := map[*model.Query]bool{}
	return slices.DeleteFunc(slices.Concat(view.Each(stages, func(s *model.Stage) *model.Query { return s.Query }), app.Queries), func(q *model.Query) bool {
		again := seen[q]
		seen[q] = true
		return again || q == nil || q.Plan == nil
	})
}

const leadingPlans, mostPlans, mostOperators = 20, 3000, 1000

// listPlans shows the first plans that fit in so many bytes.
func listPlans(run runData, queries []*model.Query, anchors tableview.Anchors, room int) planList {
	const frameBytes = 2000
	room -= frameBytes
	var shown []doc.Markup
	for i, q := range queries[:min(len(queries), mostPlans)] {
		p := planOf(run, q, anchors)
		p.Open = i == 0
		text := render(p.node())
		if room -= len(text); room < 0 {
			break
		}
		shown = append(shown, text)
	}
	leading := min(len(shown), leadingPlans)
	list := planList{Leading: shown[:leading], More: shown[leading:]}
	if len(shown) < len(queries) {
		list.Note = fmt.Sprintf("This page has %s of %s: those that the findings refer to, and then those with the longest stages. The sql command shows any other.",
			units.Count(int64(len(shown))), units.Plural(len(queries), "plan"))
	}
	return list
}

func planOf(run runData, q *model.Query, anchors tableview.Anchors) plan {
	w := newPlanWalk(run, q, anchors)
	top := w.chain(q.Plan, 0)
	name := tableview.QueryName(q)
	p := plan{
		ID: fmt.Sprint("query-", q.ID), Title: label(strings.TrimSuffix(fmt.Sprintf("Query %d, %s", q.ID, tableview.QueryLabel(q)), ", "), 2*maxBarLabel),
		Facts: units.Duration(q.Duration()) + ", " + units.Plural(len(q.Jobs), "job"), Names: strings.Join(tableview.QueryNames(q), ","),
		Failed: q.Status == model.Failed, Error: doc.Printable(tableview.ErrorSummary(q.Error)), Top: top, Remainder: w.remainder(q), LeftOut: max(-w.room, 0),
		Places: withAddresses(link{"Jobs", anchors.Address("jobs of " + name)}, link{"Stages", anchors.Address("stages of " + name)}),
	}
	if q.Root != q {
		p.Places = append(p.Places, withAddresses(link{fmt.Sprint("Ran inside query ", q.Root.ID), anchors.Address(tableview.QueryName(q.Root))})...)
	}
	return p
}

func (l planList) node() g.Node {
	plans := func(list []doc.Markup) g.Node { return lines(g.Map(list, func(m doc.Markup) g.Node { return m })...) }
	return lines(
		heading("Query plans"),
		paragraph("Rows flow from the bottom to the top. Times are shares of the run's duration, as in the profile. "+
			"A stage's time includes its operators, because Spark records a time for only a few of them. "+
			"Spark's own timings are summed over all tasks and can overlap. Spill is the size of the data in memory."),
		plans(l.Leading),
		g.If(len(l.More) > 0, h.Details(h.ID("more-plans"), summaryOf("More plans", fmt.Sprint(len(l.More))), plans(l.More))),
		ifAny(h.P, "aside", l.Note),
	)
}

func (p plan) node() g.Node {
	return h.Details(h.ID(p.ID), h.Data("names", p.Names), g.If(p.Open, g.Attr("open")),
		summaryOf(p.Title, p.Facts, g.If(p.Failed, g.Group{g.Text(" "), classed(h.Span, "bad", "failed")})),
		toolbar(p.Places), flagged("bad", "Error:", p.Error), ifAny(h.P, "aside", p.Remainder),
		h.Div(h.Class("plan"), chainNode(p.Top)),
		g.If(p.LeftOut > 0, h.P(h.Class("aside"), g.Textf("This leaves out the last %d operators. The sql command shows them all.", p.LeftOut))),
	)
}
