// Package dataflow is the graph of a run's datasets, built from SQL plans and from RDD lineage alike. It tells what
// feeds and consumes each dataset, how large it is, and which datasets are the same.
package dataflow

import (
	"iter"
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
)

// Kind is how a dataset is made of its inputs.
type Kind uint8

// The kinds of dataset.
const (
	Map       Kind = iota // any step without a kind of its own, such as a filter, window, union or Python function
	Source                // a table, files, or rows that the driver holds
	Shuffle               // rows as they were written to a shuffle
	Broadcast             // rows as they were sent to every executor
	Join                  // its inputs are its left and right side
	Aggregate             // also a partial one, and an RDD's groupByKey
	Cache                 // its input is what fills it
	Sink                  // a write
)

// A Dataset is one computation of some rows: an operator of one query, or an RDD in one stage. Rows that were computed
// several times have a Dataset for each time, and Graph.Identity tells which those are.
type Dataset struct {
	Kind Kind
	// Operator is nil for an RDD, and RDD for an operator. An RDD's Shuffle has the RDD that was written to it.
	Operator *model.Operator
	RDD      *model.RDD
	// Stage computed it, and holds its time. It is nil if none did, as beneath a cache that was already filled.
	// For a shuffle it is the stage that wrote it.
	Stage *model.Stage
	// Inputs feed it, and Consumers take its rows. A reused shuffle has several consumers, and first the one that it was
	// computed for. A subquery's top has none.
	Inputs, Consumers []*Dataset

	index int32
	tasks partitions // of an RDD
}

// A Graph holds the datasets of a run. It is not safe for concurrent use.
type Graph struct {
	// Datasets has each dataset after its inputs.
	Datasets []*Dataset

	app        *model.Application
	operators  map[*model.Query][]*Dataset // by the operator's id
	cacheReads map[int32][]*Dataset        // by the cache's RDD
	identifier
}

// New builds the graph, in time that is linear in the size of the plans and lineages.
func New(app *model.Application) *Graph {
	g := &Graph{app: app, operators: make(map[*model.Query][]*Dataset, len(app.Queries))}
	beneath := g.addLineages()
	for _, q := range app.Queries {
		g.addPlan(q, beneath)
	}
	return g
}

func (g *Graph) add(d *Dataset) *Dataset {
	for _, input := range d.Inputs {
		input.Consumers = append(input.Consumers, d)
	}
	d.index, g.Datasets = int32(len(g.Datasets)), append(g.Datasets, d)
	return d
}

// Of is the dataset that an operator puts out. For plumbing that is its input's. It is nil for an operator of a plan
// that AQE abandoned.
func (g *Graph) Of(op *model.Operator) *Dataset {
	if op != nil && op.Reuses != nil {
		op = op.Reuses
	}
	if op == nil || op.ID < 0 || op.ID >= len(g.operators[op.Query]) {
		return nil
	}
	return g.operators[op.Query][op.ID]
}

// Computed yields the datasets of some kinds that a stage computed.
func (g *Graph) Computed(kinds ...Kind) iter.Seq[*Dataset] {
	return func(yield func(*Dataset) bool) {
		for _, d := range g.Datasets {
			if d.Stage != nil && slices.Contains(kinds, d.Kind) && !yield(d) {
				return
			}
		}
	}
}

// Index is the dataset's place in Graph.Datasets.
func (d *Dataset) Index() int { return int(d.index) }

// Input is one of Inputs, or nil. The dataset may be nil.
func (d *Dataset) Input(i int) *Dataset {
	if d == nil || i < 0 || i >= len(d.Inputs) {
		return nil
	}
	return d.Inputs[i]
}

// Consumer is the only dataset that takes this one's rows, or nil if there are none or several.
func (d *Dataset) Consumer() *Dataset {
	if len(d.Consumers) != 1 {
		return nil
	}
	return d.Consumers[0]
}

// Upstream yields the dataset and each one that was computed for it, from the top down. It leaves out a shuffle that was
// computed for another consumer and only reused, and what lies beneath a cache.
func (d *Dataset) Upstream() iter.Seq[*Dataset] {
	return func(yield func(*Dataset) bool) {
		for stack := []*Dataset{d}; len(stack) > 0; {
			next := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; !yield(next) {
				return
			}
			for i := len(next.Inputs) - 1; i >= 0 && next.Kind != Cache; i-- {
				if next.Owns(i) {
					stack = append(stack, next.Inputs[i])
				}
			}
		}
	}
}

// Downstream yields the datasets that this one's rows pass through, nearest first. It follows a reused shuffle to the
// consumer that it was computed for, and stops before a cache, whose rows have other uses.
func (d *Dataset) Downstream() iter.Seq[*Dataset] {
	return func(yield func(*Dataset) bool) {
		for at := d; len(at.Consumers) > 0; {
			if at = at.Consumers[0]; at.Kind == Cache || !yield(at) {
				return
			}
		}
	}
}

// Sink is the write that stores this dataset's rows with no step between but projections, or nil.
func (d *Dataset) Sink() *Dataset {
	for next := range d.Downstream() {
		switch {
		case next.Kind == Sink && next.Operator.Write() != nil:
			return next
		case next.Operator == nil || !next.Operator.Named("Project"):
			return nil
		}
	}
	return nil
}

// Owns reports whether an input was computed for this dataset, and is not reused from another or from its other side.
func (d *Dataset) Owns(i int) bool {
	return d.Inputs[i].Consumers[0] == d && (i == 0 || d.Inputs[i] != d.Inputs[i-1])
}

// Rows is how many rows the dataset has. Of an RDD the log counts only what a stage reads and what it writes to a
// shuffle, and of Python's shuffles only the batches.
func (d *Dataset) Rows() (rows int64, known bool) {
	if d.Operator != nil {
		return d.Operator.Rows()
	}
	rows, _, known = d.rddSize()
	return rows, known
}

// Bytes is the size of what a source read, or a shuffle, broadcast or sink wrote; 0 for other kinds, and if unknown.
// A shuffle's is as it was stored, so compressed.
func (d *Dataset) Bytes() (bytes int64) {
	switch op := d.Operator; {
	case op == nil:
		_, bytes, _ = d.rddSize()
	case d.Kind == Source:
		bytes = op.Scanned().Bytes
	case d.Kind == Sink:
		bytes = op.Stored().Bytes
	case d.Kind == Shuffle, d.Kind == Broadcast:
		bytes, _ = op.Metric("shuffle bytes written", "data size")
	}
	return bytes
}
