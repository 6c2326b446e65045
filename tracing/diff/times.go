package diff

import "github.com/retrace-mpi/retrace/tracing"

// isTiming reports whether an action only tells how long something took, so that
// two runs of one program differ in it, or in how often they have it.
func isTiming(a *tracing.Action) bool {
	switch a.Kind {
	case tracing.Compute, tracing.Sleep, tracing.Poll, tracing.Waitsome, tracing.Testsome:
		return true
	}
	if !a.Kind.IsTest() {
		return false
	}
	// A test counts only if it is known to have succeeded.
	for range a.Requests {
		return false
	}
	return true
}

// takesWhatHasEnded reports whether the order of arrival decides which requests a completion takes.
func takesWhatHasEnded(kind tracing.Kind) bool {
	return kind == tracing.Waitany || kind == tracing.Testany || kind == tracing.Waitsome || kind == tracing.Testsome
}

// forgetSender takes from a receive or a probe that was posted for any source what the order of arrival has decided.
func forgetSender(a *tracing.Action) {
	if a.Wildcard {
		a.Src = tracing.AnySource
		a.RecvCount = -1
	}
}
