package runpage

import (
	"encoding/json"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/runview"
)

// A section is a part of the page, with its name in the bar at the top.
type section struct {
	id, name string
	shown    bool
	content  g.Node
}

func (c *pageContent) sections() []section {
	return []section{
		{"failure", "Failure", c.Failure != nil, g.Iff(c.Failure != nil, c.Failure.node)},
		{"slowest", "Statements", c.Statements != "", g.Group{c.Statements, h.P(h.Class("aside"), link{"Find a statement by name", "#statements"}.node())}},
		{"profile", "Profile", c.Profile != "", lines(c.Profile, g.If(len(c.Charts.Flame) > 0, flameFrame()))},
		{"program", "Program", c.Listings != "", c.Listings},
		{"findings", "Findings", true, c.Findings.node()},
		{"settings", "Settings", c.Settings != "", c.Settings},
		{"breakdown", "Breakdown", c.Breakdown != "", c.Breakdown},
		{"timeline", "Timeline", len(c.Charts.Timeline.Loads) > 0, lines(c.Charts.Timeline.frame(c.TimelineNote), c.CriticalPath)},
		{"tasks", "Tasks", len(c.Charts.Tasks.Stages) > 0, c.Charts.Tasks.frame(c.TasksNote)},
		{"memory", "Memory", c.Memory != "", g.Group{heading("Peak memory against its limits"), c.Memory}},
		{"plans", "Plans", len(c.Plans.Leading) > 0, c.Plans.node()},
		{"whatif", "What if", c.WhatIf != "", lines(c.WhatIf, whatIfFrame())},
		{"tables", "Tables", len(c.Tables) > 0, lines(heading("Tables"), lines(g.Map(c.Tables, tableBlock.node)...))},
		{"caveats", "", c.Caveats != "", g.Group{heading("Limits of this analysis"), c.Caveats}},
	}
}

func (c *pageContent) body() (doc.Markup, error) {
	charts, err := json.Marshal(c.Charts) // it escapes <, so no text can end the script
	if err != nil {
		return "", err
	}
	var names, sections g.Group
	for _, s := range c.sections() {
		if s.shown {
			names = append(names, g.If(s.name != "", link{s.name, "#" + s.id}.node()))
			sections = append(sections, h.Section(h.ID(s.id), s.content))
		}
	}
	facts := g.Map(c.Facts, func(f runview.Fact) g.Node { return h.Div(h.Dt(g.Text(f.Name)), h.Dd(g.Text(f.Value))) })
	return render(lines(
		h.Div(h.Class("head"), lines(c.Head, h.Dl(h.Class("figures"), facts), ifAny(h.P, "flow", c.DataFlow))),
		c.Warnings.node(),
		h.Nav(h.Aria("label", "Sections"), names),
		h.Main(lines(sections...)),
		h.Script(h.Type("application/json"), h.ID("charts"), doc.Markup(charts)),
	)), nil
}

// scripted is a part that the scripts fill and then show.
func scripted(children ...g.Node) g.Node {
	return lines(h.NoScript(classed(h.P, "faint", "The charts need JavaScript.")), h.Div(h.Class("scripted"), hidden, lines(children...)))
}

// keyboardChart is where a script draws a chart that takes keys.
func keyboardChart(class, label string, more ...g.Node) g.Node {
	return h.Div(h.Class(class), h.TabIndex("0"), h.Role("application"), h.Aria("label", label), g.Group(more))
}

func flameFrame() g.Node {
	return h.Div(h.ID("flame"), h.Class("scripted"), hidden, lines(
		keyboardChart("flame", "Flame graph. The arrow keys move between bars, Enter zooms in, and Escape zooms out."),
		h.P(h.Class("stage-facts"), announced),
		h.P(h.Class("aside"), g.Text("The width of a bar is its time. The bars below it are its parts. "), classed(h.Span, "hint", "Click one to zoom in.")),
	))
}

func (c timelineChart) frame(note string) g.Node {
	const hint = "Drag to zoom, and click a bar to open it. Keys: + and − zoom, ← and → move, ↓ and ↑ choose a lane. " +
		"In a lane, ← and → step through the bars and Enter opens one."
	button := func(key, label, text string) g.Node {
		return h.Button(h.Data("key", key), g.If(label != "", h.Aria("label", label)), g.Text(text))
	}
	return lines(heading("Timeline"), scripted(
		h.Div(h.Class("tools"), lines(
			button("+", "Zoom in", "+"), button("-", "Zoom out", "−"),
			button("ArrowLeft", "Earlier", "←"), button("ArrowRight", "Later", "→"), button("0", "", "Whole run"),
			h.Button(h.Class("all-rows"), hidden), h.Span(h.Role("status")), h.A(h.Class("back"), hidden),
		)),
		keyboardChart("chart", "Timeline of cores, findings, the critical path, jobs and stages", h.Aria("describedby", "timeline-hint")),
		h.P(h.Class("spoken"), announced),
		h.Ul(h.Class("legend"),
			classed(h.Li, "busy", "cores running a task"), classed(h.Li, "allocated", "cores allocated but idle"), classed(h.Li, "driver", "driver only"),
			g.If(c.hasFailed(), classed(h.Li, "failed", "failed job or stage")), g.If(len(c.Losses) > 0, classed(h.Li, "cross", "executor lost")),
		),
		h.P(h.Class("aside"), h.Span(h.Class("hint"), h.ID("timeline-hint"), g.Text(hint)), g.Text(" "+note)),
	))
}

func (c tasksChart) frame(note string) g.Node {
	option := func(value, text string) g.Node { return h.Option(h.Value(value), g.Text(text)) }
	choice := func(label, name string, options ...g.Node) g.Node {
		return h.Label(g.Text(label+" "), h.Select(h.Name(name), h.AutoComplete("off"), g.Group(options)))
	}
	return lines(
		heading("Task time against data size"),
		paragraph("Each dot is a task. With data skew, the stragglers are on the right, because they read more. "+
			"With a slow executor, they are directly above the other tasks and have the same colour."),
		scripted(
			h.Div(h.Class("tools"), lines(
				choice("Tasks of", "stage", g.Map(c.Stages, func(s stageTasks) g.Node { return option(s.ID, s.Label) })),
				choice("against", "measure", option("rows", "rows read"), option("bytes", "bytes read"), option("launch", "launch time")),
			)),
			h.P(h.Class("stage-facts")),
			keyboardChart("chart", "A dot for each task. The arrow keys step through the tasks, slowest first."),
			h.Ul(h.Class("legend")),
			h.P(h.Class("aside"), h.Span(h.Role("status")), g.Text(" "+note)),
		),
	)
}

func whatIfFrame() g.Node {
	chart := func(of string) g.Node {
		return h.Div(h.Class("chart"), h.Role("img"), h.Aria("label", "Predicted "+of+" by the number of cores"))
	}
	return h.Div(h.Class("scripted pair"), hidden, lines(chart("duration"), chart("core time")))
}
