package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/describe"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/internal/planwalk"
	"github.com/stagelight/stagelight/analysis/internal/reuse"
	"github.com/stagelight/stagelight/analysis/internal/rulekit"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/plan"
	"github.com/stagelight/stagelight/analysis/units"
)

// A datasetName names a dataset by the last costly step that made it.
type datasetName struct {
	words    string
	batch    bool // it is the DataFrame that a foreachBatch function is given
	step     *dataflow.Dataset
	function string // that the step calls, if that is what makes it costly
}

// tablesInName is how many tables a dataset's name lists in full.
const tablesInName = 3

func sourcePhrase(d *dataflow.Dataset) string {
	if names := tableNames(d); len(names) > 0 && len(names) <= tablesInName {
		return seriesPhrase(names)
	}
	return cmp.Or(describe.Source(d.Operator), "a DataFrame")
}

func tableNames(d *dataflow.Dataset) (names []string) {
	for _, table := range d.Operator.Tables() {
		names = append(names, table.Short())
	}
	return names
}

// seriesPhrase lists one name or more, as in "a, b and c".
func seriesPhrase(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(slices.Clip(names[:most-1]), fmt.Sprint(len(names)-most+1, " more"))
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// viewSentences says what belongs in a view of a dataset that has no name in the program yet. Each begins with a space.
// A query may filter a CTE from outside, and Spark then computes only those rows, which it does not do for a cache.
func viewSentences(g *dataflow.Graph, d *dataflow.Dataset) (text string) {
	if names := tableNames(d); len(names) > tablesInName {
		text = " It reads " + seriesPhrase(names) + "."
	}
	var filtered []string
	for _, c := range g.Identity(d).Conditions {
		if c.Expr == nil {
			continue
		}
		for _, column := range c.Operator.Written(c.Expr).Columns() {
			if !slices.Contains(filtered, column.Name) {
				filtered = append(filtered, column.Name)
			}
		}
	}
	if len(filtered) > 0 {
		text += " Keep the filters on " + seriesPhrase(filtered) + " inside it, or it computes rows that Spark now skips."
	}
	return text + " If it is a SQL view, write it without WITH, or Spark may not find its cache."
}

// sourceID is the same from night to night for datasets that come from the same first table.
func sourceID(d *dataflow.Dataset) string {
	if tables := d.Operator.Tables(); len(tables) > 0 {
		return tables[0].ID()
	}
	return d.Stage.RDDSource().ID()
}

func nameDataset(top *dataflow.Dataset) datasetName {
	if top.Operator == nil {
		return nameRDD(top)
	}
	source := sourcePhrase(top)
	for d := range top.Upstream() {
		switch op := d.Operator; {
		case op == nil:
			return nameRDD(d)
		case d.Kind == dataflow.Join:
			return datasetName{words: "the join of " + source, step: d}
		case op.Aggregate() != nil && len(op.Aggregate().Keys) > 0:
			verb := "grouped"
			if planwalk.DropsDuplicates(op) {
				verb = "deduplicated"
			}
			return datasetName{words: source + " " + verb + describe.KeyPhrase(op, " by ", op.Aggregate().Keys), step: d}
		case op.Aggregate() != nil:
			return datasetName{words: fmt.Sprintf("%s of %s", units.Clip(op.Aggregate().Functions.String(), 60), source), step: d}
		case op.Python() != nil && len(op.Python().Names()) > 0:
			return datasetName{words: fmt.Sprintf("%s after %s()", source, op.Python().Names()[0]), step: d}
		case op.Python() != nil && op.Python().Wrapped():
			return datasetName{words: source + " after its pandas function", step: d}
		case op.Window() != nil:
			return datasetName{words: "a window over " + source, step: d}
		case op.Generate() != nil:
			return datasetName{words: fmt.Sprintf("%s after %s", source, units.Clip(rulekit.ExprPhrase(op, op.Generate().Generator), 50)), step: d}
		case op.Named("Union"):
			return datasetName{words: "the union of " + source, step: d}
		case op.Scan() != nil && slices.Contains(planwalk.ParsedFormats, op.Scan().Format):
			return datasetName{words: fmt.Sprintf("%s, parsed from %s files,", source, strings.Replace(strings.ToUpper(op.Scan().Format), "TEXT", "text", 1)), step: d}
		}
		if function := reuse.CostlyCall(d); function != nil && function.Kind != plan.Opaque {
			return datasetName{words: fmt.Sprintf("%s after %s()", source, strings.ToLower(function.Name)), step: d, function: function.Name}
		}
	}
	return datasetName{words: source, step: top}
}

func nameRDD(top *dataflow.Dataset) datasetName {
	table := top.Stage.RDDSource()
	name := datasetName{words: cmp.Or(table.Path, table.Name), step: top}
	var join *dataflow.Dataset
	for d := range top.Upstream() {
		if reuse.IsStateful(d) {
			return datasetName{words: fmt.Sprintf("the micro-batch, with its stateful %s,", statefulStep(d.RDD.Operation)), batch: true, step: d}
		}
		if join == nil && d.Kind == dataflow.Join && d.Stage == top.Stage {
			join = d
		}
	}
	if name.words != "" {
		name.words = units.Clip(name.words, 80)
	}
	switch site := rddSite(top); {
	case top.Stage.Job.Streaming && reuse.IsFrame(top):
		name.words, name.batch = "the micro-batch", true
	case reuse.IsFrame(top) && library.StageMLCall(top.Stage).Role == library.Evaluator:
		name.words = "the DataFrame of predictions" + describe.Phrase(" for ", name.words)
	case reuse.IsFrame(top):
		name.words = "the same DataFrame" + describe.Phrase(" of ", name.words)
	case join != nil:
		name.words = "the RDD" + describe.Phrase(" of ", site.Short()) + ", with its " + cmp.Or(rddSite(join).Short(), join.Method()) + ","
		if rddSite(join) == site {
			name.words = "the " + site.Short()
		}
	case top.Kind != dataflow.Source && site.File != "" && site.Action != "textFile":
		name.words = "the RDD of " + site.Short()
	case name.words == "":
		name.words = "an RDD"
	}
	return name
}

// rddSite is where the program made an RDD. Python's shuffles have it on their writing side.
func rddSite(top *dataflow.Dataset) model.CallSite {
	for d, steps := top, 0; d != nil && d.RDD != nil && steps < 3; d, steps = d.Input(0), steps+1 {
		if site := d.RDD.Site(); site.File != "" {
			return site
		}
	}
	return model.CallSite{}
}

// statefulStep gives the program's word for a stream's stateful operator.
func statefulStep(operator string) string {
	for _, step := range [][2]string{{"Dedup", "dropDuplicates"}, {"Join", "join"}, {"Session", "session window"}, {"StateStore", "aggregation"}} {
		if strings.Contains(operator, step[0]) {
			return step[1]
		}
	}
	return "function"
}
