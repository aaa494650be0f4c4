package replay

// A solo is how a stage goes on an empty cluster when nothing is changed in it and nothing else happens meanwhile.
// Most stages of most replays run so, and then need not be simulated task by task.
type solo struct {
	capacity            int64
	releaseMS, finishMS int64 // from the first launch until the last core is free, and until the last task has ended
}

// leastSoloTasks is the size from which a stage is worth remembering.
const leastSoloTasks = 16

// solo simulates the stage alone. It remembers the first capacity that it is asked about, which is the recorded one.
func (p *stagePlan) solo(capacity int64) *solo {
	if known := p.alone.Load(); known != nil && known.capacity == capacity {
		return known
	}
	s := &solo{capacity: capacity}
	slots := max(capacity/int64(max(p.TaskCPUs, 1)), 1)
	var releases queue[struct{}]
	tasks := p.ReadTasks()
	defer tasks.Close()
	for i := range p.TaskCount() {
		var start int64
		if int64(len(releases)) >= slots {
			start, _ = releases.pop()
		}
		if i > 0 {
			start += p.dispatchMS
		}
		duration := tasks.At(i).Duration()
		release := start + max(duration-int64(p.early[i]), 0)
		releases.push(release, struct{}{})
		s.releaseMS, s.finishMS = max(s.releaseMS, release), max(s.finishMS, start+duration)
	}
	p.alone.CompareAndSwap(nil, s)
	return s
}

// launchAlone runs the only stage that is ready in one step, and reports whether it could.
func (r *run) launchAlone() bool {
	if r.stepwise || r.change.resizing != nil || len(r.ready) != 1 || r.busy > 0 || r.capacity == 0 || r.releasing > 0 {
		return false
	}
	tasks := r.ready[0].value
	plan, p := &r.stages[tasks.stage], &r.progress[tasks.stage]
	if tasks.next > 0 || plan.TaskCount() < leastSoloTasks || plan.previous != nil || plan.blocking < plan.TaskCount() || plan.TaskCPUs < 1 || p.changed() {
		return false
	}
	s := plan.solo(r.capacity)
	if r.moments.due(r.now + s.releaseMS) {
		return false
	}
	r.ready.pop()
	r.busy, p.launched, p.unlaunched = int64(plan.TaskCPUs), true, 0
	r.running.push(r.now+s.releaseMS, plan.TaskCPUs)
	r.moments.push(r.now+s.finishMS, moment{node: plan.done})
	return true
}
