package source

import (
	"testing"

	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/analysis/model"
)

func TestAHelpersActionStandsInTheLoopThatHandsItRows(t *testing.T) {
	const web = "web = spark.table('web')\n"
	for name, program := range map[string]string{
		"a helper": "def save(df):\n    df.write.save(out)\n" + web + "for page in pages():\n    save(web.where(web.page == page))  # <here>\n",
		"two helpers": "def save(df):\n    df.write.save(out)\ndef publish(df):\n    save(df)\n" + web +
			"for page in pages():\n    publish(web.where(web.page == page))  # <here>\n",
		"no loop":                      "def save(df):\n    df.write.save(out)  # <here>\n" + web + "save(web.where(web.page == page))\n",
		"a function with its own rows": "def main():\n    " + web + "    web.where(web.page == page).write.save(out)  # <here>\nfor attempt in attempts():\n    main()\n",
	} {
		app := logtest.New().SQL("save at <unknown>:0", visits("web").Where("(page# = home)").Save("home", "")).Load(t)
		app.ProgramFile = "job.py"
		ix := open(t, sourceFolder(t, map[string]string{"job.py": program}), app)
		if got := ix.Locate(model.Subject{Job: app.Jobs[0]}).Line; got != markedLine(program) {
			t.Errorf("%s: the line is %d, want %d", name, got, markedLine(program))
		}
	}
}

func TestTheUDFsOfMLlibStandAtItsCall(t *testing.T) {
	const web = "web = spark.table('web').withColumn('text', lower('page'))\n"
	for site, program := range map[string]string{
		"collect at <unknown>:0": web + "words = Tokenizer(inputCol='text').transform(web)  # <here>\nwords.collect()\n",
		"fit at <unknown>:0":     web + "model = Pipeline(stages=stages).fit(web)  # <here>\n",
	} {
		app := logtest.New().SQL(site, visits("web").Then("Project [UDF(lower(page#1)) AS words#2]")).Load(t)
		app.ProgramFile = "job.py"
		ix := open(t, sourceFolder(t, map[string]string{"job.py": program}), app)
		for op := range app.Queries[0].Plan.Subtree() {
			if got := ix.Locate(model.Subject{Operator: op, Function: "UDF"}).Line; op.Projection() != nil && got != markedLine(program) {
				t.Errorf("%s: the line is %d, want %d", site, got, markedLine(program))
			}
		}
	}
}

func TestForeachBatchStandsAtItsFunctionsFirstAction(t *testing.T) {
	const program = "def route(batch, number):\n    kept = batch.where('page is not null')\n    kept.write.save(out)  # <here>\n    batch.count()\n" +
		"spark.readStream.table('web').writeStream.foreachBatch(route).start()\n"
	app := logtest.New().SQL("save at <unknown>:0", visits("web").Save("home", "")).Load(t)
	app.ProgramFile = "job.py"
	ix := open(t, sourceFolder(t, map[string]string{"job.py": program}), app)
	if got := ix.Locate(model.Subject{Methods: []string{"foreachBatch"}}).Line; got != markedLine(program) {
		t.Errorf("the line is %d, want %d", got, markedLine(program))
	}
}

func TestOfLikeAggregatesTheFirstWillDo(t *testing.T) {
	const program = "web = spark.table('web')\nall = web.groupBy('page').count()  # <here>\nagain = web.groupBy('page').count()\nall.union(again).write.save(out)\n"
	app := logtest.New().SQL("save at <unknown>:0", visits("web").GroupBy("page", "count(1)").Save("home", "")).Load(t)
	app.ProgramFile = "job.py"
	ix := open(t, sourceFolder(t, map[string]string{"job.py": program}), app)
	if got := ix.Locate(model.Subject{Operator: app.Queries[0].Find(model.Aggregate)[0], AnyAlike: true}).Line; got != markedLine(program) {
		t.Errorf("the line is %d, want %d", got, markedLine(program))
	}
}
