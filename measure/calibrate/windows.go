package calibrate

import "slices"

// windowProgress is what the calls on a window need of their target.
type windowProgress struct {
	// needsTarget says that it must be inside MPI, and lazyEpochs that a lock returns all the same.
	needsTarget, lazyEpochs bool
	// flushesIdle says that a flush of all asks it, even without a transfer.
	flushesIdle bool
}

// tryWindows finds that out for each transport. It comes last, so that a library which has no windows spoils nothing else.
func (b *bench) tryWindows() {
	for _, t := range []*transport{&b.model.host, &b.model.network} {
		if t.measured {
			t.windows = b.tryWindow(t)
		}
	}
}

// tryWindow sees which calls wait for a target that stays out of MPI. It returns nil if no window can be made.
func (b *bench) tryWindow(t *transport) *windowProgress {
	to := t.pair.to
	waits := b.waitsForTarget(t, step{opLock, to, 0}, step{opPut, to, windowBytes}, step{opUnlock, to, 0})
	if waits == nil {
		return nil
	}
	if !slices.Contains(waits, true) {
		return &windowProgress{}
	}
	idle := b.waitsForTarget(t, step{opcode: opLockAll}, step{opcode: opFlushAll}, step{opcode: opUnlockAll})
	return &windowProgress{needsTarget: true, lazyEpochs: !waits[0], flushesIdle: idle != nil && idle[1]}
}

const windowBytes = 8

// waitsForTarget reports which steps of an epoch wait while its target stays out of MPI, or returns nil without a window.
func (b *bench) waitsForTarget(t *transport, epoch ...step) (waits []bool) {
	const tries = 3
	from, to := t.pair.from, t.pair.to
	delay := t.delay(0) + 10*t.emptyTime + 0.02

	// A first epoch, which is not timed, lets the library connect.
	steps := everyone(len(b.model.placement), step{opcode: opWindow, amount: windowBytes})
	steps[from] = slices.Concat(steps[from], epoch, []step{send(to, 0), recv(to, 0)}, epoch)
	steps[to] = slices.Concat(steps[to], []step{recv(from, 0), send(from, 0), pause(delay)})

	lengths := make([][]float64, len(epoch))
	for try := 0; try == 0 || try < tries && b.hasTime(); try++ {
		timed := b.perform(steps)
		if timed.end(from) < 0 {
			return nil
		}
		ends := timed[from][len(steps[from])-len(epoch)-1:]
		for i := range epoch {
			lengths[i] = append(lengths[i], ends[i+1]-ends[i])
		}
	}
	for _, seconds := range lengths {
		waits = append(waits, median(seconds) > delay/2)
	}
	return waits
}

func (t *transport) addWindowSettings(l *settingList) {
	comment := "Whether the target of a one-sided call must be inside MPI."
	if t.windows != nil {
		l.add("needs-target", yesOrNo[t.windows.needsTarget], comment)
		l.add("lazy-epochs", yesOrNo[t.windows.lazyEpochs], "Whether MPI_Win_lock and MPI_Win_start return before the target has answered.")
		l.add("flush-idle-targets", yesOrNo[t.windows.flushesIdle], "Whether a flush also asks targets that have had no transfer.")
		return
	}
	if t.measured {
		comment = "Assumed, as the library could make no window. " + comment
	}
	l.add("needs-target", yesOrNo[t.needsSender && t.needsReceiver], comment)
}
