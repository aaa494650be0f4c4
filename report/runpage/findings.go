package runpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/runview"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

type findingList struct {
	SavingsSummary, Caveat string
	Shown, Folded          []*findingCard
	// Fold and LeftOut describe the findings that are folded, and those that the page lacks.
	Fold, LeftOut string
}

type findingCard struct {
	Number             int
	Severity           analysis.Severity
	Rule, Title, Where string
	// Saves is the first figure of the saving, and SavesToo the others.
	Saves, SavesToo, Range string
	Body                   doc.Markup
	// Text is the finding as Markdown, for a ticket.
	Text string
	// Timed says that the timeline can show its place.
	Timed  bool
	Places []link
}

func listFindings(r *analysis.Result, all bool, limits pageLimits, stages []*model.Stage, anchors tableview.Anchors) findingList {
	findings := r.Findings[:min(len(r.Findings), limits.findings)]
	cards := make([]*findingCard, len(findings))
	for i, f := range findings {
		card := &findingCard{
			Number: i + 1, Severity: f.Severity, Rule: f.Rule, Title: label(f.Title, 300), Where: label(runview.Where(f), 300), Timed: len(f.Spans) > 0,
			Body: markup(func(p view.Printer) { p.Say("%s", f.Summary); printSourceAndFixes(p, f) }), Text: findingAsMarkdown(f),
		}
		if full := view.SavesInFull(f.Saving); full != "" {
			card.Saves, card.Range = view.Saves(f.Saving), runview.WideRange(f)
			card.SavesToo = strings.TrimPrefix(strings.TrimPrefix(full, strings.TrimPrefix(card.Saves, "~")), ", ")
		}
		if s := mainStage(f, stages); s != nil {
			card.Places = stageLinks(s, anchors)
		}
		cards[i] = card
	}
	leading := min(runview.Leading(r, all), len(cards))
	list := findingList{SavingsSummary: runview.SavingsSummary(r, leading), Caveat: runview.SavingsCaveat(r, findings), Shown: cards[:leading], Folded: cards[leading:]}
	if leading < len(findings) {
		list.Fold = runview.SummarizeFindings(findings[leading:])
	}
	if rest := r.Findings[len(findings):]; len(rest) > 0 {
		list.LeftOut = runview.SummarizeFindings(rest)
	}
	return list
}

// stageLinks lead to a stage's tasks and its query's plan.
func stageLinks(s *model.Stage, anchors tableview.Anchors) []link {
	links := []link{{"Tasks of stage " + s.Label(), anchors.Address(tableview.StageName(s))}}
	if s.Query != nil {
		links = append(links, link{fmt.Sprint("Plan of query ", s.Query.ID), anchors.Address(tableview.QueryName(s.Query))})
	}
	return withAddresses(links...)
}

func printSourceAndFixes(p view.Printer, f analysis.Finding) {
	p.Source(f.Site.Line, f.Source)
	printFixes(p, f.Fixes)
}

// printFixes prints each fix with what there is to paste.
func printFixes(p view.Printer, fixes []fix.Fix) {
	for i, remedy := range fixes {
		p.Note(view.FixLead(i, remedy.Text+view.SafetyText(remedy)))
		p.FixCode(remedy)
		if len(remedy.Settings) > 0 {
			p.Code("sh", runview.ConfFlags(remedy.Settings))
		}
	}
}

func findingAsMarkdown(f analysis.Finding) string {
	p := view.Printer{Printer: doc.NewMarkdown(), Format: view.Markdown}
	p.Note(f.Title, fmt.Sprintf("(%s, %s)", f.Severity, f.Rule))
	p.Say("%s", f.Summary)
	runview.PrintSaving(p, f)
	printSourceAndFixes(p, f)
	return string(p.Bytes())
}

// mainStage is the first of the stages that a finding names, or nil.
func mainStage(f analysis.Finding, stages []*model.Stage) *model.Stage {
	for _, s := range stages {
		if _, named := slices.BinarySearch(f.Stages, s.ID); named {
			return s
		}
	}
	return nil
}

// stagesByInterest lists the stages that have tasks: the failure's, the longest of each finding, and then the rest, longest first.
func stagesByInterest(r *analysis.Result) []*model.Stage {
	stages := slices.DeleteFunc(r.Model.RanStages(), func(s *model.Stage) bool { return s.TaskCount() == 0 })
	slices.SortStableFunc(stages, func(x, y *model.Stage) int { return cmp.Compare(y.Duration(), x.Duration()) })
	interest := map[*model.Stage]int{}
	for i, f := range r.Findings[:min(len(r.Findings), limitsAt(1).findings)] {
		s := mainStage(f, stages)
		interest[s] = max(interest[s], len(r.Findings)-i)
	}
	if r.Failure != nil {
		interest[r.Failure.Stage] = len(r.Findings) + 1
	}
	slices.SortStableFunc(stages, func(x, y *model.Stage) int { return interest[y] - interest[x] })
	return stages
}

func (l findingList) node() g.Node {
	cards := func(list []*findingCard) g.Node { return lines(g.Map(list, (*findingCard).node)...) }
	return lines(
		heading("Findings"), g.If(l.SavingsSummary != "", paragraph(l.SavingsSummary)), flagged("warn", "Partial:", l.Caveat), cards(l.Shown),
		g.If(len(l.Folded) > 0, h.Details(h.Summary(g.Text(l.Fold)), cards(l.Folded))),
		g.If(l.LeftOut != "", classed(h.P, "aside", "This page leaves out "+l.LeftOut+". The other formats have them all.")),
	)
}

func (c *findingCard) node() g.Node {
	title, severity := link{Text: fmt.Sprintf("%d. %s", c.Number, c.Title)}, fmt.Sprint(c.Severity)
	if c.Timed {
		title.Address = fmt.Sprint("#timeline-finding-", c.Number)
	}
	facts := h.P(h.Class("facts"), separated(g.Group{classed(h.Span, "severity", severity), h.Span(g.Text(c.Rule)), h.Span(g.Text(c.Where))}, " "))
	saves := h.P(h.Class("saves"), classed(h.Span, "faint", "saves"), g.Text(" "+c.Saves+" "), classed(h.Small, "faint", c.SavesToo),
		g.If(c.Range != "", classed(h.Small, "faint", "range: "+c.Range)))
	return h.Article(h.ID(fmt.Sprint("finding-", c.Number)), h.Class("finding "+severity), lines(
		h.Header(h.Div(lines(h.H3(title.node()), facts)), g.If(c.Saves != "", saves)),
		c.Body,
		h.Div(h.Class("tools"), lines(
			g.If(c.Timed, link{"Show on the timeline", title.Address}.node()), g.Map(c.Places, link.node),
			h.Button(h.Data("copy", c.Text), announced, hidden, g.Text("Copy as Markdown")),
		)),
	))
}
