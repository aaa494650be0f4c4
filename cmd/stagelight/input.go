package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/stagelight/stagelight/analysis"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/eventlog"
	"github.com/stagelight/stagelight/eventlog/remote"
)

// input holds the flags of a command that reads one log.
type input struct {
	app, statement string
	// folding is nil for a command that needs every job, stage and task.
	folding *model.Folding
	noFold  bool
	// find sets log, and the files that it was chosen from. No output may replace those.
	log    *eventlog.Log
	files  []string
	client *remote.Client
}

func (in *input) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.app, "app", "", "the application's `id` or name, if LOG contains several")
}

// addStatementFlag is for a command that can take one statement for the whole run.
func (in *input) addStatementFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&in.statement, "statement", "", "take only the statement, job group or job tag with this `name`, as if it were the run")
}

// addFoldFlag is for a command that can do with a sample of a run's repetitions.
func (in *input) addFoldFlag(cmd *cobra.Command) {
	in.folding = new(model.DefaultFolding())
	cmd.Flags().BoolVar(&in.noFold, "no-fold", false, "keep every repetition of a long stream or loop, which takes far more memory")
}

// find returns the log that a LOG argument means, with notices about the choice.
func (in *input) find(cmd *cobra.Command, path string) (*eventlog.Log, []eventlog.Warning, error) {
	var logs []*eventlog.Log
	var err error
	in.client = newClient(cmd)
	switch path = plainPath(path); {
	case path == "-":
		in.files = []string{os.Stdin.Name()} // it may be redirected from a file
		logs, err = interruptible(cmd, func() ([]*eventlog.Log, error) { return eventlog.FromReader("standard input", cmd.InOrStdin()) })
	case eventlog.IsAddress(path):
		logs, err = interruptible(cmd, func() ([]*eventlog.Log, error) { return in.client.Find(cmd.Context(), path, in.app) })
	default:
		logs, err = interruptible(cmd, func() ([]*eventlog.Log, error) { return eventlog.Find(path) })
	}
	if err != nil {
		return nil, nil, err
	}
	for _, log := range logs {
		in.files = append(in.files, log.Files()...)
	}
	log, notices, err := eventlog.Pick(logs, in.app)
	for i := range notices {
		notices[i].Message = analysis.Redact(notices[i].Message)
	}
	in.log = log
	return log, notices, err
}

// load rebuilds the application, and tells the user what is wrong with its log.
func (in *input) load(cmd *cobra.Command, path string) (*model.Application, error) {
	log, notices, err := in.find(cmd, path)
	if err != nil {
		return nil, err
	}
	defer limitHeapGrowth(log)()
	bar := in.progress(cmd, "reading")
	var app *model.Application
	if options := (eventlog.ReadOptions{Progress: bar.add}); in.folding == nil || in.noFold || cmd.Flags().Changed("statement") {
		app, err = model.Load(cmd.Context(), log, options)
	} else {
		app, err = model.LoadFolded(cmd.Context(), log, options, *in.folding)
	}
	bar.finish()
	if err != nil {
		return nil, err
	}
	app.Warnings = append(notices, app.Warnings...)
	for _, warning := range app.Warnings {
		tell(cmd.ErrOrStderr(), "warning: %s", warning.Message)
	}
	if cmd.Flags().Changed("statement") {
		statement, err := app.FindStatement(in.statement)
		if err != nil {
			return nil, fmt.Errorf("--statement: %w", err)
		}
		app.Narrow(statement)
	}
	return app, nil
}

// open reads one more file after find, such as the driver's log. If it is missing, the error matches fs.ErrNotExist.
func (in *input) open(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if eventlog.IsAddress(path) {
		return in.client.Open(cmd.Context(), path)
	}
	return os.Open(path)
}

// nameOf is what to call a file that open has read. It leaves out the credentials in an address.
func (in *input) nameOf(path string) string {
	if name, err := in.client.Name(path); err == nil {
		return name
	}
	return path
}

// progress is a bar for the stored bytes of the log that find chose.
func (in *input) progress(cmd *cobra.Command, doing string) *progress {
	return newProgress(cmd.ErrOrStderr(), in.log.Size, doing, progressbar.OptionShowBytes(in.log.Size == 0))
}

// holdsLog reports whether a path is a regular file with an event log in it.
func holdsLog(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, err := eventlog.Find(path)
	return err == nil
}

// ownsProcess is set by main. Tests run many commands in one process, whose collector is not a command's to set.
var ownsProcess bool

// limitHeapGrowth keeps the heap of a log that may be large from doubling between collections. Those are cheap,
// since task records hold no pointers; but on a small log they would show in the time.
// The function that it returns is for when the log is read: it has the reader's buffers collected.
func limitHeapGrowth(log *eventlog.Log) (whenRead func()) {
	const largeBytes, growthPercent = 4 << 20, 35
	if !ownsProcess || log.Size > 0 && log.Size < largeBytes || os.Getenv("GOGC") != "" {
		return func() {}
	}
	debug.SetGCPercent(growthPercent)
	return func() { go runtime.GC() }
}

// interruptible returns at Ctrl-C, even if work is waiting for a pipe.
func interruptible[T any](cmd *cobra.Command, work func() (T, error)) (T, error) {
	var value, nothing T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-cmd.Context().Done():
		return nothing, cmd.Context().Err()
	}
}
