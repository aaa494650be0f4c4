package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/estimate"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/program"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/analysis/units"
)

var (
	udfRowMicros     = &analysis.Threshold{Name: "pandas_row_micros", Default: 2.5, Meaning: "a pandas function of a frame that takes this long for each row is likely called for each row; of a column, a third of that"}
	udfGroupRows     = &analysis.Threshold{Name: "small_group_rows", Default: 200, Meaning: "a group of at most this many rows is small"}
	udfManyGroups    = &analysis.Threshold{Name: "many_groups", Default: 1000, Meaning: "so is each of this many groups, if the calls alone can explain their time"}
	udfPandasSeconds = &analysis.Threshold{Name: "pandas_seconds", Default: 2, Meaning: "such calls take this long"}
)

// A pandasCall is one call of a pandas function in the program, with each of its runs.
type pandasCall struct {
	runs     []*dataflow.Dataset
	sample   *model.Query // that learned its return type; nil if none did
	pythonMS float64
	rows     float64 // of the run with the most
	rowNS    float64 // in the quickest run
	joins    bool    // its result is joined back to its frame by the index
}

func (c *pandasCall) operator() *model.Operator { return c.runs[0].Operator }

// findPandasCalls lists the calls of pandas-on-Spark's apply and the like, and of applyInPandas.
func findPandasCalls(p *analysis.Pass) (calls []*pandasCall) {
	byID := map[int]*pandasCall{}
	for _, d := range p.Dataflow().Datasets {
		op := d.Operator
		if op.Python() == nil || d.Stage == nil || !op.Python().Wrapped() && op.Name != "FlatMapGroupsInPandas" || library.CallID(op) == 0 {
			continue
		}
		id := library.CallID(op)
		if byID[id] == nil {
			byID[id] = &pandasCall{}
		}
		c, ms, rows := byID[id], 0.0, max(planwalk.RowsIn(op), planwalk.RowsOut(op))
		for _, s := range op.Stages {
			ms += pythonShareMS(p, s)
		}
		if ns := units.Ratio(ms*1e6, rows); rows > c.rows/2 && (c.rowNS == 0 || ns < c.rowNS || rows > 2*c.rows) {
			c.rowNS = ns
		}
		c.runs, c.pythonMS, c.rows, c.joins = append(c.runs, d), c.pythonMS+ms, max(c.rows, rows), c.joins || joinedBack(d) != nil
	}
	ids := slices.Sorted(maps.Keys(byID))
	samples := library.Samples(p.App, ids)
	for _, id := range ids {
		byID[id].sample, calls = samples[id], append(calls, byID[id])
	}
	return calls
}

// pythonShareMS is the task time of each of a stage's Python operators. A function for whole frames or groups is far
// slower than one for a column, so it gets all the time in a stage that has both.
func pythonShareMS(p *analysis.Pass, s *model.Stage) float64 {
	all, whole := 0, 0
	for _, op := range s.Operators {
		if python := op.Python(); python != nil {
			if all++; python.EvalType == 0 {
				whole++
			}
		}
	}
	return p.Profile.Usage(s)[profile.InPython] / float64(max(cmp.Or(whole, all), 1))
}

// joinedBack is the side of a join on the index that exists only to bring a function's result to its frame, or nil.
func joinedBack(d *dataflow.Dataset) *dataflow.Dataset {
	for next := d.Consumer(); next != nil; d, next = next, next.Consumer() {
		if library.JoinsOnIndex(next.Operator) && next.Input(1) == d {
			return d
		}
		if next.Kind != dataflow.Map && next.Kind != dataflow.Shuffle && next.Kind != dataflow.Broadcast || next.Operator.Python() != nil {
			break
		}
	}
	return nil
}

// slow reports whether the time likely goes to calling the function so often, and not to what it works out.
func (c *pandasCall) slow(p *analysis.Pass) bool {
	op := c.operator()
	leastNS := 1000 * p.Threshold(udfRowMicros)
	switch {
	case c.sample != nil && strings.HasSuffix(c.sample.CallSite.Action, "_batch"):
		return false
	case !op.Is(model.GroupUDF) && op.Python().EvalType == 0:
		return c.rowNS >= leastNS
	case !op.Is(model.GroupUDF):
		return c.rowNS >= leastNS/3 && !hasFrameFunction(c.runs[0].Stage)
	}
	if in, out := planwalk.RowsIn(op), planwalk.RowsOut(op); out > 0 && out < in/2 {
		// It gives a row or a few for each group.
		groupNS := c.rowNS * in / out
		return in/out <= p.Threshold(udfGroupRows) && groupNS <= cost.SlowestCore*cost.PandasGroupNS ||
			out >= p.Threshold(udfManyGroups) && groupNS <= cost.PandasOnSparkGroupNS
	}
	small := op.Python().Wrapped() && c.rowNS >= cost.PandasOnSparkGroupNS/p.Threshold(udfGroupRows) || sendsManyBatches(c.runs[0])
	return small && c.rowNS >= leastNS && c.rowNS <= cost.SlowestCore*cost.PandasGroupNS
}

func hasFrameFunction(s *model.Stage) bool {
	return slices.ContainsFunc(s.Operators, func(op *model.Operator) bool { return op.Python() != nil && op.Python().EvalType == 0 })
}

// sendsManyBatches reports whether far more went to Python than the rows fill. Each group is an Arrow batch with a header of its own.
func sendsManyBatches(d *dataflow.Dataset) bool {
	shuffle := d
	for shuffle != nil && shuffle.Kind != dataflow.Shuffle {
		shuffle = shuffle.Input(0)
	}
	if shuffle == nil || shuffle.Operator == nil {
		return false
	}
	// A shuffled row has a word for its nulls, and may have its keys twice. Without those it is at least as large as in Arrow.
	const wordBytes, margin = 8, 1.05
	sent, _ := d.Operator.Metric("data sent to Python workers")
	shuffled, known := shuffle.Operator.Metric("data size")
	return known && float64(sent) > margin*(float64(shuffled)-wordBytes*planwalk.RowsIn(d.Operator)*float64(1+len(d.Operator.Python().Keys)))
}

// hit prices doing a call's work with Spark's own functions. Then nothing is sampled for it, or joined back.
func (c *pandasCall) hit(p *analysis.Pass, driver *program.DriverGaps) analysis.Hit[*pandasCall] {
	const builtIn, lessPlanning = 0.05, 0.6
	var saved estimate.TimeSaved
	seen := map[*model.Stage]bool{}
	remove := func(s *model.Stage) {
		if !seen[s] {
			seen[s] = true
			saved.Add(tasktime.Reduce(s, func(t *model.Task) int64 { return int64((1 - builtIn) * float64(t.Duration())) }))
		}
	}
	shorten := func(span model.Span, keep float64) {
		gaps, _ := program.ShortenGaps(driver.Overlapping(span), keep)
		saved.Change.Gaps = append(saved.Change.Gaps, gaps...)
	}
	for _, run := range c.runs {
		if side := joinedBack(run); side != nil && !c.operator().Is(model.GroupUDF) {
			for d := range side.Upstream() {
				if d.Operator != nil && d.Operator.Query == run.Operator.Query {
					for _, s := range d.Operator.Stages {
						remove(s)
					}
				}
			}
			shorten(run.Operator.Query.Span, lessPlanning)
		}
		for _, s := range run.Operator.Stages {
			if share := units.Ratio(pythonShareMS(p, s), float64(s.Totals.RunMS)); !seen[s] {
				seen[s] = true
				saved.Add(tasktime.Reduce(s, func(t *model.Task) int64 { return tasktime.ShareOfRun(t, (1-builtIn)*share) }))
			}
		}
	}
	if c.sample != nil && c.sample != p.App.Queries[0] { // the first query also warms up the JVM
		for _, s := range c.sample.Stages {
			remove(s)
		}
		shorten(c.sample.Span, 0)
	}
	key := rulekit.OperatorKey(c.operator())
	if c.sample != nil {
		key += " " + c.sample.CallSite.Short()
	}
	h := rulekit.SavingHit(key, saved, c)
	h.Weight /= tasktime.Slots(c.runs[0].Stage)
	return h
}

// gatherPandasCalls reports pandas functions that are called for each row or tiny group, and returns their stages.
func gatherPandasCalls(p *analysis.Pass) map[*model.Stage]bool {
	var hits []analysis.Hit[*pandasCall]
	var driver *program.DriverGaps
	taken := map[*model.Stage]bool{}
	for _, c := range findPandasCalls(p) {
		if !c.slow(p) || c.pythonMS < float64(rulekit.ThresholdMS(p, udfPandasSeconds)) {
			continue
		}
		if driver == nil {
			driver = program.NewDriverGaps(p)
		}
		hits = append(hits, c.hit(p, driver))
		for _, run := range c.runs {
			taken[run.Stage] = true
		}
	}
	analysis.Gather(p, rulekit.Gate(p, udfPandasSeconds), hits, func(group []analysis.Hit[*pandasCall]) analysis.Draft {
		return rulekit.Repeated(group[0].Facts.describe(p), len(group))
	})
	return taken
}

// method names the call as the program wrote it, as far as the log tells.
func (c *pandasCall) method() string {
	op, method := c.operator(), "apply"
	if c.sample != nil {
		method = c.sample.CallSite.Action
	}
	switch {
	case !op.Python().Wrapped():
		return "applyInPandas"
	case op.Is(model.GroupUDF):
		return "groupby." + method
	}
	return method
}

func (c *pandasCall) describe(p *analysis.Pass) analysis.Draft {
	op := c.operator()
	keys := describe.Phrase(" by ", units.Clip(planwalk.Written(op, op.Python().Keys).String(), 60))
	stages := make([]*model.Stage, len(c.runs))
	for i, run := range c.runs {
		stages[i] = run.Stage
	}
	d := analysis.Draft{
		Where: c.method() + describe.Phrase(" on ", describe.Source(op)) + keys, Site: c.runs[0].Stage.CallSite, Subject: model.Subject{Operator: op},
		Evidence: analysis.Evidence{rulekit.Number("python_ms", int64(c.pythonMS)), rulekit.Number("task_time_share", min(units.Ratio(c.pythonMS*p.App.WeightOf(stages), p.Breakdown.UsedCoreMS), 1)),
			rulekit.Number("rows", c.rows), rulekit.Number("runs", len(c.runs))},
	}
	if c.sample != nil && c.sample.CallSite.File != "" {
		d.Site, d.Subject = c.sample.CallSite, model.Subject{Query: c.sample}
	}
	d.Summary = fmt.Sprintf("%s took about %s of task time in Python, %.0f µs for each of %s.", d.Where, units.Duration(int64(c.pythonMS)), c.rowNS/1000, units.Plural(int64(c.rows), "row"))
	var remedy string
	switch {
	case op.Is(model.GroupUDF):
		d.Title = "A pandas function is called for many small groups"
		d.Summary += " The function is called once for each group, with a pandas DataFrame of its own, and the groups are likely small."
		remedy = "Compute it with built-in functions: an aggregate for a row for each group, or a window over the group's key for a value beside each row."
		if op.Python().Wrapped() {
			remedy = "Use groupby's own methods, such as sum, mean, rank or cumsum. For a group's value beside each row, call to_spark() and use a window over the key."
		}
	case op.Python().EvalType == 0:
		d.Title = "A pandas function is called for each row"
		d.Summary += " At that pace the function is likely called for each row, as with axis=1."
		remedy = `Write it as arithmetic on whole columns, such as df["a"] * df["b"], with where() or mask() for its branches. That stays in the JVM.`
	default:
		d.Title = "A pandas function is called for each row"
		d.Summary += " At that pace the function is likely called for each value."
		remedy = "Write it with the column's own operators and methods, or with Spark's built-in functions through spark.transform(). Those stay in the JVM."
	}
	if len(c.runs) > 1 {
		d.Summary += fmt.Sprintf(" It ran %d times, since each result computes its frame anew.", len(c.runs))
	}
	if c.joins {
		d.Summary += " To assign its result to a column, pandas-on-Spark also computes the frame twice and joins the two on their index."
	}
	d.Fixes = []fix.Fix{fix.KeepsIf(remedy, fix.SameValues)}
	if op.Is(model.GroupUDF) {
		d.Fixes = fix.Either(d.Fixes, []fix.Fix{fix.KeepsIf("Group by a bucket of many keys, such as the key's hash modulo a few hundred, "+
			"and let the function use pandas' own groupby on the key.", fix.SameValues)})
	}
	return d
}
