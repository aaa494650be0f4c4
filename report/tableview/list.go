package tableview

import (
	"fmt"
	"slices"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/report/view"
)

// A List is a table whose rows can be sorted and limited.
type List struct {
	// Keys are what it can be sorted by.
	Keys []string
	Show func(*model.Application, Selection) view.View
	// Rankings let a long run be folded, and still give the whole run's rows for a selection that has a limit.
	Rankings func(Selection) []model.Ranking
}

// JobList lists an application's jobs.
func JobList() List { return List{jobListing.keys(), showJobs, jobListing.rankings} }

// StageList lists an application's stage attempts.
func StageList() List { return List{stageListing.keys(), showStages, stageListing.rankings} }

// QueryList lists an application's SQL executions.
func QueryList() List { return List{queryListing.keys(), showQueries, queryListing.rankings} }

// StageByID shows the last attempt of a stage, unless the id names one, as 14.1 does.
func StageByID(app *model.Application, id string) (view.View, error) {
	for _, s := range slices.Backward(app.Stages) {
		if id == fmt.Sprint(s.ID) || id == fmt.Sprintf("%d.%d", s.ID, s.Attempt) {
			return Stage(app, s), nil
		}
	}
	return view.View{}, fmt.Errorf("the log has no stage %q; `stagelight stages LOG` lists them", id)
}

// QueryByID shows one SQL execution.
func QueryByID(app *model.Application, id string) (view.View, error) {
	for _, q := range app.Queries {
		if id == fmt.Sprint(q.ID) {
			return Query(app, q), nil
		}
	}
	return view.View{}, fmt.Errorf("the log has no SQL execution %q; `stagelight sql LOG` lists them", id)
}
