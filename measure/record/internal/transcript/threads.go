package transcript

import (
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// threads draws the conclusions from the recorder's censuses of a rank's threads: how many cores
// the rank takes, and whether its computations lasted longer for want of them.
//
// The calling thread's own wait for a core is already taken off the computation. That of the others
// cannot be: the caller may have slept or spun until they were done, or not have needed them at
// all, and a thread that spins in a barrier looks like one that works. So their wait is a doubt.
type threads struct {
	// census holds the records of the one that the next call ends.
	census []ring.Record
	// computed and took are the rank's time between calls and in them, and recent the part of computed since the last census.
	computed, took, recent time.Duration
	// slept and recentlySlept are the parts of computed and of recent in which the caller slept.
	slept, recentlySlept time.Duration
	// withBusy[n] is the computation during which n threads were busy.
	withBusy []time.Duration
	// doubt is by how much the computation may be wrong.
	doubt time.Duration
	// othersRan is what all but the caller have run, outside MPI, and othersFree the time in which they did not wait for a core.
	othersRan, othersFree time.Duration
}

// A thread is busy if it runs for this share of the time that it does not wait for a core, and of what the longest runs.
const busyShare = 0.1

// Starting a thread, or waking one to look around, takes less than this.
const leastWork = 200 * time.Microsecond

// A rank takes the cores that it keeps busy for this share of its computation.
const coresShare = 0.1

// count takes a call, before which the calling thread waited so long for a core, and slept. It returns the computation before it.
func (t *threads) count(c call, waited, slept time.Duration) time.Duration {
	computed := c.Computed
	slept = max(slept, 0)
	t.slept += slept
	t.recentlySlept += slept
	t.recent += computed + waited
	if len(t.census) > 0 {
		computed = t.conclude(computed, waited, slept)
		t.census = t.census[:0]
		t.recent, t.recentlySlept = 0, 0
	}
	t.computed += computed
	t.took += c.Took
	return computed
}

// conclude deals with a census, and returns the best estimate of the computation that it ends.
func (t *threads) conclude(computed, waited, slept time.Duration) time.Duration {
	period := time.Duration(t.census[0].Send.Count)
	keepOutsideMPI(t.census, period)
	t.sumOthers(period)
	busy := busyThreads(t.census, period, min(t.recentlySlept, period))
	// longest and starved are the longest run and the longest wait of the busy threads but the caller.
	var longest, starved time.Duration
	// The caller's own wait is a doubt too, for it may have had to wait for the others all the same.
	doubt := waited
	for _, thread := range busy {
		doubt = max(doubt, thread.Took)
		if !thread.Has(ring.Calling) {
			longest = max(longest, thread.Computed)
			starved = max(starved, thread.Took)
		}
	}
	if longest == 0 {
		return computed
	}
	// What they did while the caller was in MPI is no computation.
	between := min(t.recent, period)
	for len(t.withBusy) <= len(busy) {
		t.withBusy = append(t.withBusy, 0)
	}
	t.withBusy[len(busy)] += between
	stretch := computed + waited
	// The caller's own run is never taken off: it can have waited for the others only while it slept.
	estimate := max(computed-min(starved, slept), min(longest, stretch))
	if len(busy) == 1 && t.recentlySlept > 0 {
		// The caller has slept while one thread worked for it. The estimate mends only the last computation.
		doubt = min(starved, t.recentlySlept-slept)
	}
	t.doubt += min(doubt, between)
	return estimate
}

// keepOutsideMPI leaves the records of a census of a period their times outside MPI.
func keepOutsideMPI(census []ring.Record, period time.Duration) {
	for i := range census {
		thread := &census[i]
		runnable := float64(thread.Computed + thread.Took)
		outside := max(1-float64(thread.Recv.Count)/runnable, 0)
		// The times go back to before any census that was skipped.
		thread.Computed = min(time.Duration(outside*float64(thread.Computed)), period)
		thread.Took = min(time.Duration(outside*float64(thread.Took)), period)
	}
}

// sumOthers adds what the threads but the caller have done in a census.
func (t *threads) sumOthers(period time.Duration) {
	var waited time.Duration
	for _, thread := range t.census {
		if !thread.Has(ring.Calling) {
			t.othersRan += thread.Computed
			waited = max(waited, thread.Took)
		}
	}
	t.othersFree += period - waited
}

// worksAlone reports whether the other threads are bystanders, such as a timer or a logger. One census
// cannot tell: on a crowded machine, a moment's work may be all that the process gets done in it.
func (t *threads) worksAlone() bool {
	// A caller that needs other threads either sleeps until they are done, or spins as they do.
	neverSleeps := t.slept <= t.computed/10
	othersMostlySleep := t.othersRan < t.othersFree/4
	return neverSleeps && othersMostlySleep && t.othersRan < t.computed/2
}

// busyThreads filters the records of a census of a period, in which the caller has slept so long.
func busyThreads(census []ring.Record, period, slept time.Duration) []ring.Record {
	var longest time.Duration
	for _, thread := range census {
		longest = max(longest, thread.Computed)
	}
	// A caller that mostly sleeps may do so for another thread, which has nothing to do while the caller itself waits for a core.
	if i := slices.IndexFunc(census, func(thread ring.Record) bool { return thread.Has(ring.Calling) }); i >= 0 && slept > 2*census[i].Computed {
		period = slept
	}
	return slices.DeleteFunc(census, func(thread ring.Record) bool {
		return thread.Computed < leastWork || float64(thread.Computed) < busyShare*float64(max(period-thread.Took, longest))
	})
}

// cores returns how many the rank takes.
func (t *threads) cores() int {
	if t.isInDoubt() && t.worksAlone() {
		return 1
	}
	var covered time.Duration
	for n := len(t.withBusy) - 1; n > 1; n-- {
		covered += t.withBusy[n]
		if float64(covered) >= coresShare*float64(t.computed) {
			return n
		}
	}
	return 1
}

// wereStarved reports whether the recording cannot be whole.
func (t *threads) wereStarved() bool { return t.isInDoubt() && !t.worksAlone() }

// isInDoubt reports whether the doubt is large. Any machine delays a thread now and then.
func (t *threads) isInDoubt() bool { return isLarge(t.doubt, t.computed, t.took) }

func isLarge(doubt, computed, took time.Duration) bool {
	const noise = 5 * time.Millisecond
	return doubt > max(computed/10, took/100, noise)
}

// judgeThreads returns how many cores the rank takes, and whether its threads had too few for its times to hold.
func (t *Transcript) judgeThreads() (cores int, starved bool) {
	if !t.streams.areSeveral {
		return t.threads.cores(), t.threads.wereStarved()
	}
	cores, starved = t.streams.busy(), t.streams.wereStarved(t.threads.took)
	// The censuses are about the threads that never call MPI.
	if t.threads.othersRan > t.streams.longest()/10 {
		cores += t.threads.cores() - 1
		starved = starved || t.threads.wereStarved()
	}
	return cores, starved
}

// describeCores ends a rank's file with what it had of cores, and with a gap if its threads had too few.
func (t *Transcript) describeCores() {
	cores, starved := t.judgeThreads()
	if starved {
		gap := line{Action: tracing.NewAction(tracing.Gap)}
		gap.Extra = &tracing.Extra{Call: tracing.StarvedThreads}
		t.file.add(&gap)
	}
	wait := tracing.CoreWait{Between: seconds(max(t.waited, 0)), InCalls: seconds(t.waitedInCalls)}
	measured := syntax.AppendMeasured(nil, t.file.rank, seconds(t.began), seconds(t.finished))
	t.file.define(syntax.AppendCores(measured, cores, &wait))
}
