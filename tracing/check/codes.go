package check

import "github.com/retrace-mpi/retrace/tracing"

// A fault is a kind of finding. docs/check.md and docs/simgrid-traces.md list them.
type fault struct {
	code     tracing.Code
	severity tracing.Severity
}

var (
	peerOutOfRange     = fault{"peer-out-of-range", tracing.Error}
	rootOutOfRange     = fault{"root-out-of-range", tracing.Error}
	wrongGroup         = fault{"wrong-group", tracing.Error}
	notAMember         = fault{"not-a-member", tracing.Error}
	noSuchRequest      = fault{"no-such-request", tracing.Error}
	collectiveMismatch = fault{"collective-mismatch", tracing.Error}
	collectiveMissing  = fault{"collective-missing", tracing.Error}
	fileNotOpen        = fault{"file-not-open", tracing.Error}
	fileStillOpen      = fault{"file-still-open", tracing.Error}
	noSuchWindow       = fault{"no-such-window", tracing.Error}
	windowMadeTwice    = fault{"window-made-twice", tracing.Error}
	outsideEpoch       = fault{"outside-epoch", tracing.Error}
	noSuchEpoch        = fault{"no-such-epoch", tracing.Error}
	epochsOverlap      = fault{"epochs-overlap", tracing.Error}
	temporaryFile      = fault{"temporary-file", tracing.Error}
	noSuchThread       = fault{"no-such-thread", tracing.Error}
	threadRequest      = fault{"thread-request", tracing.Error}
	secondInit         = fault{"second-init", tracing.Error}

	cutShort        = fault{"cut-short", tracing.Partial}
	gapLine         = fault{"gap", tracing.Partial}
	derivedDatatype = fault{"derived-datatype", tracing.Partial}
	collectiveSize  = fault{"collective-size", tracing.Partial}
	leftOut         = fault{"left-out", tracing.Partial}

	unmatchedSend    = fault{"unmatched-send", tracing.Warning}
	unmatchedReceive = fault{"unmatched-receive", tracing.Warning}
	unmetReceive     = fault{"unmet-receive", tracing.Warning}
	unmatchedEpoch   = fault{"unmatched-epoch", tracing.Warning}
	spinsAsWork      = fault{"spins-as-work", tracing.Warning}
	openEpoch        = fault{"open-epoch", tracing.Warning}
	neverWaited      = fault{"never-waited", tracing.Warning}
	messageTooLarge  = fault{"message-too-large", tracing.Warning}
	// unequalSize is collectiveSize where communicators are recorded, so that it hides none.
	unequalSize = fault{collectiveSize.code, tracing.Warning}
	// lostWaits is neverWaited where a recorder may have left the waits out, and they decide the time.
	lostWaits = fault{neverWaited.code, tracing.Partial}
)
