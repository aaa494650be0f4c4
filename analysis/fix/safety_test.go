package fix

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/analysis/model"
)

// A fix that is written as a literal could lack its safety, and one whose own words promise the same rows could belie it.
func TestEveryFixIsMadeWithItsSafety(t *testing.T) {
	promise, files := regexp.MustCompile(`(?i)rows (are|stay) the same|(gives|keeps) the same (rows|result)`), token.NewFileSet()
	isFix := func(e ast.Expr) bool {
		if selector, ok := e.(*ast.SelectorExpr); ok {
			e = selector.Sel
		}
		name, ok := e.(*ast.Ident)
		return ok && name.Name == "Fix"
	}
	hasText := func(e ast.Expr) bool {
		literal, ok := e.(*ast.CompositeLit)
		return ok && slices.ContainsFunc(literal.Elts, func(e ast.Expr) bool {
			pair, ok := e.(*ast.KeyValueExpr)
			return ok && pair.Key.(*ast.Ident).Name == "Text"
		})
	}
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || path == filepath.Join("..", "fix", "safety.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.CompositeLit:
				if list, ok := n.Type.(*ast.ArrayType); isFix(n.Type) && hasText(n) || ok && isFix(list.Elt) && slices.ContainsFunc(n.Elts, hasText) {
					t.Errorf("%s: make the fix with Keeps, KeepsIf or Changes", files.Position(n.Pos()))
				}
			case *ast.BasicLit:
				if promise.MatchString(n.Value) {
					t.Errorf("%s: only a fix's safety may promise the same rows", files.Position(n.Pos()))
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestANewLayoutIsSafeOnlyWhereNothingDependsOnIt(t *testing.T) {
	orders := func() *logtest.Op { return logtest.Table("parquet", "orders", "id:bigint,store:string,amount:bigint") }
	totals := func() *logtest.Op { return orders().GroupBy("store", "sum(amount#)") }
	for name, c := range map[string]struct {
		site string
		plan *logtest.Op
		want string
	}{
		"a sum":                {"collect", totals(), ""},
		"first":                {"collect", orders().GroupBy("store", "first(amount#, false)"), "dropDuplicates"},
		"a list":               {"collect", orders().GroupBy("store", "collect_list(amount#, 0, 0)"), "collect_list"},
		"a seeded rand":        {"collect", orders().Where("(rand(7) < 0.5)"), "rand()"},
		"generated ids":        {"collect", orders().Select("monotonically_increasing_id() AS n#"), "monotonically_increasing_id"},
		"a sample":             {"collect", orders().Then("Sample 0.0, 0.1, false, 1"), "sample"},
		"a limit":              {"collect", orders().Then("CollectLimit 10"), "the limit keeps"},
		"the limit of show":    {"showString", orders().Then("CollectLimit 21"), ""},
		"the top few":          {"collect", orders().Then("TakeOrderedAndProject(limit=3, orderBy=[amount# DESC NULLS LAST], output=[id#])"), "tie"},
		"the top few by a key": {"collect", totals().Then("TakeOrderedAndProject(limit=3, orderBy=[store# ASC NULLS FIRST], output=[store#])"), ""},
		"the last few":         {"tail", orders(), "tail()"},
		"two conditions":       {"collect", orders().Where("(rand(7) < 0.5)").GroupBy("store", "last(amount#, false)"), "last() does not matter, and the values of rand()"},
		"a frame of rows beside cume_dist": {"collect", orders().Then("Window [cume_dist() windowspecdefinition(id# ASC NULLS FIRST, specifiedwindowframe(RangeFrame, unboundedpreceding$(), currentrow$())) AS a#, " +
			"sum(amount#) windowspecdefinition(id# ASC NULLS FIRST, specifiedwindowframe(RowFrame, -1, currentrow$())) AS b#], [id# ASC NULLS FIRST]"), "tie"},
		"a row number":          {"collect", orders().Window("row_number()", "store", "amount"), "row_number"},
		"a rank":                {"collect", orders().Window("rank(amount#)", "store", "amount"), ""},
		"a function of a group": {"collect", orders().ApplyInPandas("store", "fit(amount#)"), "whole group"},
	} {
		app := logtest.New().SQL(c.site+" at job.py:3", c.plan).Load(t)
		fixes := slices.Concat(WithSettings("Divide.", []Setting{{Key: "spark.sql.shuffle.partitions"}}), WithSettings("Grow.", []Setting{{Key: "spark.executor.memory"}}))
		NewSafetyChecker(app, Calls{}).Complete(fixes)
		if got := fixes[0]; (got.Safety == Safe) != (c.want == "") || !strings.Contains(got.Caveat, c.want) || fixes[1].Safety != Safe {
			t.Errorf("%s: the fixes are %+v, want the condition %q for the first alone", name, fixes, c.want)
		}
	}
}

// A cache above a window can change which of two tied rows comes first.
func TestACacheIsSafeOnlyWhereTheStepsBeforeItIgnoreTheirOrder(t *testing.T) {
	for function, want := range map[string]Safety{"row_number()": Review, "rank(amount#)": Safe} {
		app := logtest.New().SQL("collect at job.py:3", logtest.Table("parquet", "orders", "store:string,amount:bigint").Window(function, "store", "amount")).Load(t)
		fixes := []Fix{Keeps("Persist it.").By(Persist{Rows: []*model.Operator{app.Queries[0].Plan}})}
		if NewSafetyChecker(app, Calls{}).Complete(fixes); fixes[0].Safety != want {
			t.Errorf("%s: the fix is %+v, want %s", function, fixes[0], want)
		}
	}
}

func TestAFunctionOfTheProgramMayHideInAnOperator(t *testing.T) {
	for text, want := range map[string]Safety{"Project [id#, ... 9 more fields]": Review, "HashAggregate(keys=[id#], functions=[])": Review, "Project [id#]": Safe} {
		app := logtest.New().SQL("collect at job.py:3", logtest.Table("parquet", "orders", "id:bigint").Then(text)).Load(t)
		fixes := WithSettings("Divide.", []Setting{{Key: "spark.sql.shuffle.partitions"}})
		if NewSafetyChecker(app, Calls{Names: []string{"col", "rand"}}).Complete(fixes); fixes[0].Safety != want {
			t.Errorf("%s: the fix is %+v, want %s", text, fixes[0], want)
		}
	}
}
