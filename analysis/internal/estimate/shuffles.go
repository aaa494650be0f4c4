package estimate

import (
	"math"

	"github.com/stagelight/stagelight/analysis/internal/cost"
	"github.com/stagelight/stagelight/analysis/internal/dataflow"
	"github.com/stagelight/stagelight/analysis/internal/tasktime"
	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/analysis/units"
)

// mostOfStage bounds the share of a stage of RDDs that its shuffles take. The log does not time the program's functions.
const mostOfStage = 0.8

// ShuffledSize is about what a shuffle's rows take in memory; 0 if unknown. Spark measures that only for a plan.
func ShuffledSize(shuffle *dataflow.Dataset) int64 {
	if shuffle.Operator != nil {
		bytes, _ := shuffle.Operator.Metric("data size")
		return bytes
	}
	if shuffle.InPython() {
		return cost.PythonObjectFactor * shuffle.Bytes()
	}
	rows, _ := shuffle.Rows()
	return max(cost.CachedObjectFactor*shuffle.Bytes(), cost.MapEntryBytes*rows)
}

// RDDShuffleMS is the most that either end of an RDD's shuffle is taken to cost. Python counts batches, not rows.
func RDDShuffleMS(shuffle *dataflow.Dataset) float64 {
	rows, _ := shuffle.Rows()
	if shuffle.InPython() {
		return cost.SlowestCore * cost.PythonShuffleByteNS * float64(shuffle.Bytes()) / 1e6
	}
	return cost.SlowestCore * (cost.RDDShuffleRecordNS*float64(rows) + cost.RDDShuffleByteNS*float64(shuffle.Bytes())) / 1e6
}

// WritingMS is the task time that went to writing a shuffle.
func WritingMS(shuffle *dataflow.Dataset) float64 {
	if shuffle.Operator != nil {
		return TaskMS(shuffle.Stage, OperatorNS(shuffle.Operator))
	}
	if shuffle.InPython() { // it hashes and batches each row itself
		return min(2*tasktime.SteadyMS(shuffle.Stage)/3, RDDShuffleMS(shuffle)/2)
	}
	return min(tasktime.SteadyMS(shuffle.Stage)/3, RDDShuffleMS(shuffle)/4)
}

// readingMS is the task time that a stage spent on getting a shuffle's rows to a consumer: on reading them, and on
// sorting them if the consumer is a sort, or on grouping them if it is a join of RDDs.
func readingMS(shuffle, consumer *dataflow.Dataset) float64 {
	if shuffle.Operator != nil {
		ns := ShuffleReadNS(shuffle.Operator)
		if consumer.Operator.Is(model.Sort) {
			ns += OperatorNS(consumer.Operator)
		}
		return TaskMS(consumer.Stage, ns)
	}
	most := RDDShuffleMS(shuffle)
	if rows, counted := shuffle.Rows(); counted && consumer.Kind == dataflow.Join {
		most = cost.SlowestCore * (cost.RDDJoinRecordNS*float64(rows) + cost.RDDJoinByteNS*float64(shuffle.Bytes())) / 1e6
	}
	return min(mostOfStage*tasktime.SteadyMS(consumer.Stage), most)
}

// WithoutShuffle merges the stages in which some consumers read a shuffle into the one that writes it. A consumer that is
// a sort goes too. That does not pay if the readers' work would then wait for a few tasks.
func WithoutShuffle(shuffle *dataflow.Dataset, consumers ...*dataflow.Dataset) (r TimeSaved, pays bool) {
	writer, gainedMS := shuffle.Stage, WritingMS(shuffle)
	var readers TimeSaved
	for _, consumer := range consumers {
		reader := consumer.Stage
		if reader == nil {
			return r, false
		}
		movedMS := max(tasktime.SteadyMS(reader)-readingMS(shuffle, consumer)-extraFilesMS(reader, writer), 0)
		// What the writer's tasks cannot take on in the time that they gain stays in the reader, at their pace.
		keep := units.Ratio(max(movedMS-gainedMS, 0)*units.Ratio(tasktime.MSPerTaskMS(writer), tasktime.MSPerTaskMS(reader)), tasktime.SteadyMS(reader))
		if gainedMS = max(gainedMS-movedMS, 0); keep >= 0.8 {
			return r, false
		}
		warmUp := tasktime.WarmUpMS(reader)
		readers.Add(tasktime.Reduce(reader, func(t *model.Task) int64 {
			return t.Duration() - warmUp(t) - int64(keep*float64(int64(t.RunMS)-warmUp(t)))
		}))
	}
	r.Remove(writer, gainedMS)
	r.Stages, r.Change.Stages, r.TaskMS = append(r.Stages, readers.Stages...), append(r.Change.Stages, readers.Change.Stages...), r.TaskMS+readers.TaskMS
	if shuffle.Operator != nil {
		for _, s := range shuffle.Operator.Stages {
			if s.ID != writer.ID && s.Result { // it sampled the keys for a sort
				r.RemoveStage(s)
			}
		}
	}
	return r, len(consumers) > 0
}

// extraFilesMS is what a stage spends on opening files, beyond what the fewer tasks of another stage would.
// Each task opens one for each partition of its shuffle, whatever it writes to them, or else one for the rows that it stores.
func extraFilesMS(s, fewer *model.Stage) float64 {
	written := s.Totals.ShuffleWrite
	openingMS := (float64(written.TimeNS) - cost.SlowestCore*cost.ShuffleWriteByteNS*float64(written.Bytes)) / 1e6
	if s.Totals.Output.Bytes > 0 {
		openingMS = cost.UsualCore * cost.CreateFileNS * float64(s.NumTasks) / 1e6
	}
	return max(openingMS, 0) * max(1-units.Ratio(fewer.NumTasks, s.NumTasks), 0)
}

// CombinedShare is the share of a shuffle's rows that a map-side combine would leave, where their groups are a share of
// them. The rows are taken to lie in random order, which is the worst case.
func CombinedShare(shuffle *dataflow.Dataset, groupShare float64) float64 {
	var tasks float64
	for range shuffle.Tasks() {
		tasks++
	}
	most := max(groupShare*tasks, 1e-9) // if each task had each group
	return most * (1 - math.Exp(-1/most))
}

// AggregatedFirst is what it saves to aggregate a shuffle's rows to a share of them before they are joined. Steps lead
// from the shuffle's consumer to the aggregate that takes the joined rows. That does not pay if the new aggregate costs
// about as much as it saves.
func AggregatedFirst(shuffle *dataflow.Dataset, steps []*dataflow.Dataset, groupShare float64) (r TimeSaved, pays bool) {
	writer, reader, combined := shuffle.Stage, steps[0].Stage, CombinedShare(shuffle, groupShare)
	if shuffle.Operator == nil {
		// In the JVM, combining takes about the time that writing fewer rows saves.
		var writerMS float64
		if shuffle.InPython() {
			writerMS = (1 - combined) * WritingMS(shuffle)
		}
		r.Remove(writer, writerMS)
		r.Remove(reader, (1-groupShare)*readingMS(shuffle, steps[0]))
		return r, true
	}
	count, _ := shuffle.Rows()
	rows, last := float64(count), steps[len(steps)-1].Operator.Aggregate()
	rowNS := cost.AggregateRowNS + cost.AggregateKeyNS + ExpressionNS(last.Functions...)
	writerNS := (1-combined)*OperatorNS(shuffle.Operator) - rows*(rowNS+combined*cost.AggregateGroupNS)
	readerNS := (1-combined)*ShuffleReadNS(shuffle.Operator) - rows*(combined*rowNS+groupShare*cost.AggregateGroupNS)
	wholeNS := OperatorNS(shuffle.Operator) + ShuffleReadNS(shuffle.Operator)
	for _, d := range steps {
		readerNS, wholeNS = readerNS+(1-groupShare)*OperatorNS(d.Operator), wholeNS+OperatorNS(d.Operator)
	}
	r.Remove(writer, TaskMS(writer, max(writerNS, 0)))
	r.Remove(reader, TaskMS(reader, readerNS+min(writerNS, 0)))
	return r, writerNS+readerNS >= wholeNS/3
}

// WithFewerRows leaves some datasets a share of their rows. Of RDDs, only the shuffles show what those rows cost.
func WithFewerRows(keep float64, datasets []*dataflow.Dataset) TimeSaved {
	var work WorkSaved
	for _, d := range datasets {
		if d.Operator != nil {
			work.Scale(keep, d.Operator)
		}
	}
	r := work.Time()
	for _, d := range datasets {
		if d.RDD == nil || d.Kind != dataflow.Shuffle {
			continue
		}
		r.Remove(d.Stage, (1-keep)*min(mostOfStage*tasktime.SteadyMS(d.Stage), RDDShuffleMS(d)))
		for _, consumer := range d.Consumers {
			r.Remove(consumer.Stage, (1-keep)*readingMS(d, consumer))
		}
	}
	return r
}
