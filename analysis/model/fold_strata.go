package model

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

const (
	// latestActions stay out of every window.
	latestActions = 32
	// patienceActions is how many may start while one that has not ended shows no progress. Its end is then likely lost.
	patienceActions = 500
	// A window has at least windowActions, and ends with a round if that comes by longWindowActions.
	windowActions, longWindowActions, longestWindowActions = 8, 64, 4096
	// Of each shape so many actions stay whole, and of the windows so many slow ones and ones with failed tasks.
	firstOfShape, slowestWindows, troubledWindows = 2, 8, 32
	// finestStrata is the number from which new strata no longer tell kinds of work apart.
	finestStrata = 64
)

// A folder takes the repetitions out of a builder, as Folding describes. Its exported methods may be called on nil.
type folder struct {
	*builder
	Folding
	bytes int64 // of all that has been read
	begun bool

	waiting []*heldAction // in order of start
	last    *heldAction   // of those in a window, the one that ended last
	// The open window takes actions. The one before it is closed, and is measured once that one is too.
	open, closed *window

	seed       maphash.Seed
	text       []byte
	ofShape    map[uint64]int // how many actions there have been
	names      map[statementKey]*namedTime
	lastLabels labels
	lastName   *namedTime

	strata      map[stratumKey]*stratum
	ordered     []*stratum
	sampleBytes int64
	leaders     []*leaders
	troubled    int

	cores     []coreChange // that no window has reached yet
	allocated int64
	edges     []loadEdge
	gone      foldedIDs
	released  int   // windows
	fileBytes int64 // what vectored reads add to Folded.InputBytes
}

func newFolder(b *builder, folding Folding) *folder {
	f := &folder{
		builder: b, Folding: folding, seed: maphash.MakeSeed(), ofShape: map[uint64]int{}, names: map[statementKey]*namedTime{},
		strata: map[stratumKey]*stratum{}, gone: foldedIDs{bitSet{}, bitSet{}, bitSet{}, bitSet{}},
	}
	f.leaders = f.newLeaders()
	return f
}

// A window is the time from one action's start to another's, with the actions that start in it.
type window struct {
	Span
	until   int64 // the latest end of its actions and of all earlier ones
	actions []*heldAction
	shapes  map[uint64]int64 // the time in each
	bytes   int64
	whole   bool // it is never folded

	longestMS int64
	stratum   *stratum
	sampled   bool
	leads     int // in how many rankings
	// Its seam is the time in which the window before it had actions under way, and its body the rest.
	seam, body, nextSeam *stretch
}

type stratumKey struct {
	shape      uint64 // that takes the most time, if that is a quarter of all
	pace, work int    // the binary digits of the wall time and the task time for each action
	troubled   bool
}

// A stratum keeps one in every stride of its windows.
type stratum struct {
	count, stride   int
	samples         []*window
	bytes, foldedMS int64
}

// QueryStarted notes a query, which begins an action unless it is nested.
func (f *folder) QueryStarted(q *Query) {
	if f != nil {
		var outer *heldAction
		if root := f.queries[q.rootID]; root != nil && root.ID < q.ID {
			outer = root.action
		}
		q.action = f.join(outer)
		q.action.queries = append(q.action.queries, q)
	}
}

// JobStarted notes a job, which begins an action unless it is a query's.
func (f *folder) JobStarted(job *Job) {
	if f != nil {
		var outer *heldAction
		if q := f.queries[job.queryID]; q != nil {
			outer = q.action
		}
		c := f.join(outer)
		c.jobs = append(c.jobs, job)
	}
}

// Grew counts more memory.
func (f *folder) Grew(bytes int64) {
	if f != nil {
		f.bytes += bytes
	}
}

// join returns the action that some new work is part of.
func (f *folder) join(outer *heldAction) *heldAction {
	if outer != nil {
		if outer.window != nil {
			outer.window.whole = true // the action goes on, long after it seemed to have ended
		}
		return outer
	}
	f.bytes += actionBytes
	if f.begun = f.begun || f.bytes >= f.FromBytes && len(f.waiting) >= f.FromActions; f.begun {
		f.admitEnded()
	}
	c := &heldAction{patience: patienceActions}
	f.waiting = append(f.waiting, c)
	return c
}

// admitEnded moves the actions that have ended into windows, in order.
func (f *folder) admitEnded() {
	for len(f.waiting) > latestActions {
		c := f.waiting[0]
		switch {
		case c.ended():
			f.admit(c)
		case c.goesOn(len(f.waiting)):
			return
		case f.open != nil:
			f.open.whole = true // no fold would count the tasks of this action, which starts in it
		}
		f.waiting[0], f.waiting = nil, f.waiting[1:]
	}
}

// goesOn reports whether an action that has not ended is worth waiting for, with so many behind it.
func (c *heldAction) goesOn(waiting int) bool {
	if waiting < c.patience {
		return true
	}
	before := c.progress
	c.patience, c.progress = waiting+patienceActions, 0
	for s := range c.stages {
		c.progress += int64(s.TaskCount())
	}
	return c.progress > before
}

func (f *folder) admit(c *heldAction) {
	plain := f.measure(c)
	if c.Start > c.End {
		return // it has no time at all
	}
	c.name, c.namedFrom = f.nameOf(c), c.Start
	if f.last != nil && f.last.name == c.name {
		c.namedFrom = min(c.Start, f.last.End)
	}
	if c.shape = f.shapeOf(c); f.last == nil || c.End >= f.last.End {
		f.last = c
	}
	if f.open == nil || f.open.endsBefore(c) {
		f.openWindow(c.Start)
	}
	const disorderMS = 1000 // between the events of two threads
	w := f.open
	f.ofShape[c.shape]++
	w.whole = w.whole || !plain || f.ofShape[c.shape] <= firstOfShape || c.Start < w.Start-disorderMS
	w.actions, w.until, w.bytes, w.longestMS = append(w.actions, c), max(w.until, c.End), w.bytes+c.bytes, max(w.longestMS, c.Duration())
	w.shapes[c.shape] += c.Duration()
	c.window = w
}

// endsBefore reports whether an action should open the next window: it starts a round, and little is under way.
func (w *window) endsBefore(c *heldAction) bool {
	const overhangsInWindow = 8
	n, overhang := len(w.actions), w.until-c.Start
	_, repeats := w.shapes[c.shape]
	switch {
	case n < windowActions || c.Start <= w.Start || c.Start < w.seam.End:
		return false
	case n < longWindowActions:
		return overhang <= 0 && c.shape == w.actions[0].shape
	}
	return overhangsInWindow*overhang <= c.Start-w.Start && (repeats || n >= longestWindowActions)
}

func (f *folder) openWindow(start int64) {
	next := &window{Span: Span{start, start}, until: start, shapes: map[uint64]int64{}}
	if f.open != nil {
		next.until = max(f.open.until, start)
	}
	next.seam = &stretch{Fold: Fold{Span: Span{start, next.until}}}
	if w := f.open; w != nil {
		w.End, w.nextSeam, w.body = start, next.seam, &stretch{Fold: Fold{Span: Span{w.seam.End, start}}}
	}
	if w := f.closed; w != nil {
		f.measureStretches(w, f.open)
		f.place(w)
		for _, c := range w.actions { // none, if it is folded
			for _, q := range c.queries {
				f.convertPlan(q)
			}
		}
	}
	f.closed, f.open = f.open, next
}

// place decides what becomes of a window.
func (f *folder) place(w *window) {
	key := f.keyOf(w)
	if w.shapes = nil; key.troubled && f.troubled < troubledWindows {
		f.troubled, w.whole = f.troubled+1, true
	}
	if w.whole {
		return
	}
	if f.strata[key] == nil && len(f.strata) >= finestStrata {
		key.shape = 0
	}
	s := f.strata[key]
	if s == nil {
		s = &stratum{stride: 1}
		f.strata[key], f.ordered = s, append(f.ordered, s)
	}
	if w.stratum, w.sampled = s, s.count%s.stride == 0; w.sampled {
		s.samples, s.bytes, f.sampleBytes = append(s.samples, w), s.bytes+w.bytes, f.sampleBytes+w.bytes
	}
	s.count++
	f.rank(w)
	for f.sampleBytes > f.SampleBytes && f.thin() {
	}
}

func (f *folder) keyOf(w *window) (key stratumKey) {
	var wallMS, taskMS int64
	key.shape = w.actions[0].shape
	for _, c := range w.actions {
		if w.shapes[c.shape] > w.shapes[key.shape] {
			key.shape = c.shape
		}
		wallMS, taskMS, key.troubled = wallMS+c.Duration(), add(taskMS, c.taskMS), key.troubled || c.troubled
	}
	if 4*w.shapes[key.shape] < wallMS {
		key.shape = 0
	}
	n := int64(len(w.actions))
	key.pace, key.work = bits.Len64(uint64(w.Duration()/n)), bits.Len64(uint64(taskMS/n))
	return key
}

// thin halves the largest sample, and reports whether there was one to halve.
func (f *folder) thin() bool {
	var largest *stratum
	for _, s := range f.ordered {
		if len(s.samples) > 1 && (largest == nil || s.bytes > largest.bytes) {
			largest = s
		}
	}
	if largest == nil {
		return false
	}
	largest.stride *= 2
	for i := 1; i < len(largest.samples); i += 2 {
		w := largest.samples[i]
		w.sampled, largest.bytes, f.sampleBytes = false, largest.bytes-w.bytes, f.sampleBytes-w.bytes
		f.release(w)
	}
	largest.samples = slices.DeleteFunc(largest.samples, func(w *window) bool { return !w.sampled })
	return true
}
