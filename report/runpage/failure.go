package runpage

import (
	"fmt"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/failure"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/eventlog"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/runview"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// A failureCard has the advice before the chain of events, which may fill a phone's screen.
type failureCard struct {
	Heading          string
	Summary, Advice  doc.Markup
	Places, Findings []link
	Chain            []chainStep
}

type chainStep struct {
	At, Text string
	Places   []link
}

func cardOfFailure(r *analysis.Result, anchors tableview.Anchors, limits pageLimits) *failureCard {
	f := r.Failure
	if f == nil {
		return nil
	}
	card := &failureCard{
		Heading: runview.FailureHeading(r),
		Summary: markup(func(p view.Printer) { runview.PrintCause(p, f) }),
		Advice: markup(func(p view.Printer) {
			if f.Confirm != "" {
				p.Note("To confirm:", f.Confirm)
			}
			printFixes(p, f.Fixes)
		}),
		Chain: view.Each(f.Chain, func(event failure.ChainLink) chainStep {
			step := chainStep{At: "+" + units.Duration(event.OffsetMS), Text: doc.Printable(event.Text)}
			if event.Stage != "" {
				step.Places = append(step.Places, linkTo(anchors, "stage "+event.Stage))
			}
			if event.Executor != "" {
				step.Places = append(step.Places, linkTo(anchors, tableview.ExecutorName(event.Executor)))
			}
			return step
		}),
	}
	for _, i := range runview.FailureFindings(r) {
		if i < limits.findings {
			card.Findings = append(card.Findings, link{runview.FindingName(r, i), fmt.Sprint("#finding-", i+1)})
		}
	}
	if f.Stage != nil {
		card.Places = stageLinks(f.Stage, anchors)
	}
	if f.Job != nil {
		card.Places = append(card.Places, withAddresses(link{fmt.Sprint("Job ", f.Job.ID), anchors.Address(tableview.JobName(f.Job))})...)
	}
	return card
}

// A warningList says what is wrong with the log. Only the first few are expanded, since they are at the top of the page.
type warningList struct {
	Heading     string
	First, Rest []string
}

func listWarnings(r *analysis.Result) warningList {
	messages := view.Each(r.Warnings, func(w eventlog.Warning) string { return doc.Printable(w.Message) })
	first := min(len(messages), 3)
	return warningList{runview.WarningsHeading, messages[:first], messages[first:]}
}

func (c *failureCard) node() g.Node {
	return lines(
		heading(c.Heading), c.Summary, toolbar(c.Places),
		g.If(c.Advice != "" || len(c.Findings) > 0, heading("What to do")),
		g.If(len(c.Findings) > 0, h.P(g.Text("Fix the underlying problem: "), linkList(c.Findings), g.Text("."))),
		c.Advice,
		g.If(len(c.Chain) > 0, lines(heading("Chain of events"), h.Ol(h.Class("items"), g.Map(c.Chain, chainStep.node)))),
	)
}

func (s chainStep) node() g.Node {
	places := g.If(len(s.Places) > 0, g.Group{g.Text("("), linkList(s.Places), g.Text(") ")})
	return h.Li(classed(h.Span, "marker", s.At), h.Div(h.P(places, g.Text(s.Text))))
}

func (l warningList) node() g.Node {
	return g.If(len(l.First) > 0, h.Aside(h.ID("warnings"), heading(l.Heading), g.Map(l.First, paragraph),
		g.If(len(l.Rest) > 0, h.Details(h.Summary(g.Textf("%d more", len(l.Rest))), g.Map(l.Rest, paragraph))),
	))
}
