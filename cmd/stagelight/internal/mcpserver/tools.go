package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/diff"
	"github.com/stagelight/stagelight/analysis/fix"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/profile"
	"github.com/stagelight/stagelight/eventlog"
	"github.com/stagelight/stagelight/report/diffview"
	"github.com/stagelight/stagelight/report/fleetview"
	"github.com/stagelight/stagelight/report/profileview"
	"github.com/stagelight/stagelight/report/runview"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

func (s *server) addTools(protocol *mcp.Server) {
	addTool(s, protocol, "list_runs", "List the Spark event logs that this server may read, newest first, with each run's name and duration.", s.listRuns)
	addTool(s, protocol, "analyze", "Why a run failed, where its time went, and its numbered findings, ranked by the time that a fix saves.", ofRun(s, showAnalysis))
	addTool(s, protocol, "finding", "One finding, in JSON, with its evidence, its fixes and their safety. With source, also the edits as a patch for git apply.", ofRun(s, showFinding))
	addTool(s, protocol, "stage", "One stage: its task quantiles, slowest tasks and operators. Without an id, the longest stages.", ofRun(s, itemOr(tableview.StageByID, tableview.StageList())))
	addTool(s, protocol, "query", "One SQL execution with its final plan and metrics. Without an id, the longest ones.", ofRun(s, itemOr(tableview.QueryByID, tableview.QueryList())))
	addTool(s, protocol, "profile", "Which join, table, statement or line took the time, and each one's bottleneck.", ofRun(s, showProfile))
	addTool(s, protocol, "diff", "Why one run was slower or faster than an earlier one.", s.showDiff)
	addTool(s, protocol, "whatif", "Predict a run's duration and core-hours on other cluster sizes.", ofRun(s, showWhatIf))
	if s.History != nil {
		addTool(s, protocol, "job_history", "A recurring job's latest runs, with their logs, and its unresolved problems. Without a job, the jobs of the store.", s.showHistory)
	}
}

func (r Run) run() Run { return r }

// ofRun makes a tool of a function that shows something of an analyzed run.
func ofRun[Args interface{ run() Run }](s *server, show func(*analysis.Result, Args) (view.View, error)) func(context.Context, Args) (view.View, error) {
	return func(ctx context.Context, args Args) (view.View, error) {
		result, err := s.analyze(ctx, args.run())
		if err != nil {
			return view.View{}, err
		}
		v, err := show(result, args)
		return withWarnings(v, result), err
	}
}

type analyzeArgs struct {
	Run
	Answer
	All bool `json:"all,omitempty" jsonschema:"also show the minor findings in full"`
}

func showAnalysis(r *analysis.Result, args analyzeArgs) (view.View, error) {
	return runview.Analysis(r, args.All), nil
}

type findingArgs struct {
	Run
	Answer
	Number int    `json:"number,omitempty" jsonschema:"the finding's number in the answer of analyze; 1 if left out"`
	ID     string `json:"id,omitempty" jsonschema:"the finding's id, in place of its number"`
}

func showFinding(r *analysis.Result, args findingArgs) (view.View, error) {
	at, asked := cmp.Or(args.Number, 1)-1, strconv.Itoa(cmp.Or(args.Number, 1))
	if args.ID != "" {
		at, asked = slices.IndexFunc(r.Findings, func(f analysis.Finding) bool { return f.ID == args.ID }), strconv.Quote(args.ID)
	}
	if at < 0 || at >= len(r.Findings) {
		return view.View{}, fmt.Errorf("there is no finding %s; the run has %d", asked, len(r.Findings))
	}
	patch := r.PatchOf(r.Findings[at].ID)
	answer := findingAnswer{Patch: patch.Text, Finding: r.Brief().Findings[at], Warnings: r.Warnings}
	for _, applied := range patch.Applied {
		answer.Safety, answer.Caveat = applied.Safety, applied.Caveat
	}
	for _, left := range patch.LeftOut {
		answer.NoPatch = left.Reason
	}
	if patch.Text == "" && answer.NoPatch == "" {
		answer.NoPatch = "its fixes are settings, or changes that the log cannot spell out; follow their text"
		if args.Source == "" {
			answer.NoPatch = "no source was given"
		}
	}
	return view.View{Data: func() any { return answer }}, nil
}

// A findingAnswer is always JSON, which keeps a patch exact.
type findingAnswer struct {
	Patch    string             `json:"patch,omitempty"`
	Safety   fix.Safety         `json:"patch_safety,omitempty"`
	Caveat   string             `json:"patch_keeps_the_result_only_if,omitempty"`
	NoPatch  string             `json:"no_patch_because,omitempty"`
	Finding  analysis.Finding   `json:"finding"`
	Warnings []eventlog.Warning `json:"warnings,omitempty"`
}

func (a findingArgs) answer() Answer { return Answer{JSON: true, Page: a.Page} }

type itemArgs struct {
	Run
	Answer
	ID      *int64 `json:"id,omitempty" jsonschema:"its number in Spark"`
	Attempt *int64 `json:"attempt,omitempty" jsonschema:"of a stage, from 0; the last if left out"`
}

func (a itemArgs) run() Run {
	if a.longest = a.ID == nil; !a.longest {
		a.keep = fmt.Sprint(*a.ID)
	}
	return a.Run
}

// listedItems is how many stages, queries or entries of a profile an answer has by default.
const listedItems = 20

var longestItems = tableview.Selection{Sort: "duration", Limit: listedItems}

func itemOr(item func(*model.Application, string) (view.View, error), list tableview.List) func(*analysis.Result, itemArgs) (view.View, error) {
	return func(r *analysis.Result, args itemArgs) (view.View, error) {
		if args.ID == nil {
			return list.Show(r.Model, longestItems), nil
		}
		if args.Attempt != nil {
			return item(r.Model, fmt.Sprintf("%d.%d", *args.ID, *args.Attempt))
		}
		return item(r.Model, fmt.Sprint(*args.ID))
	}
}

type profileArgs struct {
	Run
	Answer
	By    profile.Grouping `json:"by,omitempty" jsonschema:"work (the default), query, stage, table, statement or line"`
	Limit uint16           `json:"limit,omitempty" jsonschema:"how many entries to show; 20 if left out"`
}

func (a profileArgs) run() Run {
	a.whole = a.By == profile.ByQuery || a.By == profile.ByStage
	return a.Run
}

func showProfile(r *analysis.Result, args profileArgs) (view.View, error) {
	by := cmp.Or(args.By, profile.ByWork)
	if !slices.Contains(profile.Groupings(), by) {
		return view.View{}, fmt.Errorf("by takes one of %v", profile.Groupings())
	}
	return profileview.Profile(r, by, cmp.Or(int(args.Limit), listedItems)), nil
}

type whatIfArgs struct {
	Run
	Answer
	Cores []int64 `json:"cores,omitempty" jsonschema:"total core counts to try; sizes around the recorded one if left out"`
}

func showWhatIf(r *analysis.Result, args whatIfArgs) (view.View, error) {
	scaling, err := r.WhatIf(args.Cores...)
	if err != nil {
		return view.View{}, err
	}
	return runview.WhatIf(r, scaling), nil
}

type diffArgs struct {
	Run
	Answer
	Before    string `json:"before" jsonschema:"the log of the earlier run; log is that of the later"`
	BeforeApp string `json:"before_app,omitempty" jsonschema:"the earlier application's id or name, if its log holds several"`
}

func (s *server) showDiff(ctx context.Context, args diffArgs) (view.View, error) {
	before, err := s.analyze(ctx, Run{Log: args.Before, App: args.BeforeApp, Statement: args.Statement, whole: true})
	if err != nil {
		return view.View{}, err
	}
	args.whole = true
	after, err := s.analyze(ctx, args.Run)
	if err != nil {
		return view.View{}, err
	}
	return withWarnings(diffview.Diff(diff.Compare(before, after), false), before, after), nil
}

type historyArgs struct {
	Answer
	Job string `json:"job,omitempty" jsonschema:"the job's name; * stands for any text"`
}

func (s *server) showHistory(ctx context.Context, args historyArgs) (view.View, error) {
	h, err := s.History(ctx, args.Job)
	if err != nil {
		return view.View{}, err
	}
	jobs, err := h.Overview()
	return fleetview.Jobs(jobs), err
}
