package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
	"github.com/stagelight/stagelight/eventlog"
	"github.com/stagelight/stagelight/report/doc"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// Run holds the arguments that choose a run.
type Run struct {
	Log       string `json:"log" jsonschema:"the path or address of the run's event log, as list_runs gives it"`
	App       string `json:"app,omitempty" jsonschema:"the application's id or name, if the log holds several"`
	Statement string `json:"statement,omitempty" jsonschema:"take only the statement, dbt model or job group of this name, as if it were the run"`
	Source    string `json:"source,omitempty" jsonschema:"the folder of the program that ran; with it, findings have their lines and edits"`

	// The repetitions of a long run are folded, unless whole is set. The stage or query with the id in keep is not,
	// nor with longest are the longest stages and queries.
	whole, longest bool
	keep           string
}

// A cachedRun spares reading a log again for each question about it.
type cachedRun struct {
	run      Run
	size     int64
	modified time.Time
	usual    bool // it is folded as for analyze
	app      *model.Application
	result   func() *analysis.Result // without the program; worked out when first asked for
}

// analyze keeps the results of the last two runs, as a diff needs. The program is always read anew, since an agent edits it.
func (s *server) analyze(ctx context.Context, run Run) (*analysis.Result, error) {
	logs, err := s.places.find(ctx, run.Log, run.App)
	if err != nil {
		return nil, err
	}
	log, notices, err := eventlog.Pick(logs, run.App)
	if err != nil {
		return nil, err
	}
	key := cachedRun{run: Run{Log: run.Log, App: run.App, Statement: run.Statement}, size: log.Size, modified: log.ModTime}
	key.usual = !run.whole && !run.longest && run.keep == ""
	at := slices.IndexFunc(s.recent, func(c cachedRun) bool {
		return c.run == key.run && c.size == key.size && c.modified.Equal(key.modified) && !log.InProgress &&
			(c.app.Folded.Jobs == 0 || c.usual && key.usual)
	})
	if at >= 0 {
		key = s.recent[at]
	} else {
		app, err := load(ctx, log, notices, run)
		if err != nil {
			return nil, err
		}
		key.app, key.result = app, sync.OnceValue(func() *analysis.Result { return analysis.Analyze(app, s.Options) })
		s.recent = append(slices.Clone(s.recent[max(len(s.recent)-1, 0):]), key)
	}
	if run.Source == "" {
		return key.result(), nil
	}
	return s.withSource(analysis.Analyze(key.app, s.Options), run.Source)
}

func load(ctx context.Context, log *eventlog.Log, notices []eventlog.Warning, run Run) (app *model.Application, err error) {
	if folding := model.DefaultFolding(); run.whole || run.Statement != "" {
		app, err = model.Load(ctx, log, eventlog.ReadOptions{})
	} else {
		folding.Keep, folding.Exact = run.keep, run.keep != "" || run.longest
		if run.longest {
			folding.Rankings = slices.Concat(tableview.StageList().Rankings(longestItems), tableview.QueryList().Rankings(longestItems))
		}
		app, err = model.LoadFolded(ctx, log, eventlog.ReadOptions{}, folding)
	}
	if err != nil {
		return nil, err
	}
	for _, notice := range notices {
		notice.Message = analysis.Redact(notice.Message)
		app.Warnings = append(app.Warnings, notice)
	}
	if run.Statement != "" {
		chosen, err := app.FindStatement(run.Statement)
		if err != nil {
			return nil, err
		}
		app.Narrow(chosen)
	}
	return app, nil
}

func (s *server) withSource(result *analysis.Result, folder string) (*analysis.Result, error) {
	folder, err := s.places.local(folder)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, fmt.Errorf("source takes a folder: %w", err)
	}
	defer func() { _ = root.Close() }() // it was only read
	notes, err := result.AttachSource(root)
	result.Warnings = slices.Clone(result.Warnings)
	for _, note := range notes {
		result.Warnings = append(result.Warnings, eventlog.Warning{Kind: eventlog.Notice, Message: note})
	}
	return result, err
}

// withWarnings puts what a command writes to standard error in front of a view's text.
func withWarnings(v view.View, results ...*analysis.Result) view.View {
	rest := v.Print
	v.Print = func(p view.Printer) {
		for _, r := range results {
			for _, warning := range r.Warnings {
				p.Note("Warning:", warning.Message)
			}
		}
		rest(p)
	}
	return v
}

type listArgs struct {
	Answer
	In       string `json:"in,omitempty" jsonschema:"search only this folder or address"`
	Contains string `json:"contains,omitempty" jsonschema:"list only the logs whose path has this text"`
	Offset   int    `json:"offset,omitempty" jsonschema:"skip this many of the newest logs"`
}

// A listedRun has only the log's facts if that was too large to read for a list.
type listedRun struct {
	Log        string    `json:"log"`
	Bytes      int64     `json:"bytes"`
	Modified   time.Time `json:"modified_time"`
	App        string    `json:"app,omitempty"`
	Name       string    `json:"name,omitempty"`
	DurationMS int64     `json:"duration_ms,omitempty"`
	FailedJobs int       `json:"failed_jobs,omitempty"`
}

// A list has listedRuns logs, and reads those of up to readBytes.
const listedRuns, readBytes = 20, 8 * units.MiB

func (s *server) listRuns(ctx context.Context, args listArgs) (view.View, error) {
	walks, err := s.places.walks(ctx, args.In)
	if err != nil {
		return view.View{}, err
	}
	var logs []*eventlog.Log
	var problems []error
	for _, walk := range walks {
		for log, err := range walk {
			if err != nil {
				problems = append(problems, err)
			} else if strings.Contains(log.Name, args.Contains) {
				logs = append(logs, log)
			}
		}
	}
	if len(logs) == 0 && len(problems) > 0 {
		return view.View{}, problems[0]
	}
	slices.SortStableFunc(logs, func(x, y *eventlog.Log) int { return y.ModTime.Compare(x.ModTime) })
	from := min(max(args.Offset, 0), len(logs))
	to := min(from+listedRuns, len(logs))
	runs := view.Each(logs[from:to], func(log *eventlog.Log) listedRun { return describeLog(ctx, log) })
	return view.View{Data: func() any { return runs }, Print: func(p view.Printer) {
		p.Say("Found %s. The newest come first.", units.Plural(len(logs), "log"))
		p.Table(doc.Table{Columns: doc.Columns("Written", ">Duration", ">Failed jobs", "Name", "App", "Log"), Rows: view.Each(runs, func(r listedRun) []doc.Cell {
			return doc.Row(r.Modified.UTC().Format("2006-01-02 15:04"), view.OrNone(r.DurationMS, units.Duration), view.OrNone(int64(r.FailedJobs), units.Count),
				cmp.Or(units.Clip(r.Name, 50), "not read: "+units.Bytes(r.Bytes)), cmp.Or(r.App, view.None), r.Log)
		})})
		if to < len(logs) {
			p.Say("For older ones, call again with offset=%d.", to)
		}
		if len(problems) > 0 {
			p.Say("Skipped %s, such as %s.", units.Plural(len(problems), "unusable file"), analysis.Redact(problems[0].Error()))
		}
	}}, nil
}

func describeLog(ctx context.Context, log *eventlog.Log) listedRun {
	r := listedRun{Log: analysis.Redact(log.Path), Bytes: log.Size, Modified: log.ModTime}
	if log.Size == 0 || log.Size > readBytes || log.Contents != nil {
		return r
	}
	if app, err := load(ctx, log, nil, Run{}); err == nil { // analyze gives the error
		r.App, r.Name, r.DurationMS = app.ID, app.Name, app.Duration()
		for _, job := range app.Jobs {
			if job.Status == model.Failed {
				r.FailedJobs++
			}
		}
	}
	return r
}
