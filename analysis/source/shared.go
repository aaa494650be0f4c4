package source

import (
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/source/trace"
)

// Shared finds the last variable whose rows flow into the actions of all the jobs in a subject's SharedBy, and that is
// made of the subject's operator. It is nil unless there are several actions, and the text shows most of them.
func (ix *Index) Shared(subject model.Subject) *trace.Binding {
	var actions Match
	found := 0
	for _, job := range subject.SharedBy {
		action := ix.JobAction(job)
		if len(action) > 0 {
			found++
		}
		actions = append(actions, action...)
	}
	slices.SortFunc(actions, byOrder)
	if actions = slices.Compact(actions); len(actions) < 2 || 2*found <= len(subject.SharedBy) {
		return nil
	}
	uses := map[*trace.Step]int{}
	for _, action := range actions {
		for _, s := range ix.flowingInto(Match{action}) {
			uses[s]++
		}
	}
	made := ix.Operator(subject.Operator)
	// What joins a stream's static side to a batch is made anew for each batch.
	readsStream := func(s *trace.Step) bool { return s.Method == "readStream" }
	static := len(made) > 0 && !slices.ContainsFunc(ix.flowingInto(made), readsStream)
	var last *trace.Binding
	for i, b := range ix.Program.Bindings {
		if uses[b.Step] < len(actions) || ix.changed[b.Assign.File] || last != nil && b.Step.Order <= last.Step.Order {
			continue
		}
		lineage := ix.flowingInto(Match{b.Step})
		if static && slices.ContainsFunc(lineage, readsStream) {
			continue
		}
		if len(made) == 0 || slices.ContainsFunc(made, func(s *trace.Step) bool { return slices.Contains(lineage, s) }) {
			last = &ix.Program.Bindings[i]
		}
	}
	return last
}
