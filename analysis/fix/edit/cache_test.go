package edit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/internal/logtest"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/source"
	"github.com/stagelight/stagelight/eventlog"
)

// repeating is a run in which each of some actions computes the totals.
func repeating(actions ...string) *logtest.Program {
	p := logtest.New()
	for _, action := range actions {
		p.SQL(action+" at <unknown>:0", totals())
	}
	return p
}

// savingRDDs is a run that saves two RDDs of one file. As Spark does, it logs a save's line only on the RDD that the save adds.
func savingRDDs(shared eventlog.RDDInfo, saves ...string) *logtest.Program {
	p := logtest.New()
	for i, site := range saves {
		p.Job("runJob at SparkHadoopWriter.scala:83", logtest.Stage{Tasks: logtest.Tasks(1, logtest.Task{MS: 1000}), RDDs: []eventlog.RDDInfo{
			{ID: 0, Name: "/data/orders"}, shared, {ID: int32(2 + i), Name: "MapPartitionsRDD", CallSite: "saveAsTextFile at " + site, Parents: []int32{1}},
		}})
	}
	return p
}

// numbering is a run that computes an RDD for the job that zipWithIndex starts, and again for a collect.
func numbering() *logtest.Program {
	p := logtest.New()
	for _, site := range []string{"zipWithIndex at job.py:2", "collect at job.py:3"} {
		p.Job(site, logtest.Stage{Tasks: logtest.Tasks(1, logtest.Task{MS: 1000}), RDDs: []eventlog.RDDInfo{{ID: 0, Name: "/data/orders"}, {ID: 1, Name: "PythonRDD", Parents: []int32{0}}}})
	}
	return p
}

// persistAll asks to keep what all jobs of a run compute.
func persistAll(app *model.Application) (a fix.Persist) {
	for i := range app.Queries {
		a.Rows = append(a.Rows, first(app, i, model.Aggregate))
	}
	for _, s := range app.Stages {
		for i, rdd := range s.RDDs {
			if s.Query == nil && rdd.ID == 1 {
				a.Stages, a.RDD = append(a.Stages, s), &s.RDDs[i]
			}
		}
	}
	return a
}

func TestPersistFindsTheSharedRows(t *testing.T) {
	const (
		helper = "def add_up():\n    return " + sums + "\n"
		stream = "spark.readStream.json(\"/data/clicks\").join(totals, \"store\").writeStream.start()\n"
		native = "NativeMethodAccessorImpl.java:0"
	)
	twice := func() *logtest.Program { return repeating("collect", "count") }
	for name, c := range map[string]struct {
		run                 *logtest.Program
		file, program, says string
	}{
		"a Scala RDD beside another that both saves use": {
			savingRDDs(eventlog.RDDInfo{ID: 1, Name: "MapPartitionsRDD", CallSite: "flatMap at Job.scala:5", Parents: []int32{0}}, "Job.scala:7", "Job.scala:8"), "Job.scala",
			scala("    val sold = sc.textFile(\"/data/orders\").flatMap(parse)«→.persist()»\n    val stores = sc.textFile(\"/data/stores\").map(pair)\n" +
				"    sold.join(stores).saveAsTextFile(a)\n    sold.subtractByKey(stores).saveAsTextFile(b)\n"), "reuses its objects"},
		"a Python RDD": {savingRDDs(eventlog.RDDInfo{ID: 1, Name: "PythonRDD", Parents: []int32{0}}, native, native), "job.py",
			"sold = sc.textFile(\"/data/orders\").map(parse).filter(valid)«→.persist()»\nstores = sc.textFile(\"/data/stores\").map(pair)\n" +
				"sold.join(stores).saveAsTextFile(a)\nsold.subtractByKey(stores).saveAsTextFile(b)\n", ""},
		"the input of a step that runs a job": {numbering(), "job.py",
			"sold = sc.textFile(\"/data/orders\").map(parse)«→.persist()»\nnumbered = sold.zipWithIndex()\nnumbered.collect()\n", ""},
		"a stream's static side": {repeating("start", "start", "start"), "job.py", helper + "totals = add_up()«→.persist()»\n" + stream, ""},
		"a static side that is read for each batch": {repeating("start", "start"), "job.py",
			"totals = spark.table(\"orders\").groupBy(\"store\").sum(\"amount\")«→.persist()»\n" + stream, "until it is restarted"},
		"a frame before its randomSplit": {twice(), "job.py",
			helper + "totals = add_up()«→.persist()»\ntrain, test = totals.randomSplit([0.8, 0.2], 1)\ntrain.collect()\ntest.count()\n", ""},
		"no stream itself": {repeating("start", "start"), "job.py",
			"totals = spark.readStream.table(\"orders\").groupBy(\"store\").sum(\"amount\")\ntotals.writeStream.start()\n", "a stream's DataFrame"},
		"the rows of one fit": {repeating("fit", "fit"), "job.py", "totals = " + sums + "«→.persist()»\nPipeline(stages=stages).fit(totals)\n", "after fit"},
		"the rows of fits in a loop": {repeating("fit", "fit"), "job.py",
			"totals = " + sums + "\ntrain = totals.dropna()«→.persist()»\nfor depth in [2, 4]:\n    Forest(maxDepth=depth).fit(train)\n", "after fit"},
		"what training and test rows share": {repeating("fit", "evaluate"), "job.py",
			"totals = " + sums + "«→.persist()»\ntrain = totals.dropna()\nmodel = Forest().fit(train)\nEvaluator().evaluate(model.transform(totals.fillna(0)))\n", "after fit"},
		"a frame of each round": {repeating("collect", "count"), "job.py", "for table in [\"returns\", \"orders\"]:\n" +
			"    totals = spark.table(table).groupBy(\"store\").sum(\"amount\")«→.persist()»\n    totals.collect()\n    totals.count()\n«→    totals.unpersist()\n»", ""},
		"a frame from before the loop": {twice(), "job.py", "base = " + sums + "«→.persist()»\nfor n in [1]:\n    totals = base\n    totals.collect()\n    totals.count()\n", ""},
		"a condition of another round": {twice(), "job.py", "for day in [lit(1), current_date()]:\n" +
			"    totals = " + sums + ".withColumn(\"day\", day)«→.persist()»\n    totals.collect()\n    totals.count()\n«→    totals.unpersist()\n»", "current_date"},
		"a member": {twice(), "job.py", "class Job:\n    def load(self):\n        self.totals = " + sums + "«→.persist()»\n" +
			"    def report(self):\n        self.totals.collect()\n        self.totals.count()\njob = Job()\njob.load()\njob.report()\n", ""},
		"an argument":               {twice(), "job.py", helper + "def report(df):\n    df.collect()\n    df.count()\nreport(add_up()«→.persist()»)\n", ""},
		"one of a helper's results": {twice(), "job.py", "def load():\n    return spark.table(\"stores\"), " + sums + "«→.persist()»\nstores, totals = load()\n" + uses, ""},
		"a variable that a shared helper returns": {twice(), "job.py", "def add_up(table):\n    df = spark.table(table).groupBy(\"store\").sum(\"amount\")\n    return df\n" +
			"totals = add_up(\"orders\")«→.persist()»\nothers = add_up(\"returns\")\n" + uses, ""},
		"a variable that a shared helper returns last": {twice(), "job.py", "def add_up(table):\n    df = spark.table(table).groupBy(\"store\").sum(\"amount\")\n    return df\n" +
			"others = add_up(\"returns\")\ntotals = add_up(\"orders\")«→.persist()»\n" + uses, ""},
		"a DataFrame's view": {twice(), "job.py", sums + "«→.persist()».createOrReplaceTempView(\"t\")\nspark.sql(\"SELECT * FROM t\").collect()\nspark.table(\"t\").count()\n", ""},
		"a query's view": {twice(), "job.py", "spark.sql(\"SELECT store, sum(amount) FROM orders GROUP BY store\")«→.persist()».createOrReplaceTempView(\"t\")\n" +
			"spark.sql(\"SELECT * FROM t\").collect()\nspark.sql(\"SELECT * FROM t\").count()\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			before, want := sides(c.program)
			folder, app := t.TempDir(), c.run.Load(t)
			if err := os.WriteFile(filepath.Join(folder, c.file), []byte(before), 0o600); err != nil {
				t.Fatal(err)
			}
			root, err := os.OpenRoot(folder)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = root.Close() })
			app.ProgramFile, app.Python = c.file, c.file == "job.py"
			index, err := source.Open(root, app)
			if err != nil {
				t.Fatal(err)
			}
			e, fixes := New(app, index), []fix.Fix{fix.Keeps("Persist.").By(persistAll(app))}
			e.Attach("finding", fixes)
			patch := e.Patch(true)
			if patch.Text == "" {
				if want != before || !strings.Contains(patch.LeftOut[0].Reason, c.says) {
					t.Errorf("there is no edit: %+v", patch.LeftOut)
				}
				return
			}
			if got := gitApply(t, folder, c.file, patch.Text); got != want {
				t.Errorf("the program became\n%s\nwant\n%s", got, want)
			}
			if caveat := fixes[0].Caveat; (caveat == "") != (c.says == "") || !strings.Contains(caveat, c.says) {
				t.Errorf("the condition is %q, want %q", caveat, c.says)
			}
		})
	}
}
