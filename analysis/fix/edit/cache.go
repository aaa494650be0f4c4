package edit

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/fix/quote"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/source"
	"github.com/stagelight/stagelight/analysis/source/syntax"
	"github.com/stagelight/stagelight/analysis/source/trace"
)

var errNotShared = errors.New("no DataFrame or variable in the program holds the rows that are computed again")

func (e *Editor) persist(c *change, a fix.Persist) error {
	runs := e.actionsOf(a)
	frame := e.sharedFrame(a, runs)
	if frame == nil {
		return errNotShared
	}
	if isCache(frame) || slices.ContainsFunc(e.users[frame], func(s *trace.Step) bool { return isCache(s) && !s.Optional }) {
		return errors.New("the program persists those rows already")
	}
	if streams(frame) {
		return errors.New("a stream's DataFrame cannot be persisted")
	}
	c.conditions = append(c.conditions, e.repeatCondition(frame), e.failureCondition(frame), e.layoutCondition(frame), staticCondition(frame, runs))
	if frame.Clause != nil {
		return e.cacheView(c, frame)
	}
	call := ".persist()"
	if a.Level != "" {
		level, err := storageLevel(c, frame.Node, a.Level)
		if call = ".persist(" + level + ")"; err != nil {
			return err
		}
	}
	c.claim(fmt.Sprint("level of ", frame.Order), a.Level)
	if frame.Method == "batch" {
		return e.persistBatch(c, frame, call)
	}
	if assign, rounds := e.assignedInRound(frame, runs); assign != nil {
		for _, other := range rounds {
			c.conditions = append(c.conditions, e.repeatCondition(other), e.failureCondition(other), e.layoutCondition(other))
		}
		c.add("persist", chain(assign.X, call)...)
		return releaseAfter(c, assign)
	}
	place, err := e.expressionOf(frame)
	if err == errShared && frame.Loop == 0 {
		return e.persistVariable(c, frame, call)
	} else if err != nil {
		return err
	}
	c.add("persist", chain(place, call)...)
	if frame.Loop == 0 {
		return nil
	}
	return releaseAfter(c, place.Parent)
}

// releaseAfter unpersists the variable of an assignment in a loop, since each round makes a cache of its own.
func releaseAfter(c *change, assign *syntax.Node) error {
	if !assignsOnce(assign) {
		return errUnsupportedCode
	}
	block := siblings(assign)
	return release(c, block[slices.Index(block, assign):], assign.Args[0].Name)
}

// assignsOnce reports whether a node is its block's only assignment to a plain variable.
func assignsOnce(n *syntax.Node) bool {
	return n != nil && n.Kind == syntax.Assign && len(n.Args) == 1 && n.Args[0].Kind == syntax.Name && n.Parent != nil &&
		assignments(n.Parent, n.Args[0].Name) == 1 && siblings(n) != nil
}

func isCache(s *trace.Step) bool { return s.Method == "cache" || s.Method == "persist" }

// assignedInRound finds the assignment that gives a frame a variable in each round of a loop, if the round makes the
// frame and runs some actions on it. It also lists the frames of all rounds. The assignment may be nil.
func (e *Editor) assignedInRound(frame *trace.Step, runs map[*trace.Step]int) (assign *syntax.Node, rounds []*trace.Step) {
	bindings := e.index.Program.Bindings
	i := slices.IndexFunc(bindings, func(b trace.Binding) bool { return b.Step == frame && outermostLoop(b.Assign) != nil })
	if i < 0 || source.KindOf(frame) == source.OtherFrame {
		return nil, nil
	}
	assign = bindings[i].Assign
	outside := func(s *trace.Step) bool { return !inLoop(s, outermostLoop(assign)) }
	if !assignsOnce(assign) || outside(frame) || slices.ContainsFunc(slices.Collect(maps.Keys(runs)), outside) {
		return nil, nil
	}
	// The edit reaches every round, so the rounds must be those of one loop, and not build on each other.
	before, after := frame.Lineage(), e.downstream(frame)
	for _, b := range bindings {
		if b.Assign != assign {
			continue
		}
		if b.Step != frame && (b.Caller != bindings[i].Caller || after[b.Step] || slices.Contains(before, b.Step)) {
			return nil, nil
		}
		rounds = append(rounds, b.Step)
	}
	return assign, rounds
}

// inLoop reports whether a step stands in an outermost loop, or in a function that is called there.
func inLoop(s *trace.Step, loop *syntax.Node) bool {
	for c := s.Caller; c != nil; c = c.Outer {
		if outermostLoop(c.Call) == loop {
			return true
		}
	}
	return outermostLoop(s.Node) == loop
}

func comesFrom(s *trace.Step, method string) bool {
	return slices.ContainsFunc(s.Lineage(), func(from *trace.Step) bool { return from.Method == method })
}

// streams reports whether a step is part of a streaming query, and not of one of its batches.
func streams(s *trace.Step) bool { return comesFrom(s, "readStream") && !comesFrom(s, "batch") }

// listedOnce are the formats whose files Spark lists when the program reads them, and not again for each batch of a stream.
var listedOnce = syntax.Set("parquet orc csv json text")

// staticCondition is what must hold for the batches of a stream to share the rows of its static side.
func staticCondition(frame *trace.Step, runs map[*trace.Step]int) string {
	if comesFrom(frame, "readStream") || !slices.ContainsFunc(frame.Lineage(), func(s *trace.Step) bool { return s.Reads() && !listedOnce[s.Method] }) {
		return ""
	}
	for action := range runs {
		if comesFrom(action, "readStream") {
			return "the stream need not see changes to the static side's tables until it is restarted"
		}
	}
	return ""
}

// actionsOf counts how often each action computed some rows.
func (e *Editor) actionsOf(a fix.Persist) map[*trace.Step]int {
	runs, seen := map[*trace.Step]int{}, map[any]bool{}
	note := func(run any, m source.Match) {
		for _, action := range m {
			if !seen[run] && e.index.Step(m) != nil {
				runs[action]++
			}
		}
		seen[run] = true
	}
	for _, op := range a.Rows {
		note(op.Query.Root, e.index.Action(op.Query))
	}
	for _, s := range a.Stages {
		if s.Query != nil {
			note(s.Query, e.index.Action(s.Query))
		} else {
			note(s.Job, e.index.JobAction(s.Job))
		}
	}
	return runs
}

// sharedFrame finds the last step that all computations of some rows go through. It is nil if there is none.
func (e *Editor) sharedFrame(a fix.Persist, runs map[*trace.Step]int) *trace.Step {
	reach := map[*trace.Step]int{}
	for action := range runs {
		for _, s := range action.Lineage() {
			reach[s]++
		}
	}
	// A step that runs a job of its own, as zipWithIndex does, computes its input before a cache of its result could help.
	common := func(s *trace.Step) bool {
		return s != nil && s.Frame && reach[s] == len(runs) && len(runs) > 0 && runs[s] == 0
	}
	work := e.workOf(a.Rows, common)
	if len(a.Rows) == 0 && len(a.Stages) > 0 {
		if m := slices.DeleteFunc(e.index.RDD(a.Stages[0], a.RDD), func(s *trace.Step) bool { return !common(s) }); len(m) > 0 {
			work = m[0]
		}
	}
	// A step in the loop of its actions is made anew in each round, so only its uses in one round count.
	inRound, inRun := e.uses(runs, false), e.uses(runs, true)
	uses := func(s *trace.Step) int {
		if s.Loop != 0 {
			return inRound[s]
		}
		return inRun[s]
	}
	least, after := 2, e.downstream()
	if work != nil {
		least, after = max(min(uses(work), len(a.Rows)+len(a.Stages)), 2), e.downstream(work)
	}
	static := work != nil && !streams(work) // it is persisted before it is joined to a stream
	for _, s := range slices.Backward(e.index.Program.Steps) {
		holdsWork := after[s] || work == nil && (len(a.Rows) == 0 || s.Method == "batch")
		if common(s) && uses(s) >= least && holdsWork && (source.KindOf(s) != source.OtherFrame || viewOf(s) != nil) && (s == work || !e.mayBeSkipped(s, reach)) &&
			(!static || !streams(s)) {
			return s
		}
	}
	return nil
}

// mayBeSkipped reports whether a step is a choice, or stands in just one branch of a choice among some steps.
func (e *Editor) mayBeSkipped(s *trace.Step, among map[*trace.Step]int) bool {
	after := e.downstream(s)
	for choice := range after {
		if choice.Method == trace.Either && among[choice] > 0 &&
			(choice == s || slices.ContainsFunc(choice.Arguments(), func(option *trace.Step) bool { return option.Frame && !after[option] })) {
			return true
		}
	}
	return false
}

// workOf is the step of the topmost operator of some rows that the program's text is known to hold, or nil.
func (e *Editor) workOf(rows []*model.Operator, common func(*trace.Step) bool) *trace.Step {
	if len(rows) == 0 {
		return nil
	}
	for op := range rows[0].Subtree() {
		// Spark moves filters, and adds shuffles and sorts for the operator above them.
		if op.Join() == nil && !op.Is(model.Aggregate, model.Window, model.Generate, model.RowUDF, model.BatchUDF, model.GroupUDF, model.FileScan, model.DriverScan) && op.Name != "Range" {
			continue
		}
		m := e.index.Operator(op)
		for _, s := range m {
			if s = e.frameOf(s); common(s) {
				return s
			}
		}
		if e.index.Step(m) != nil {
			return nil // each action has written this step for itself
		}
	}
	return nil
}

// uses counts the ways from each frame to some actions, each taken once or as often as it ran.
func (e *Editor) uses(runs map[*trace.Step]int, everyRun bool) map[*trace.Step]int {
	const many = 1 << 20
	ways := map[*trace.Step]int{}
	for _, s := range slices.Backward(e.index.Program.Steps) {
		// A stream runs a query for each batch, and a library such as MLlib as many as it needs.
		if everyRun && runs[s] > 0 && (s.Loop != 0 || !s.Action && !s.Frame || streams(s)) {
			ways[s] += runs[s]
		} else {
			ways[s] += min(runs[s], 1)
		}
		inputs := s.Inputs()
		if s.Method == trace.Either {
			inputs = s.Arguments()
		}
		for _, input := range inputs {
			if input.Frame && ways[s] > 0 && (s.Frame || s.Action || runs[s] > 0) {
				ways[input] = min(ways[input]+ways[s], many)
			}
		}
	}
	return ways
}

// persistVariable persists the rows of a line that also makes others, through the variable that gets just these: at
// its assignment, or after the loop that has built it.
func (e *Editor) persistVariable(c *change, frame *trace.Step, call string) error {
	bindings := e.index.Program.Bindings
	for i, b := range slices.Backward(bindings) {
		same := func(other trace.Binding) bool { return other.Assign == b.Assign }
		if b.Step != frame || len(b.Assign.Args) != 1 || slices.ContainsFunc(bindings[i+1:], same) {
			continue
		}
		if !slices.ContainsFunc(bindings[:i], same) {
			c.add("persist", chain(b.Assign.X, call)...)
			return nil
		}
		loop, after := outermostLoop(b.Assign), e.downstream(frame)
		if loop == nil || slices.ContainsFunc(bindings, func(other trace.Binding) bool { return same(other) && other.Caller != b.Caller }) ||
			slices.ContainsFunc(bindings[i+1:], func(other trace.Binding) bool { return after[other.Step] && outermostLoop(other.Assign) == loop }) {
			continue
		}
		if s, err := linesAfter(loop, b.Target.Source()+call); err == nil {
			c.add("persist", s)
			return nil
		}
	}
	return errShared
}

// persistBatch persists the DataFrame that a function of foreachBatch is given, while that runs.
func (e *Editor) persistBatch(c *change, batch *trace.Step, call string) error {
	function := batch.Node
	for _, s := range e.index.Program.Steps {
		if s.Node == batch.Node && s.Function() != nil {
			function = s.Function()
		}
	}
	if function.Kind != syntax.Function || len(function.Args) != 2 || function.Args[0].Kind != syntax.Keyword || len(function.Body) == 0 {
		return errUnsupportedCode
	}
	name, body := function.Args[0].Name, function.Body
	if len(body) == 1 && body[0].Kind == syntax.Block && function.Language() == syntax.Scala {
		body = body[0].Body
	}
	if len(body) > 1 && body[0].Kind == syntax.String { // its docstring
		body = body[1:]
	}
	if len(body) == 0 || assignments(function, name) > 0 {
		return errUnsupportedCode
	}
	first, err := lineBefore(body[0], name+call)
	if err != nil {
		return err
	}
	c.add("persist", first)
	return release(c, body, name)
}

// release unpersists a variable wherever some statements end.
func release(c *change, block []*syntax.Node, name string) error {
	line, last := name+".unpersist()", block[len(block)-1]
	leaves := func(n *syntax.Node) bool {
		return n.Kind == syntax.Return && n.Name == "return" || n.Source() == "continue" || n.Source() == "break"
	}
	for _, statement := range block {
		for n := range statement.All() {
			if n.Statement() == n && leaves(n) && n.Function() == last.Function() {
				s, err := lineBefore(n, line)
				if err != nil || n.X != nil && n.X.Kind != syntax.Name || n.Kind != syntax.Return && outermostLoop(n) != outermostLoop(last.Parent) {
					return errUnsupportedCode
				}
				c.add("persist", s)
			}
		}
	}
	if leaves(last) {
		return nil
	}
	lines := []string{line}
	if last.Language() == syntax.Scala { // the block must keep its type, which is known only where nothing uses its value
		if last.Kind == syntax.Name || last.Method() == "count" || last.Method() == "collect" {
			return errUnsupportedCode
		}
		lines = append(lines, "()")
	}
	s, err := linesAfter(last, lines...)
	c.add("persist", s)
	return err
}

// viewOf is the clause that makes a temporary view of a step's rows, or nil.
func viewOf(s *trace.Step) *syntax.Clause {
	if s.Clause == nil || !s.Frame {
		return nil
	}
	head := s.Clause.Query.Clauses[0]
	has := func(words ...string) bool {
		return slices.ContainsFunc(head.Tokens, func(t syntax.Token) bool { return t.Is(words...) })
	}
	if head.Keyword != "create" || len(head.Relations) != 1 || !has("view") || !has("temp", "temporary") || has("global") {
		return nil
	}
	return head
}

// cacheView caches a temporary view right after the statement that creates it.
func (e *Editor) cacheView(c *change, frame *trace.Step) error {
	head := viewOf(frame)
	q, name := head.Query, head.Relations[0].Tokens[0]
	if len(e.evaluations(frame)) > 1 || frame.Loop != 0 {
		return errShared
	}
	view, err := plainText(q, name, name)
	if err != nil {
		return err
	}
	// In a script the next statement follows; spark.sql takes only one.
	file, end := q.Text.Written(q.Tokens[len(q.Tokens)-1].Span)
	if file != nil && file.CellAt(end.Start).Language == syntax.SQL && (frame.Node.Kind == syntax.Script || len(syntax.ParseSQL(q.Text)) > 1) {
		if _, after := around(file, end); after != ";" {
			return errUnsupportedCode
		}
		c.add("cache-table", insert(file, end.End+1, "\n"+keyword(q, "CACHE LAZY TABLE ")+view+";"))
		return nil
	}
	session := frame.Node.Receiver()
	if session == nil || session.Kind != syntax.Name && session.Kind != syntax.Attribute || len(e.written[frame.Node.Position()]) > 1 {
		return errShared
	}
	s, err := linesAfter(frame.Node, session.Source()+".catalog.cacheTable("+languageOf(session.Language()).String(view)+")")
	c.add("cache-table", s)
	return err
}

func storageLevel(c *change, at *syntax.Node, level string) (string, error) {
	module := "org.apache.spark.storage"
	if languageOf(at.Language()) == quote.Python {
		if name := imported(at.File, "pyspark.storagelevel", "StorageLevel"); name != "" {
			return name + "." + level, nil
		}
		module = "pyspark"
	}
	name, err := c.name(at, module, "StorageLevel")
	return name + "." + level, err
}

func (e *Editor) setStorageLevel(c *change, a fix.SetStorageLevel) error {
	s, err := e.own(e.call(a.Call))
	if err != nil {
		return err
	}
	if !isCache(s) || source.KindOf(s) == source.OtherFrame || dot(s.Node) < 0 {
		return errUnsupportedCode
	}
	level, err := storageLevel(c, s.Node, a.Level)
	c.add("storage-level", replace(s.Node.File, dot(s.Node), s.Node.End, ".persist("+level+")"))
	return err
}
