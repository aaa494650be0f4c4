package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagelight/stagelight/analysis/memory"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/settings"
	"github.com/stagelight/stagelight/report/tableview"
	"github.com/stagelight/stagelight/report/view"
)

// These commands show the rebuilt application, and run no rule.
func init() {
	register(
		lister("jobs LOG", "The jobs", tableview.JobList(), nil),
		lister("stages LOG", "The stage attempts", tableview.StageList(), nil),
		inspector("executors LOG", "The executors and the driver", totalsOnly, whole(tableview.Executors)),
		inspector("stage LOG ID", "One stage, as 14 or 14.1: quantiles, slowest tasks, operators", everything, byID(tableview.StageByID)),
		lister("sql LOG [ID]", "The SQL executions, or one with its final plan", tableview.QueryList(), byID(tableview.QueryByID)),
		inspector("settings LOG", "The run's settings beside their defaults, and which had no effect", everything,
			whole(func(app *model.Application) view.View { return tableview.Settings(app, settings.Of(app)) })),
		inspector("memory LOG", "Peak memory against its limits, per executor and for the driver", totalsOnly,
			whole(func(app *model.Application) view.View { return tableview.Memory(app, memory.Of(app)) })),
	)
}

// A viewer picks what to show, given the arguments after LOG.
type viewer func(app *model.Application, args []string) (view.View, error)

func whole(show func(*model.Application) view.View) viewer {
	return func(app *model.Application, _ []string) (view.View, error) { return show(app), nil }
}

// A need is what a command shows of a run that repeats itself, when it is given no id: whether that can be folded, and
// what must then be kept.
type need func(*cobra.Command, *output) (folds bool, kept []model.Ranking)

func everything(*cobra.Command, *output) (bool, []model.Ranking) { return false, nil }

func totalsOnly(*cobra.Command, *output) (bool, []model.Ranking) { return true, nil }

func inspector(use, short string, needed need, view viewer) func() *cobra.Command {
	return func() *cobra.Command {
		var in input
		var out output
		example := "  stagelight " + strings.NewReplacer("LOG", "log.zstd", "[ID]", "3", "ID", "14").Replace(use)
		cmd := &cobra.Command{
			Use: use, Short: short, GroupID: inspectGroup, Args: operands(strings.Fields(use)[1:]...),
			Example: example + "\n" + example + " --format json",
			RunE: func(cmd *cobra.Command, args []string) error {
				folding, folds := model.DefaultFolding(), true
				if folding.Exact = true; len(args) > 1 { // one stage or query needs none of its repetitions
					folding.Keep, _, _ = strings.Cut(args[1], ".")
				} else {
					folds, folding.Rankings = needed(cmd, &out)
				}
				if folds {
					in.folding = &folding
				}
				app, err := in.load(cmd, args[0])
				if err != nil {
					return err
				}
				chosen, err := view(app, args[1:])
				if err != nil {
					return err
				}
				return out.show(cmd, chosen, in.files...)
			},
		}
		in.addFlags(cmd)
		out.addFlags(cmd)
		return cmd
	}
}

// lister makes a command that shows a list or, given an id, one of its items.
func lister(use, short string, list tableview.List, item viewer) func() *cobra.Command {
	return func() *cobra.Command {
		var selection tableview.Selection
		var limit uint32
		shownRows := func(cmd *cobra.Command, out *output) (bool, []model.Ranking) {
			if cmd.Flags().Changed("limit") {
				selection.Limit = cmp.Or(int(limit), tableview.All)
			}
			if out.format == view.Text && out.columns(cmd) > 0 {
				selection = selection.AtTerminal()
			}
			return selection.Limit > 0, list.Rankings(selection)
		}
		cmd := inspector(use, short, shownRows, func(app *model.Application, args []string) (view.View, error) {
			if len(args) > 0 {
				return item(app, args)
			}
			return list.Show(app, selection), nil
		})()
		cmd.Example += "\n  stagelight " + cmd.Name() + " log.zstd --sort " + list.Keys[len(list.Keys)-1] + " --limit 5"
		addChoice(cmd, &selection.Sort, "sort", "", "the `key` to sort by (default duration at a terminal, else id)", list.Keys...)
		cmd.Flags().Uint32Var(&limit, "limit", 0, "show this `number` of rows; 0 is all (default 20 at a terminal, else all)")
		return cmd
	}
}

func byID(show func(*model.Application, string) (view.View, error)) viewer {
	return func(app *model.Application, args []string) (view.View, error) { return show(app, args[0]) }
}
