package model

import (
	"cmp"
	"math/bits"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"
)

const (
	// packFromTasks is the size of log from which the memory for its tasks counts for more than the time to unpack them.
	packFromTasks = 4 << 10
	// A smaller stage gains little. A larger one would take more memory while it is unpacked than it saves.
	leastPackedTasks, mostPackedTasks = 32, 256 << 10
)

// pack takes a stage whose tasks have all ended. Once the log has proved large, it packs all such stages.
func (b *builder) pack(ended *Stage) {
	if len(ended.tasks) >= leastPackedTasks {
		b.unpacked = append(b.unpacked, ended)
	}
	if b.recordedTasks < packFromTasks {
		return
	}
	for _, s := range b.unpacked {
		if s.packed == nil && len(s.tasks) <= mostPackedTasks {
			sortByLaunch(s.tasks)
			if s.packed = packTasks(s.tasks); cap(s.tasks) > cap(b.spareTasks) {
				b.spareTasks = s.tasks[:0]
			}
			s.tasks = nil
		}
	}
	b.unpacked = b.unpacked[:0]
}

// sortByLaunch takes tasks in the order of their ends. On few cores that leaves each close to its place.
func sortByLaunch(tasks []Task) {
	const near = 8
	compare := func(x, y *Task) int { return cmp.Or(cmp.Compare(x.Start, y.Start), cmp.Compare(x.ID, y.ID)) }
	for i, moves := 1, 0; i < len(tasks); i++ {
		for j := i; j > 0 && compare(&tasks[j], &tasks[j-1]) < 0; j-- {
			tasks[j], tasks[j-1] = tasks[j-1], tasks[j]
			moves++
		}
		if moves > near*i {
			slices.SortFunc(tasks, func(x, y Task) int { return compare(&x, &y) })
			return
		}
	}
}

// packedTasks holds each field of a stage's tasks as a column, in as few bytes as its values differ by.
type packedTasks struct {
	count      int
	first      Task
	span       Span // from the first launch to the last end
	ms         int64
	hasSuccess bool
	columns    []taskColumn

	mu       sync.Mutex
	unpacked atomic.Pointer[weak.Pointer[Task]] // the first of count
}

type taskColumn struct {
	offset uintptr // of the field in a Task
	least  uint64
	data   unsafe.Pointer // the first of count numbers, each the excess over least
	unpack func(c *taskColumn, block []Task, from int)
}

// A taskField is a number in a Task.
type taskField struct {
	offset uintptr
	pack   func(tasks []Task, offset uintptr) (taskColumn, bool)
}

var taskFields = fieldsOf(reflect.TypeFor[Task](), 0)

func fieldsOf(t reflect.Type, base uintptr) (fields []taskField) {
	for f := range t.Fields() {
		switch offset := base + f.Offset; f.Type.Kind() {
		case reflect.Struct:
			fields = append(fields, fieldsOf(f.Type, offset)...)
		case reflect.Int64:
			fields = append(fields, taskField{offset, packField[uint64]})
		case reflect.Int32:
			fields = append(fields, taskField{offset, packField[uint32]})
		case reflect.Uint8, reflect.Bool:
			fields = append(fields, taskField{offset, packField[uint8]})
		default:
			panic("model: cannot pack Task." + f.Name)
		}
	}
	return fields
}

type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

func fieldAt[F unsigned](t *Task, offset uintptr) *F {
	return (*F)(unsafe.Add(unsafe.Pointer(t), offset))
}

func packTasks(tasks []Task) *packedTasks {
	plain := Stage{tasks: tasks}
	p := &packedTasks{count: len(tasks), first: tasks[0], span: tasks[0].Span, ms: plain.TaskMS(), hasSuccess: plain.HasSuccess()}
	for i := range tasks {
		p.span = Span{min(p.span.Start, tasks[i].Start), max(p.span.End, tasks[i].End)}
	}
	var columns [32]taskColumn
	varying := columns[:0]
	for _, f := range taskFields {
		if c, varies := f.pack(tasks, f.offset); varies {
			varying = append(varying, c)
		}
	}
	p.columns = slices.Clone(varying)
	return p
}

// packField makes no column for a field that is the same in all tasks, since the first task has it.
func packField[F unsigned](tasks []Task, offset uintptr) (c taskColumn, varies bool) {
	least, most := ^F(0), F(0)
	for i := range tasks {
		value := *fieldAt[F](&tasks[i], offset)
		least, most = min(least, value), max(most, value)
	}
	switch width := bits.Len64(uint64(most - least)); {
	case width == 0:
		return c, false
	case width <= 8:
		return packColumn[F, uint8](tasks, offset, least), true
	case width <= 16:
		return packColumn[F, uint16](tasks, offset, least), true
	case width <= 32:
		return packColumn[F, uint32](tasks, offset, least), true
	}
	return packColumn[F, uint64](tasks, offset, least), true
}

// packColumn stores a field of type F as numbers of type N.
func packColumn[F, N unsigned](tasks []Task, offset uintptr, least F) taskColumn {
	data := make([]N, len(tasks))
	for i := range tasks {
		data[i] = N(*fieldAt[F](&tasks[i], offset) - least)
	}
	return taskColumn{offset, uint64(least), unsafe.Pointer(&data[0]), unpackColumn[F, N]}
}

func unpackColumn[F, N unsigned](c *taskColumn, block []Task, from int) {
	data, least, offset := unsafe.Slice((*N)(c.data), from+len(block))[from:], F(c.least), c.offset
	for i, excess := range data[:len(block)] {
		*fieldAt[F](&block[i], offset) = least + F(excess)
	}
}

// held returns the tasks if they are still unpacked.
func (p *packedTasks) held() []Task {
	if pointer := p.unpacked.Load(); pointer != nil {
		if first := pointer.Value(); first != nil {
			return unsafe.Slice(first, p.count)
		}
	}
	return nil
}

func (p *packedTasks) tasks() []Task {
	p.mu.Lock()
	defer p.mu.Unlock()
	tasks := p.held()
	if tasks == nil {
		tasks = make([]Task, p.count)
		for from := 0; from < len(tasks); from += len(taskBlock{}) {
			block := tasks[from:min(from+len(taskBlock{}), len(tasks))]
			p.fillConstants(block)
			p.unpack(block, from)
		}
		p.unpacked.Store(new(weak.Make(&tasks[0])))
	}
	return tasks
}

// fillConstants sets the fields that have no column.
func (p *packedTasks) fillConstants(block []Task) {
	for i := range block {
		block[i] = p.first
	}
}

// unpack sets the other fields.
func (p *packedTasks) unpack(block []Task, from int) {
	for i := range p.columns {
		p.columns[i].unpack(&p.columns[i], block, from)
	}
}
