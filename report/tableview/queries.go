package tableview

import (
	"cmp"
	"fmt"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/view"
)

type QueryJSON struct {
	ID          int64        `json:"id"`
	Status      model.Status `json:"status"`
	Description string       `json:"description"`
	Submitted   string       `json:"submissionTime,omitempty"`
	Duration    int64        `json:"duration"`
	Running     []int32      `json:"runningJobIds"`
	Succeeded   []int32      `json:"successJobIds"`
	Failed      []int32      `json:"failedJobIds"`
	Error       string       `json:"errorMessage,omitempty"`
	Nodes       []nodeJSON   `json:"nodes"`
	Edges       []edgeJSON   `json:"edges"`

	// The REST API lacks these.
	Root     int64  `json:"rootExecutionId"`
	CallSite string `json:"callSite,omitempty"`
}

type nodeJSON struct {
	ID      int          `json:"nodeId"`
	Name    string       `json:"nodeName"`
	Metrics []metricJSON `json:"metrics"`
	Text    string       `json:"description"`
	Stages  []int32      `json:"stageIds"`
}

// A metricJSON has numbers where the REST API has rounded text.
type metricJSON struct {
	Name  string     `json:"name"`
	Unit  model.Unit `json:"unit"`
	Total int64      `json:"total"`
	Max   int64      `json:"max"`
}

type edgeJSON struct {
	From int `json:"fromId"`
	To   int `json:"toId"`
}

func describeNode(op *model.Operator) nodeJSON {
	node := nodeJSON{ID: op.ID, Name: op.Name, Text: op.Text, Metrics: []metricJSON{}, Stages: view.Each(op.Stages, func(s *model.Stage) int32 { return s.ID })}
	for _, m := range op.Metrics {
		if m.Set {
			node.Metrics = append(node.Metrics, metricJSON{m.Name, m.Unit, m.Total, m.Max})
		}
	}
	return node
}

func describeQuery(q *model.Query) QueryJSON {
	jobs := func(status model.Status) []int32 {
		ids := []int32{}
		for _, job := range q.Jobs {
			if job.Status == status {
				ids = append(ids, job.ID)
			}
		}
		return ids
	}
	out := QueryJSON{
		ID: q.ID, Status: q.Status, Description: q.Description, Submitted: restTime(q.Submitted), Duration: q.Duration(),
		Running: jobs(model.Running), Succeeded: jobs(model.Succeeded), Failed: jobs(model.Failed), Error: q.Error,
		Nodes: view.Each(q.Operators, describeNode), Edges: []edgeJSON{}, Root: q.Root.ID, CallSite: q.CallSite.String(),
	}
	for _, op := range q.Operators {
		for _, child := range op.Children {
			if child.Reuses != nil {
				child = child.Reuses
			}
			out.Edges = append(out.Edges, edgeJSON{child.ID, op.ID})
		}
	}
	return out
}

var queryListing = listing[*model.Query]{
	noun: "query", took: (*model.Query).Duration, failed: func(q *model.Query) bool { return q.Status == model.Failed }, arrange: GroupByRoot,
	of: func(app *model.Application) ([]*model.Query, int) { return app.Queries, app.Folded.Queries },
	id: func(q *model.Query) int64 { return q.ID },
	orders: []order[*model.Query]{
		{"jobs", "with the most jobs", func(q *model.Query) int64 { return int64(len(q.Jobs)) }},
		{"input", "with the most input", func(q *model.Query) int64 { return model.SumTotals(q.Stages).Input.Bytes }},
		{"shuffle", "with the most shuffle write", func(q *model.Query) int64 { return model.SumTotals(q.Stages).ShuffleWrite.Bytes }},
		{"spill", "with the most spill", func(q *model.Query) int64 { return model.SumTotals(q.Stages).DiskSpilled }},
	},
}

// GroupByRoot puts each nested query after its root, which it adds if it is missing. Each group takes the position of its first query.
func GroupByRoot(queries []*model.Query) []*model.Query {
	var roots, arranged []*model.Query
	groups := map[*model.Query][]*model.Query{}
	for _, q := range queries {
		if groups[q.Root] == nil {
			roots, groups[q.Root] = append(roots, q.Root), []*model.Query{q.Root}
		}
		if q != q.Root {
			groups[q.Root] = append(groups[q.Root], q)
		}
	}
	for _, root := range roots {
		arranged = append(arranged, groups[root]...)
	}
	return arranged
}

// showQueries shows an application's SQL executions.
func showQueries(app *model.Application, s Selection) view.View {
	return show(queryListing, app, s, describeQuery, func(queries []*model.Query) doc.Table { return QueryTable(app, queries, nil) })
}

// QueryTable has a row for each query. A nested one names its root, since a page may sort them apart.
func QueryTable(app *model.Application, queries []*model.Query, anchors Anchors) doc.Table {
	return doc.Table{
		Columns: doc.Columns(">Query", "Status", ">Start?", ">Duration", ">Jobs?", ">Input", ">Shuffle?", ">Spill", "Description+"),
		Names:   view.Each(queries, QueryNames),
		Rows: view.Each(queries, func(q *model.Query) []doc.Cell {
			totals, label := model.SumTotals(q.Stages), QueryLabel(q)
			if q.Root != q {
				label = fmt.Sprintf("└ in %d: %s", q.Root.ID, label)
			}
			return append([]doc.Cell{
				anchors.queryCell(q), view.StatusCell(q.Status), {Text: view.Offset(app, q.Start)}, {Text: units.Duration(q.Duration())},
				anchors.cell(fmt.Sprint(len(q.Jobs)), "jobs of "+QueryName(q)),
			}, doc.Row(view.OrNone(totals.Input.Bytes, units.Bytes), view.OrNone(totals.ShuffleWrite.Bytes, units.Bytes),
				view.OrNone(totals.DiskSpilled, units.Bytes), label)...)
		}),
	}
}

// QueryLabel is a query's description with its call site.
func QueryLabel(q *model.Query) string {
	return cmp.Or(withCallSite(q.Title(), q.CallSite), units.Clip(q.Description, 200))
}
