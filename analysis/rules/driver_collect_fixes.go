package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/library"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// collectFixes gives the fix for what the program does with the result: pandas, a loop, or exploring a whole table.
func collectFixes(app *model.Application, c collect, whole bool) []fix.Fix {
	action := cmp.Or(c.job.CallSite.Action, "collect")
	frame := fix.Frame(nil)
	var fixes []fix.Fix
	// PySpark logs the outermost method of pandas-on-Spark, and those have names such as to_pandas and iterrows.
	if q := c.job.Query; q != nil && (strings.HasPrefix(action, "to_") || strings.HasPrefix(action, "iter") || library.UsesPandas(q) && action != "toPandas" && action != "collect") {
		fixes = []fix.Fix{fix.KeepsIf("Filter, group and aggregate with pandas-on-Spark's own methods, and call "+action+" only on the small result.", fix.SameValues)}
		if strings.HasPrefix(action, "to_") {
			fixes = append(fixes, arrowFixes(app, q, action)...)
		}
		return fixes
	}
	switch {
	case action == "toPandas":
		fixes = pandasFixes(app, frame)
	case c.job.Query == nil && action != "toLocalIterator":
		fixes = []fix.Fix{fix.KeepsIf("Keep the work on the executors: put the loop's body into rdd.map or filter, and collect only the result of sum, reduce or aggregate.", fix.SameValues)}
	default:
		fixes = loopFixes(app, frame)
	}
	if c.rows > explorableRows && c.job.Query != nil {
		fraction := twoDigits(units.Ratio(explorableRows, c.rows))
		sample := fix.Changes(fmt.Sprintf("To explore, sample first: a fraction of %s gives about %s rows.", fraction, units.Count(explorableRows)), "the driver gets only a random part of the rows").
			Showing(fix.Template(app, frame+".sample("+fraction+", 1)."+action+"()"))
		// A table that is pulled whole is usually being looked at, and not processed.
		at := len(fixes)
		if whole && action == "toPandas" {
			at = 0
		}
		fixes = slices.Insert(fixes, at, sample)
	}
	if action == "toPandas" {
		fixes = append(fixes, arrowFixes(app, c.job.Query, action)...)
	}
	return fixes
}

// arrowFixes turn Arrow on for a query, which may be nil, that went to pandas without it.
func arrowFixes(app *model.Application, q *model.Query, action string) []fix.Fix {
	if q == nil || q.Arrow || !app.Has(model.PandasUDFs) {
		return nil
	}
	key := "spark.sql.execution.arrow.pyspark.enabled"
	if !app.Has(model.ArrowPySparkKey) {
		key = "spark.sql.execution.arrow.enabled"
	}
	return fix.WithSettings("Arrow makes the transfer faster, but the driver still does all the work.", fix.Propose(app, q, key, "true", action+" converts row by row without it"))
}

func pandasFixes(app *model.Application, frame string) []fix.Fix {
	module, code := "pyspark.pandas", frame+".pandas_api()"
	switch {
	case !app.Has(model.PandasAPI):
		module, code = "Koalas", "import databricks.koalas\n"+frame+".to_koalas()"
	case !app.Has(model.PandasAPIMethod):
		code = frame + ".to_pandas_on_spark()"
	}
	return []fix.Fix{
		fix.KeepsIf("Filter and aggregate in Spark, and call toPandas only on the small result.", fix.SameValues),
		fix.KeepsIf("Or keep the pandas code and run it on the cluster, with "+module+", which supports part of the pandas API.", "the code does not rely on the order of rows").
			Showing(&fix.Code{Language: "python", After: code}),
	}
}

func loopFixes(app *model.Application, frame string) []fix.Fix {
	if !app.Python {
		frame += ".rdd"
	}
	return []fix.Fix{
		fix.KeepsIf("Rewrite the loop over the rows with where, groupBy and agg, and collect only that result.", fix.SameValues),
		fix.KeepsIf("Or, if the loop sends the rows somewhere, run its body on the executors.", "the rows may be processed in any order, and twice after a retry").
			Showing(fix.Template(app, frame+".foreach(<your loop's body as a function>)")),
	}
}

// twoDigits writes a fraction with two significant digits and no exponent.
func twoDigits(fraction float64) string {
	decimals := 1 - int(math.Floor(math.Log10(fraction)))
	return strings.TrimRight(strings.TrimRight(fmt.Sprintf("%.*f", decimals, fraction), "0"), ".")
}
