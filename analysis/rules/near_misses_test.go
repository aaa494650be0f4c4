package rules

import (
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/internal/logtest"
)

func TestARewriteIsNotProposedWhereItWouldChangeTheResult(t *testing.T) {
	for name, c := range map[string]struct{ log, old, replacement, advice string }{
		"the neighbour is of another group": {"needless_shuffle_neighbours", "Project [gauge#24L, (n#27", "Project [(gauge#99L + 1) AS gauge#24L, (n#27", "lag()"},
		"the write has other values":        {"recompute_written", "card#22, line#23, (cast(seconds#21 as double) / 60.0)", "card#22, line#23, (cast(seconds#21 as double) / 6.0)", "Read that back"},
		"the write appends":                 {"recompute_written", "], Overwrite, [", "], Append, [", "Read that back"},
		"an option sets the files' size":    {"needless_shuffle_split_write", "Parquet, [path=", "Parquet, [maxRecordsPerFile=20000, path=", "Remove the repartition"},
		"a later query sorts the same way":  {"needless_shuffle_sorted_write", `"HashAggregate","simpleString":"HashAggregate(keys=[], functions=[sum(so_far#174L), count(1)])`, `"Sort","simpleString":"Sort [ticket#157L ASC NULLS FIRST], true, 0`, "Remove the sort"},
	} {
		if found := asJSON(t, analyze(logtest.Altered(t, c.log+".fault", c.old, c.replacement)).Findings); strings.Contains(found, c.advice) {
			t.Errorf("%s: %s", name, found)
		}
	}
}
