package model

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/stagelight/stagelight/analysis/internal/redact"
	"github.com/stagelight/stagelight/eventlog"
)

// Load reads a log and rebuilds its application. Its errors are those of eventlog.Read, and one for a log without times.
func Load(ctx context.Context, log *eventlog.Log, options eventlog.ReadOptions) (*Application, error) {
	return newBuilder().load(ctx, log, options)
}

// LoadFolded is Load in bounded memory, for a run that may repeat itself very often.
func LoadFolded(ctx context.Context, log *eventlog.Log, options eventlog.ReadOptions, folding Folding) (*Application, error) {
	b := newBuilder()
	b.folder = newFolder(b, folding)
	return b.load(ctx, log, options)
}

func (b *builder) load(ctx context.Context, log *eventlog.Log, options eventlog.ReadOptions) (*Application, error) {
	b.app.SparkVersion, b.app.InProgress = log.SparkVersion, log.InProgress
	warnings, err := eventlog.Read(ctx, log, options, b.add)
	if err != nil {
		return nil, err
	}
	if b.seen.Start == 0 && len(b.endedTasks) > 0 {
		return nil, fmt.Errorf("no event of %s has a time that can be read; if a tool has turned its numbers into text, use the log that Spark wrote", log.Name)
	}
	b.app.Warnings = warnings
	return b.finish(), nil
}

type stageKey struct{ id, attempt int32 }

// A builder turns events into an Application. Like the History Server it keeps sets of live jobs, stages
// and tasks, and an event changes the counters only of those that are live.
type builder struct {
	app     *Application
	secrets redact.Redactor
	system  Settings
	hadoop  eventlog.HadoopProperties

	connectJobs   bool // a client of Spark Connect has run a job
	started       bool
	startTime     int64
	endTime       int64
	seen          Span  // from the first to the last instant in any event
	stepBack      int64 // the furthest that anything ended before it began
	scaledRunTime bool  // run times are multiplied by the task's cores

	jobs            map[int32]*Job
	liveJobs        map[int32]*liveJob
	jobsOfStage     map[int32][]*liveJob // the live jobs that list a stage id
	stages          map[stageKey]*Stage
	liveStages      map[stageKey]*liveStage
	activeStages    int
	liveTasks       map[int64]liveTask
	endedTasks      bitSet
	recordedTasks   int
	unpacked        []*Stage // that have ended
	spareTasks      []Task   // the room of a stage that was packed
	executors       map[string]*Executor
	queries         map[int64]*Query
	parsed          *sync.Map
	streams         map[string]*Stream
	caches          map[int32]*Cache
	broadcasts      map[int64]int64
	broadcastPieces bitSet // of broadcast id and piece
	profiles        map[int32]*ResourceProfile

	lost   lostEvents
	kinds  map[string]OperatorKind // by name
	folder *folder                 // nil if nothing is to be folded
}

func newBuilder() *builder {
	return &builder{
		app: &Application{}, kinds: map[string]OperatorKind{},
		jobs: map[int32]*Job{}, liveJobs: map[int32]*liveJob{}, jobsOfStage: map[int32][]*liveJob{},
		stages: map[stageKey]*Stage{}, liveStages: map[stageKey]*liveStage{},
		liveTasks: map[int64]liveTask{}, endedTasks: bitSet{},
		executors: map[string]*Executor{}, queries: map[int64]*Query{}, parsed: &sync.Map{}, streams: map[string]*Stream{},
		caches: map[int32]*Cache{}, broadcasts: map[int64]int64{}, broadcastPieces: bitSet{}, profiles: map[int32]*ResourceProfile{},
	}
}

func (b *builder) add(event eventlog.Event) {
	if b.folder.Repeats(event) {
		return
	}
	switch e := event.(type) {
	case *eventlog.TaskStart:
		b.taskStart(e)
	case *eventlog.TaskEnd:
		b.taskEnd(e)
	case *eventlog.JobStart:
		b.jobStart(e)
	case *eventlog.JobEnd:
		b.jobEnd(e)
	case *eventlog.StageSubmitted:
		b.stageSubmitted(&e.Stage)
	case *eventlog.StageCompleted:
		b.stageCompleted(&e.Stage)

	case *eventlog.LogStart:
		b.app.SparkVersion = cmp.Or(e.SparkVersion, b.app.SparkVersion)
		b.scaledRunTime = b.app.Since(4, 1)
	case *eventlog.ApplicationStart:
		b.app.ID, b.app.Attempt, b.app.Name, b.app.User = e.ID, e.Attempt, e.Name, e.User
		b.started, b.startTime = true, b.instant(e.Time)
	case *eventlog.ApplicationEnd:
		b.app.Ended, b.app.ExitCode, b.endTime = true, e.ExitCode, b.instant(e.Time)
	case *eventlog.EnvironmentUpdate:
		b.app.Settings, b.system, b.hadoop = e.Spark, e.System, e.Hadoop
		b.secrets.Learn(e.Spark)
		b.secrets.Learn(e.System)
	case *eventlog.ResourceProfileAdded:
		b.profileAdded(e)

	case *eventlog.ExecutorAdded:
		b.executorAdded(e)
	case *eventlog.BlockManagerAdded:
		b.blockManagerAdded(e)
	case *eventlog.ExecutorRemoved:
		b.executorRemoved(e)
	case *eventlog.StageExecutorMetrics:
		b.sampled(e.ExecutorID, &e.Metrics)
		if s := b.stages[stageKey{e.StageID, e.StageAttempt}]; s != nil && e.ExecutorID != "driver" {
			raisePeaks(&s.Peaks, &e.Metrics)
		}
	case *eventlog.ExecutorMetricsUpdate:
		for i := range e.Updates {
			b.sampled(e.ExecutorID, &e.Updates[i].Metrics)
		}
	case *eventlog.BlockUpdated:
		b.blockUpdated(e)
	case *eventlog.UnpersistRDD:
		b.cache(e.RDDID).Released = true

	case *eventlog.SQLExecutionStart:
		b.queryStart(e)
	case *eventlog.SQLPlanUpdate:
		b.queryPlan(e)
	case *eventlog.SQLMetricsAdded:
		b.queryMetricsAdded(e)
	case *eventlog.SQLDriverMetrics:
		b.queryMetrics(e)
	case *eventlog.SQLExecutionEnd:
		b.queryEnd(e)

	case *eventlog.StreamStarted:
		b.stream(e.ID, e.Name)
	case *eventlog.StreamProgress:
		b.streamProgress(e)
	case *eventlog.StreamTerminated:
		s := b.stream(e.ID, "")
		s.Error, s.Ended = condense(e.Exception), b.seen.End
	}
}

// instant notes a logged time and returns it, or 0 if it is absent or absurd.
func (b *builder) instant(t int64) int64 {
	if t <= 0 || t > maxInstant {
		return 0
	}
	if b.seen.Start == 0 || t < b.seen.Start {
		b.seen.Start = t
	}
	b.seen.End = max(b.seen.End, t)
	return t
}
