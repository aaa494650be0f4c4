package replay

import (
	"cmp"
	"slices"
	"sync"

	"github.com/stagelight/stagelight/analysis/model"
)

// A Schedule is an application as a graph of moments that wait for each other. It is safe for concurrent use.
type Schedule struct {
	// Breakdown is that of the recorded run.
	Breakdown *Breakdown

	app       *model.Application
	peakCores int64
	elastic   bool // executors come when work asks for them
	nodes     []node
	edges     []edge
	stages    []stagePlan
	indexOf   map[*model.Stage]int32
	end       nodeID
	// firstBatch is the start of the first streaming job, from which the triggers' clock runs.
	firstBatch nodeID
	lost       map[*model.Executor]bool
	unchanged  func() Outcome
	sizeFacts  func() *sizeFacts

	samples  []sampleNodes
	foldedMS map[nodeID]int64 // the length of each fold, by the node of its end

	namedSteps          []namedStep
	unchangedStatements func() map[*model.Statement]int64
}

type nodeID int32

const (
	appStart nodeID = 0
	noNode   nodeID = -1
)

// A node is a moment that comes a recorded delay after the last of the moments that it waits for.
type node struct {
	wait     model.Span // from the last of those moments to this one, as recorded
	after    nodeID     // that last moment
	waitsFor int32
	first    int32 // the first and last edge to those that wait for it; 0 if none does
	last     int32
	// idleMS is the part of the wait in which a stream was idle. That ends by the clock, however fast the batch before was.
	idleMS  int64
	action  action
	subject int32 // the index of a stage or executor
}

// An edge is an item of a node's list. The graph holds no pointers, so that the collector need not go through it.
type edge struct {
	to   nodeID
	next int32
}

type action uint8

const (
	noAction action = iota
	submitStage
	finishTasks // it happens when the stage's tasks are done, and waits for nothing else
	endStage
	addExecutor
	removeExecutor
)

// NewSchedule infers what waited for what.
func NewSchedule(app *model.Application, breakdown *Breakdown) *Schedule {
	s := &Schedule{
		Breakdown: breakdown, app: app, peakCores: breakdown.PeakCores, indexOf: map[*model.Stage]int32{}, lost: map[*model.Executor]bool{},
		elastic: app.Setting(nil, "spark.dynamicAllocation.enabled").True(),
	}
	s.unchanged = sync.OnceValue(func() Outcome { return s.simulate(Change{}, false) })
	s.unchangedStatements = sync.OnceValue(func() map[*model.Statement]int64 { return s.statementDurations(Change{}) })
	s.sizeFacts = sync.OnceValue(s.measureSizeFacts)
	stages := app.RanStages()
	// A stage has three nodes, a job mostly two, and an executor two.
	s.nodes = make([]node, 1, 3+3*len(stages)+2*len(app.Jobs)+2*len(app.Executors))
	s.nodes[appStart] = node{wait: model.Span{Start: app.Start, End: app.Start}, after: noNode}
	s.edges = make([]edge, 1, cap(s.nodes)+len(app.Jobs))
	s.stages = planStages(app, stages)
	b := graphBuilder{Schedule: s, attempts: map[int32][]int32{}}
	for i, stage := range stages {
		s.indexOf[stage] = int32(i)
		b.attempts[stage.ID] = append(b.attempts[stage.ID], int32(i))
	}
	s.end = s.add(app.End, b.sequence(b.withFolds(b.actions(stages)), appStart))
	b.addExecutors()
	if !app.Interactive && (app.Excerpt == nil || len(app.Streams) > 0) {
		s.markTriggerWaits()
	}
	b.markSamples()
	return s
}

func (s *Schedule) markTriggerWaits() {
	// A stream with a backlog pauses between batches too, to report its progress, and starts the next one at once.
	const longestPauseMS, pausesInABatch = 250, 20
	var batchesMS, batches int64
	for _, stream := range s.app.Streams {
		for _, batch := range stream.Batches {
			batchesMS, batches = batchesMS+batch.Duration(), batches+1
		}
	}
	pauseMS := min(longestPauseMS, batchesMS/max(batches, 1)/pausesInABatch)
	var waits spanSet
	between := betweenStreams(s.app)
	for _, gap := range s.Breakdown.Gaps {
		if gap.Bucket == Idle && gap.Duration()-between.overlap(gap.Span) > max(pauseMS, gap.Duration()/2) {
			waits = append(waits, gap.Span)
		}
	}
	for i := range s.nodes {
		s.nodes[i].idleMS = waits.overlap(s.nodes[i].wait)
	}
}

func (s *Schedule) time(id nodeID) int64 { return s.nodes[id].wait.End }

// add makes a node that waits for others. Since these already exist, the graph can have no cycle.
func (s *Schedule) add(recorded int64, waitsFor ...nodeID) nodeID {
	id := nodeID(len(s.nodes))
	last := slices.MaxFunc(waitsFor, func(x, y nodeID) int { return cmp.Or(cmp.Compare(s.time(x), s.time(y)), cmp.Compare(x, y)) })
	for _, other := range waitsFor {
		n, added := &s.nodes[other], int32(len(s.edges))
		if s.edges = append(s.edges, edge{to: id}); n.first == 0 {
			n.first = added
		} else {
			s.edges[n.last].next = added
		}
		n.last = added
	}
	from := s.time(last)
	s.nodes = append(s.nodes, node{wait: model.Span{Start: from, End: max(from, recorded)}, after: last, waitsFor: int32(len(waitsFor))})
	return id
}

func (s *Schedule) act(id nodeID, action action, subject int32) nodeID {
	s.nodes[id].action, s.nodes[id].subject = action, subject
	return id
}
