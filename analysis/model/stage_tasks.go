package model

import "sync"

// Tasks returns the stage's task attempts in order of launch. Do not change them. In a large log they are unpacked
// for the call, and stay so for as long as a caller holds on to any of them.
func (s *Stage) Tasks() []Task {
	if s.packed == nil {
		return s.tasks
	}
	return s.packed.tasks()
}

// EachTask yields the Tasks.
func (s *Stage) EachTask(yield func(*Task) bool) {
	tasks := s.Tasks()
	for i := range tasks {
		if !yield(&tasks[i]) {
			return
		}
	}
}

// ScanTasks is EachTask for a loop that keeps no task beyond its turn. On a large log that is several times as fast.
func (s *Stage) ScanTasks(yield func(*Task) bool) {
	r := s.ReadTasks()
	defer r.Close()
	for i := range s.TaskCount() {
		if !yield(r.At(i)) {
			return
		}
	}
}

// A TaskReader gives a stage's tasks by their place in Tasks, and unpacks only those near the one asked for.
type TaskReader struct {
	packed *packedTasks
	block  *taskBlock
	from   int
	ready  []Task // those from that place on
}

// A taskBlock stays in the processor's first cache from one column to the next.
type taskBlock [128]Task

var taskBlocks = sync.Pool{New: func() any { return new(taskBlock) }}

// ReadTasks returns a reader, which is to be closed.
func (s *Stage) ReadTasks() TaskReader {
	if s.packed == nil {
		return TaskReader{ready: s.tasks}
	}
	return TaskReader{packed: s.packed, ready: s.packed.held()}
}

// At returns a task that is valid until the reader's next call.
func (r *TaskReader) At(i int) *Task {
	if uint(i-r.from) >= uint(len(r.ready)) {
		r.seek(i)
	}
	return &r.ready[i-r.from]
}

func (r *TaskReader) seek(i int) {
	if r.block == nil {
		r.block = taskBlocks.Get().(*taskBlock)
		r.packed.fillConstants(r.block[:min(len(r.block), r.packed.count)])
	}
	r.from = i - i%len(r.block)
	r.ready = r.block[:min(len(r.block), r.packed.count-r.from)]
	r.packed.unpack(r.ready, r.from)
}

// Close lets another reader use the room.
func (r *TaskReader) Close() {
	if r.block != nil {
		taskBlocks.Put(r.block)
	}
	*r = TaskReader{}
}

// TaskCount is the number of the stage's task attempts in the log.
func (s *Stage) TaskCount() int {
	if s.packed == nil {
		return len(s.tasks)
	}
	return s.packed.count
}

// FirstTask is the first of the Tasks, or nil.
func (s *Stage) FirstTask() *Task {
	switch {
	case s.packed != nil:
		return &s.packed.first
	case len(s.tasks) > 0:
		return &s.tasks[0]
	}
	return nil
}

// SetTasks replaces the stage's tasks, which must be in order of launch.
func (s *Stage) SetTasks(tasks []Task) { s.tasks, s.packed = tasks, nil }

// editTasks lets a function change the tasks in place.
func (s *Stage) editTasks(edit func([]Task)) {
	tasks := s.Tasks()
	if edit(tasks); s.packed != nil {
		s.packed = packTasks(tasks)
	}
}
