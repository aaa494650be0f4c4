package reuse

import (
	"slices"

	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
)

// writtenFirst finds the write that stored one run's rows before any other began, so that the others could read its files.
// Both results are nil if there is none.
func (s *search) writtenFirst(runs []*dataflow.Dataset) (run, sink *dataflow.Dataset) {
	run = slices.MinFunc(runs, func(x, y *dataflow.Dataset) int { return int(x.Stage.Start - y.Stage.Start) })
	if sink = run.Sink(); sink == nil || run.Stage.Job.Streaming || s.graph.Identity(run).Key() != s.graph.Identity(runs[0]).Key() {
		return nil, nil
	}
	w := sink.Operator.Write()
	if !w.PlainColumnar() || w.Mode != "Overwrite" && w.Mode != "ErrorIfExists" {
		return nil, nil
	}
	stored := storedBy(run, sink)
	for _, other := range runs {
		if other != run && (other.Stage.Start < sink.Operator.Query.End || !s.graph.Identity(run).Contains(s.graph.Identity(other)) ||
			slices.ContainsFunc(columnsOf(usedPart(other), 0), func(e *plan.Expr) bool { return !stored.gives(e) }) || overwrites(other.Stage.Query, w.Table)) {
			return nil, nil
		}
	}
	return run, sink
}

// storedColumns has, for each column of a write, the expression that computes it; or "" if it is the dataset's own column.
type storedColumns map[string]string

func storedBy(run, sink *dataflow.Dataset) storedColumns {
	stored := storedColumns{}
	for _, name := range sink.Operator.Write().Columns {
		stored[name] = ""
	}
	for d := run; d != sink; d = d.Consumers[0] {
		for _, e := range d.Operator.Projection() {
			if _, written := stored[e.Name]; written && e.Kind == plan.Alias {
				stored[e.Name] = e.Args[0].String()
			}
		}
	}
	return stored
}

// gives reports whether an expression is one of the stored columns, or can be worked out from them.
func (stored storedColumns) gives(e *plan.Expr) bool {
	if computed, written := stored[e.Name]; written && e.Kind == plan.Alias {
		return computed == e.Args[0].String()
	}
	for part := range e.All() {
		if computed, written := stored[part.Name]; part.Kind == plan.Column && (!written || computed != "") {
			return false
		}
	}
	return true
}

func overwrites(q *model.Query, table plan.Table) bool {
	return slices.ContainsFunc(q.Operators, func(op *model.Operator) bool { return op.Write() != nil && op.Write().Table.ID() == table.ID() })
}

// readBackMS is the task time to read a dataset from columnar files several times.
func (z Size) readBackMS(reads int) float64 {
	return float64(reads) * float64(z.Rows) * cost.ColumnarValueNS * float64(max(z.readColumns, 1)) / 1e6
}
