package fix

import (
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/internal/sparkconf"
	"github.com/stagelight/stagelight/analysis/model"
)

// Safety says what a fix can do to the program's result. What Spark leaves open between two runs of one program is no
// part of the result: the order of unsorted rows, their division into files, and the last digits of a sum of floats.
type Safety string

// The degrees of safety.
const (
	Safe          Safety = "safe"           // it cannot change the rows
	Review        Safety = "review"         // it keeps them if a condition holds that the log cannot show
	ChangesResult Safety = "changes-result" // the rows differ
)

// Keeps is a fix that cannot change the result.
func Keeps(text string) Fix { return Fix{Text: text, Safety: Safe} }

// KeepsIf is a fix that keeps the result only if a condition holds, such as "the count is only logged".
func KeepsIf(text, condition string) Fix { return Fix{Text: text, Safety: Review, Caveat: condition} }

// Changes is a fix that changes the result in a way that a clause tells, such as "the counts are approximate".
func Changes(text, how string) Fix { return Fix{Text: text, Safety: ChangesResult, Caveat: how} }

// The conditions of rewrites that are left to the user.
const (
	SameValues          = "the new code computes what the old did, also for nulls"
	NothingNeededIsLost = "the program does not need the rows or columns that are left out"
)

// OnlyIf is the fix with one more condition, which may be empty.
func (f Fix) OnlyIf(condition string) Fix {
	if condition != "" && f.Safety != ChangesResult {
		f.Safety, f.Caveat = Review, All(f.Caveat, condition)
	}
	return f
}

// All joins conditions, and states each once. A fix must state all of its own: a user who has checked them applies it.
func All(conditions ...string) (all string) {
	const and = ", and "
	for _, condition := range conditions {
		if all == "" {
			all = condition
			continue
		}
		for clause := range strings.SplitSeq(condition, and) {
			if !strings.Contains(all, clause) {
				all += and + clause
			}
		}
	}
	return all
}

// Calls is what a program's text tells of the functions that it calls on columns. The zero value stands for no text.
type Calls struct {
	// Names lists them. One of them may hide in an operator whose text Spark does not print in full.
	Names []string
	// OrderIgnored are the aggregates, such as collect_list, whose result the program sorts or counts.
	OrderIgnored []string
	// Stateful says that one of its own functions may carry a value from row to row, as a counter or a seeded generator does.
	Stateful bool
}

// A SafetyChecker completes the fixes of one run.
type SafetyChecker struct {
	app *model.Application
	// layout is the condition under which the whole run keeps its result when its rows are divided otherwise.
	layout  *string
	calls   Calls
	ofCalls map[string]string // the conditions of operators' functions, by their text
}

// NewSafetyChecker returns the checker of a run's fixes.
func NewSafetyChecker(app *model.Application, calls Calls) *SafetyChecker {
	return &SafetyChecker{app: app, calls: calls, ofCalls: map[string]string{}}
}

// Complete gives each fix the template of its action, and the conditions that the run's plans put on its action and
// settings. Those take the place of an earlier judge's.
func (j *SafetyChecker) Complete(fixes []Fix) {
	for i, f := range fixes {
		if f.stated == nil {
			f.stated = &Fix{Safety: f.Safety, Caveat: f.Caveat}
		}
		if f.Safety, f.Caveat = f.stated.Safety, f.stated.Caveat; f.Action != nil {
			if f = f.OnlyIf(f.Action.condition(j)); f.Code == nil {
				f.Code = f.Action.template(j.app)
			}
		}
		for _, s := range f.Settings {
			f = f.OnlyIf(j.settingCondition(s))
		}
		fixes[i] = f
	}
}

// layoutKeys are the starts of the settings that decide which rows meet in a task, and in what order.
var layoutKeys = []string{
	sparkconf.ShufflePartitions, "spark.sql.adaptive.", "spark.sql.files.", sparkconf.LeafParallelism, sparkconf.BroadcastThreshold,
	sparkconf.Parallelism, sparkconf.CoalesceCached, "spark.hadoop.mapreduce.",
	// The number of cores is the default parallelism.
	sparkconf.Instances, sparkconf.ExecutorCores, sparkconf.MostCores, sparkconf.DynamicAllocation, sparkconf.MostExecutors,
}

func (j *SafetyChecker) settingCondition(s Setting) string {
	switch {
	case s.Key == sparkconf.Speculation:
		return "a task can run twice without harm, as one that writes to a database or calls a service may not"
	case strings.HasPrefix(s.Key, "spark.sql.execution.arrow.") && strings.HasSuffix(s.Key, ".enabled"):
		return "the pandas code accepts Arrow's types, which differ for arrays, structs and missing values"
	case s.Key == sparkconf.CoalesceCached && len(j.app.Caches) == 0: // it acts only on the cache that its fix adds
		return ""
	case !slices.ContainsFunc(layoutKeys, func(start string) bool { return strings.HasPrefix(s.Key, start) }):
		return ""
	case j.layout == nil:
		j.layout = new(string)
		for _, q := range j.app.Queries {
			*j.layout = All(*j.layout, ActionCondition(q), j.layoutConditionOf(q.Plan.Subtree()))
		}
	}
	// A setting of Spark SQL reaches the RDDs that are made from a DataFrame.
	ofSQL := strings.HasPrefix(s.Key, "spark.sql.")
	if slices.ContainsFunc(j.app.Stages, func(s *model.Stage) bool {
		return runsRDDCode(s.Job) && (!ofSQL || slices.ContainsFunc(s.RDDs, func(rdd model.RDD) bool { return rdd.Name == "SQLExecutionRDD" }))
	}) {
		return All(*j.layout, rddLayout)
	}
	return *j.layout
}
