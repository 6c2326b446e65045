package calibrate

import "slices"

// windowProgress is what the calls on a window need of their target.
type windowProgress struct {
	// needsTarget says that it must be inside MPI, and lazyEpochs that a lock returns all the same.
	needsTarget, lazyEpochs bool
}

// tryWindows finds that out for each transport. It comes last, so that a library which has no windows spoils nothing else.
func (b *bench) tryWindows() {
	for _, t := range []*transport{&b.model.host, &b.model.network} {
		if t.measured {
			t.windows = b.tryWindow(t)
		}
	}
}

// tryWindow locks a target that stays out of MPI, puts and unlocks, and sees which call waits. It returns nil if no window can be made.
func (b *bench) tryWindow(t *transport) *windowProgress {
	const bytes, tries = 8, 3
	from, to := t.pair.from, t.pair.to
	delay := t.delay(0) + 10*t.emptyTime + 0.02
	epoch := []step{{opLock, to, 0}, {opPut, to, bytes}, {opUnlock, to, 0}}

	// A first epoch, which is not timed, lets the library connect.
	steps := everyone(len(b.model.placement), step{opcode: opWindow, amount: bytes})
	steps[from] = slices.Concat(steps[from], epoch, []step{send(to, 0), recv(to, 0)}, epoch)
	steps[to] = slices.Concat(steps[to], []step{recv(from, 0), send(from, 0), pause(delay)})

	var locks, epochs []float64
	for len(locks) == 0 || len(locks) < tries && b.hasTime() {
		timed := b.perform(steps)
		if timed.end(from) < 0 {
			return nil
		}
		ends := timed[from][len(steps[from])-len(epoch)-1:]
		locks = append(locks, ends[1]-ends[0])
		epochs = append(epochs, ends[len(epoch)]-ends[0])
	}
	needsTarget := median(epochs) > delay/2
	return &windowProgress{needsTarget: needsTarget, lazyEpochs: needsTarget && median(locks) < delay/2}
}

func (t *transport) addWindowSettings(l *settingList) {
	comment := "Whether the target of a one-sided call must be inside MPI."
	if t.windows != nil {
		l.add("needs-target", yesOrNo[t.windows.needsTarget], comment)
		l.add("lazy-epochs", yesOrNo[t.windows.lazyEpochs], "Whether MPI_Win_lock and MPI_Win_start return before the target has answered.")
		return
	}
	if t.measured {
		comment = "Assumed, as the library could make no window. " + comment
	}
	l.add("needs-target", yesOrNo[t.needsSender && t.needsReceiver], comment)
}
