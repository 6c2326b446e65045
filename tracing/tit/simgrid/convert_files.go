package simgrid

import "github.com/retrace-mpi/retrace/tracing"

// onFile writes a call on a file as a sleep of its measured time. The request of a
// non-blocking one becomes that of a send to nobody, and its completion sleeps too.
func (t *translator) onFile(a *tracing.Action) {
	if t.took == 0 && a.FileBytes() > 0 {
		t.note(farOff, t.at, "SimGrid's format has no MPI-IO, and this call has no measured time to sleep for in its place", losslessRemedy)
	} else {
		t.note(inexact, t.at, "SimGrid's format has no MPI-IO, so a call on a file sleeps for its measured time; it loses its bytes, and waits for no other rank", losslessRemedy)
	}
	t.sleepAsMeasured()
	if !a.Kind.IsNonBlocking() {
		return
	}
	send := tracing.NewAction(tracing.Isend)
	send.Dst = tracing.ProcNull
	send.Tag = 0
	send.SendType = tracing.Byte
	m := t.message(&send, false)
	t.write(lineOf(m, send.Kind))
	t.requests.post(t.requests.nameOf(a), m.name(), false, t.at.index, a.Spared).isOnFile = true
}

// sleepAsMeasured writes the measured time of the action under way, unless it has done so already.
func (t *translator) sleepAsMeasured() {
	if t.took > 0 {
		sleep := tracing.NewAction(tracing.Sleep)
		sleep.Amount = t.took
		t.took = 0
		t.work(&sleep)
	}
}
