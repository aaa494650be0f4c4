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
	for _, other := range runs {
		if other != run && (other.Stage.Start < sink.Operator.Query.End || !s.graph.Identity(run).Contains(s.graph.Identity(other)) ||
			slices.ContainsFunc(columnsOf(usedPart(other), 0), func(e *plan.Expr) bool { return !madeOf(e, w.Columns) }) || overwrites(other.Stage.Query, w.Table)) {
			return nil, nil
		}
	}
	return run, sink
}

// madeOf reports whether an expression is one of some columns, or can be worked out from them.
func madeOf(e *plan.Expr, columns []string) bool {
	if e.Kind == plan.Alias && slices.Contains(columns, e.Name) {
		return true
	}
	for part := range e.All() {
		if part.Kind == plan.Column && !slices.Contains(columns, part.Name) {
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
