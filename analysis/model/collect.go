package model

import (
	"slices"
	"strings"
)

var collectActions = []string{"collect", "topandas", "toarrow", "tolocaliterator", "take", "head", "tail", "first", "topolars"}

// Collects reports whether the job brings rows to the program on the driver. A broadcast, a subquery,
// a write and a reduction also send results to the driver, but not for the program to go through.
func (j *Job) Collects() bool {
	if j.Broadcast {
		return false
	}
	if q := j.Query; q != nil {
		if len(q.Find(Write)) > 0 {
			return false
		}
		// What is left is the sampling before a sort, and subqueries, which run below the top of the plan.
		if slices.ContainsFunc(j.Stages, func(s *Stage) bool { return s.Result && s.Operator(Shuffle, Subquery) != nil }) {
			return false
		}
		if q.Arrow || strings.Contains(q.Details, "Dataset.collectToPython(") {
			return true
		}
	}
	action := strings.ToLower(j.CallSite.Action)
	return slices.ContainsFunc(collectActions, func(prefix string) bool { return strings.HasPrefix(action, prefix) })
}

// resultBookkeeping is more than the accumulators and metrics that every task result carries.
const resultBookkeeping = 16 << 10

// ResultBytes is the data that the job's tasks sent to the driver, as serialized and often compressed.
func (j *Job) ResultBytes() int64 {
	var sum int64
	for _, s := range j.Stages {
		if !s.Result {
			continue
		}
		for t := range s.ScanTasks {
			if bytes := t.ResultBytes; bytes > resultBookkeeping {
				sum = add(sum, bytes)
			}
		}
	}
	return sum
}

// ScannedBytes is the size of the files that the query's plan reads.
func (q *Query) ScannedBytes() int64 {
	var sum int64
	for _, scan := range q.Find(FileScan) {
		bytes, _ := scan.Metric("size of files read")
		sum = add(sum, bytes)
	}
	return sum
}

// Unreduced reports whether the query returns all that it scans: its plan has no filter, sample, limit or aggregate.
func (q *Query) Unreduced() bool {
	return len(q.Find(FileScan)) > 0 && !slices.ContainsFunc(q.Operators, func(op *Operator) bool {
		return op.Kind == Filter || op.Kind == Sample || op.Kind == Limit || op.Kind == Aggregate
	})
}
