package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/source/syntax"

	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/source/trace"
)

var (
	rddSources  = syntax.Set("rdd parallelize makeRDD textFile wholeTextFiles binaryFiles sequenceFile sparkContext sc")
	rddShuffles = syntax.Set(`groupByKey groupBy reduceByKey aggregateByKey combineByKey foldByKey join leftOuterJoin rightOuterJoin fullOuterJoin
		cogroup distinct sortBy sortByKey repartition partitionBy repartitionAndSortWithinPartitions subtract subtractByKey intersection`)
)

// rddStep reports whether a step is a method of an RDD.
func rddStep(s *trace.Step) bool {
	for link := range s.Chain() {
		if rddSources[link.Method] || link.Method == "toDF" || link.Method == "createDataFrame" {
			return rddSources[link.Method]
		}
	}
	return false
}

// Find is the steps that a subject stands for: those of its most exact field that lead to one line.
func (ix *Index) Find(subject model.Subject) Match {
	if m := ix.findWork(subject); m != nil {
		return m
	}
	return ix.actionOf(subject)
}

func (ix *Index) findWork(subject model.Subject) Match {
	op, s := subject.Operator, subject.Stage
	if op == nil && s != nil {
		op = describe.MainOperator(s.Operators)
	}
	var ways []func() Match
	if len(subject.Methods) > 0 {
		ways = append(ways, func() Match { return ix.calledFor(subject, op) })
	}
	if op != nil && subject.Function != "" {
		ways = append(ways, func() Match { return ix.Expression(op, subject.Function) }, func() Match { return ix.transformer(op, subject.Function) })
	}
	if op != nil && subject.Condition != nil {
		ways = append(ways, func() Match { return ix.Condition(op, subject.Condition) })
	}
	if s != nil {
		ways = append(ways, func() Match { return ix.pythonRDD(s, op) }, func() Match { return ix.batchRows(s, op) })
	}
	if ways = append(ways, func() Match { return ix.Operator(op) }); s != nil {
		ways = append(ways, func() Match { return ix.estimator(s) })
	}
	if subject.AnyAlike {
		ways = append(ways, func() Match { return firstInOneFile(ix.Operator(op)) })
	}
	for _, way := range ways {
		if m := way(); ix.Line(m).File != "" {
			return m
		}
	}
	return nil
}

// firstInOneFile is the first step of a match whose steps all stand in one file.
func firstInOneFile(m Match) Match {
	if len(m) == 0 || slices.ContainsFunc(m, func(s *trace.Step) bool { return s.At.File != m[0].At.File }) {
		return nil
	}
	return m[:1]
}

// calledFor finds the calls of a subject's methods, as close to the subject as one line stands out. Of several lines it
// takes one that alone is reached many times, as that in a loop is.
func (ix *Index) calledFor(subject model.Subject, op *model.Operator) (m Match) {
	if made := ix.Operator(op); subject.Operator != nil && len(made) > 0 {
		m = ix.Call(made, subject.Methods...)
	} else {
		m = ix.Call(ix.actionOf(subject), subject.Methods...)
	}
	if ix.Line(m).File != "" {
		return m
	}
	times := map[syntax.Position]int{}
	for _, s := range m {
		times[s.At]++
	}
	return slices.DeleteFunc(m, func(s *trace.Step) bool { return s.Loop == 0 && times[s.At] == 1 })
}

func (ix *Index) actionOf(subject model.Subject) Match {
	switch {
	case subject.After != nil:
		return ix.callAround(subject.After, subject.Job)
	case subject.Query != nil:
		return ix.Action(subject.Query)
	case subject.Job != nil:
		return ix.JobAction(subject.Job)
	case subject.Stage != nil:
		return ix.JobAction(subject.Stage.Job)
	case subject.Operator != nil:
		return ix.Action(subject.Operator.Query)
	}
	return nil
}

// callAround finds the one call of a library, such as a fit, that started two jobs and so was running between them.
func (ix *Index) callAround(first, second *model.Job) Match {
	m := ix.JobAction(first)
	if len(m) != 1 || m[0].Loop != 0 || m[0].Action || m[0].Frame || !slices.Equal(m, ix.JobAction(second)) {
		return nil
	}
	return m
}

// Locate is the line that a subject likely stands on. It is zero if there is none, or if the log's own is better: a
// stage of RDDs has the line of its shuffle, which says more than that of its action.
func (ix *Index) Locate(subject model.Subject) model.CallSite {
	if b := ix.Shared(subject); b != nil {
		return ix.site(b.Target.Position(), b.Step.Method)
	}
	if m := ix.findWork(subject); m != nil {
		return cmp.Or(ix.firstBatchAction(ix.Step(m)), ix.Line(m))
	}
	if s := subject.Stage; s != nil {
		if site := ix.rdds.Of(s); site.File != "" || s.Query == nil && !s.Result && s.CallSite.File != "" {
			return site
		}
	}
	return ix.Line(ix.actionOf(subject))
}

// firstBatchAction is the line of the first action on the rows that a call of foreachBatch hands to its function. It is
// zero for any other step, which may be nil.
func (ix *Index) firstBatchAction(call *trace.Step) model.CallSite {
	if call == nil || call.Method != "foreachBatch" {
		return model.CallSite{}
	}
	handed := func(s *trace.Step) bool { return s.Method == "batch" && s.Node == call.Node }
	for _, s := range ix.Program.Steps {
		if s.Action && slices.ContainsFunc(s.Lineage(), handed) {
			return ix.Line(Match{s})
		}
	}
	return model.CallSite{}
}

// pythonRDD finds the function that a stage runs in PySpark's RDDs. Those between two shuffles make one RDD, which has
// the call site of the last.
func (ix *Index) pythonRDD(s *model.Stage, op *model.Operator) Match {
	if !slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return rdd.Name == "PythonRDD" }) || op != nil && op.Write() == nil && len(op.Children) > 0 && !op.Is(model.Shuffle) {
		return nil
	}
	end := ix.JobAction(s.Job)
	switch site := s.CallSite; {
	case s.Query != nil:
		end = ix.Operator(s.Operator(model.DriverScan))
	case !s.Result:
		end = ix.loggedCall(end, site)
	}
	last := ix.Step(end)
	if last == nil {
		return nil
	}
	from := last.Receiver
	if arguments := last.Arguments(); s.Query != nil && len(arguments) > 0 {
		from = arguments[0]
	}
	var functions Match
	if last.Function() != nil && last.Action {
		functions = Match{last}
	}
	for link := range from.Chain() {
		if rddShuffles[link.Method] && len(functions) == 0 && s.Result {
			return Match{link}
		} else if rddShuffles[link.Method] || link.Method == "rdd" {
			break
		} else if link.Function() != nil {
			functions = append(functions, link)
		}
	}
	// A lambda is mostly a few operations.
	return highest(functions, func(c *trace.Step) int {
		return int(weigh(2, c.Function().Name != "") + weigh(1, library.HeavyRDDMethod(c.Method)))
	})
}

// loggedCall finds the calls at a logged site among those that flow into an action.
func (ix *Index) loggedCall(action Match, site model.CallSite) Match {
	file, _ := ix.loggedFile(site)
	return slices.DeleteFunc(ix.Call(action, site.Action), func(c *trace.Step) bool { return c.Node.File != file || !spansLine(c.Node.Statement(), site.Line) })
}

// batchRows finds what computes the rows that foreachBatch is handed. The plan of an action on them shows only an RDD,
// and the operators behind it are in the stream's plan.
func (ix *Index) batchRows(s *model.Stage, op *model.Operator) Match {
	if r := ix.ofQuery[s.Query]; r == nil || !r.shape.inBatch || op != nil && !op.Is(model.DriverScan) {
		return nil
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return slices.Contains(names, rdd.Name) })
	}
	stateful, reads := has("StateStoreRDD", "StateStoreAwareZipPartitionsRDD"), has("FileScanRDD", "DataSourceRDD")
	var m Match
	for _, behind := range s.Query.Root.Operators {
		if stateful && keepsState(behind) || !stateful && reads && op == nil && behind.Scan() != nil {
			m = append(m, ix.Operator(behind)...)
		}
	}
	return m
}

func keepsState(op *model.Operator) bool {
	return strings.Contains(op.Name, "State") || strings.HasPrefix(op.Name, "Streaming") && op.Scan() == nil
}

// transformer finds the call of MLlib whose stages a plan shows as UDFs: the model's transform, or else the fit that ran them.
func (ix *Index) transformer(op *model.Operator, function string) Match {
	action := ix.Action(op.Query)
	if !strings.EqualFold(function, "udf") || len(action) == 0 {
		return nil
	}
	own := func(c *trace.Step) bool {
		return c.Method == trace.Apply && c.Function() != nil && c.Node.Language() == syntax.Scala
	}
	if slices.ContainsFunc(ix.flowingInto(action), own) {
		return nil
	}
	m := slices.DeleteFunc(ix.Call(action, "transform"), func(c *trace.Step) bool { return !c.Frame || c.Receiver != nil && c.Receiver.Frame })
	if ix.Line(m).File == "" && (len(m) > 0 || action[0].Trains()) {
		return action
	}
	return m
}

// RDD finds the call that made an RDD of a stage. PySpark logs none, so there it is the read that the stage starts with.
func (ix *Index) RDD(s *model.Stage, rdd *model.RDD) Match {
	action := ix.JobAction(s.Job)
	if rdd != nil && rdd.Name != "PythonRDD" {
		if m := ix.loggedCall(action, rdd.Site()); len(m) > 0 {
			return m
		}
	}
	table := s.RDDSource()
	return slices.DeleteFunc(slices.Clone(ix.flowingInto(action)), func(c *trace.Step) bool { return !isRead(c) || tableFit(c, table) <= 0 })
}

// estimator finds where the program makes the object of a library, such as a StringIndexer, whose method ran a stage.
func (ix *Index) estimator(s *model.Stage) Match {
	details := s.Details
	if s.Query != nil {
		details = s.Query.Details
	}
	for frame := range mlFrames(details) {
		class, _, _ := strings.Cut(frame.Class[strings.LastIndexByte(frame.Class, '.')+1:], "$")
		if class = strings.TrimSuffix(class, "Model"); ix.vocabulary[strings.ToLower(class)] {
			return slices.DeleteFunc(ix.Call(nil, class), func(c *trace.Step) bool { return c.Method != class })
		}
	}
	return nil
}
