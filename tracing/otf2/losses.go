package otf2

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
)

// A loss is a kind of thing that the run did and the trace does not hold as it was.
type loss uint8

const (
	noLoss loss = iota

	// Gaps, which make a trace partial.
	unrecordedCall
	unnamedNeighbours
	unrecordedAccess
	oneSided
	unrecordedFile
	interComm
	threadMPI
	measurementGap
	unknownEvent
	unfinishedRequest
	unfinishedAccess
	unknownRequest
	unfinishedCall
	unfinishedRun
	unmatchedEnd
	wideTotals
	unbalancedGroups

	// What is harmless to the time, or an estimate that nothing in the archive could better.
	fileIO
	otherThread
	measurementOff
	spreadTotals
	maybeInPlace
	guessedWait
	unusedReceive
	pollsAsWork
	spinsAsTransfers
	noTarget
	failedOpen

	// Only the whole archive tells what these mean: a point-to-point call, a call with
	// a target, a flush and an opening that have no events, and a receive without a completion.
	silentCall
	silentAccess
	silentFlush
	silentOpen
	openReceive
)

const recordWhole = "`retrace record` records the program whole"

// Each cause takes one detail, which is that of the first place.
var losses = [...]struct {
	code          tracing.Code
	severity      tracing.Severity
	cause, remedy string
}{
	unrecordedCall: {"unrecorded-call", tracing.Partial, "%s may communicate, and the archive does not say with whom or how much",
		recordWhole},
	unnamedNeighbours: {"unrecorded-call", tracing.Partial, "the archive does not say which neighbours %s exchanges data with",
		recordWhole},
	oneSided: {"one-sided", tracing.Partial, "%s outside the one-sided calls of MPI, such as one of SHMEM or CUDA, is not replayed",
		"record MPI alone; " + recordWhole},
	unrecordedAccess: {"unrecorded-call", tracing.Partial, "the archive does not say which window and ranks %s is for, or how much it moves",
		"with Score-P, add rma to SCOREP_MPI_ENABLE_GROUPS; " + recordWhole},
	unfinishedAccess: {"unfinished-request", tracing.Partial, "the completion of %s is not recorded, so it is unknown where the rank waited for it",
		recordWhole},
	unrecordedFile: {"unrecorded-call", tracing.Partial, "the archive does not say which file %s is for, or how much it moves",
		"with Score-P 6 or later, add io to SCOREP_MPI_ENABLE_GROUPS; " + recordWhole},
	interComm: {"inter-communicator", tracing.Partial, "the archive does not say which ranks of this job form the groups of the inter-communicator %s",
		"start all processes with one mpirun, and record with `retrace record`"},
	unbalancedGroups: {"inter-communicator", tracing.Partial, "in %s, one group has not received the bytes that the other has sent, so its sizes are unknown",
		recordWhole},
	threadMPI: {"thread-mpi", tracing.Partial, "location %s communicates, but is no thread of a rank that can be replayed",
		"record with Score-P or `retrace record`, and call MPI from the threads of the ranks alone"},
	measurementGap: {"measurement-gap", tracing.Partial, "the measurement of rank %s was switched off between two communications",
		"keep the measurement on; " + recordWhole},
	unknownEvent: {"unknown-event", tracing.Partial, "%s is unknown to OTF2 3.0, and may stand for communication",
		recordWhole},
	unfinishedRequest: {"unfinished-request", tracing.Partial, "the completion of %s is not recorded, so its peers and size are unknown",
		recordWhole},
	unknownRequest: {"unknown-request", tracing.Partial, "request %s completes, but its start is not recorded",
		"switch the measurement on earlier; " + recordWhole},
	unfinishedCall: {"unfinished-call", tracing.Partial, "the events stop inside %s",
		"record a run that ends normally and keeps the measurement on, with Score-P or `retrace record`"},
	unfinishedRun: {"unfinished-run", tracing.Partial, "the events of rank %s stop before MPI_Finalize",
		"record a run that ends normally, with Score-P or `retrace record`"},
	unmatchedEnd: {"misrecorded-message", tracing.Partial, "a message of rank %s lacks its other end: EZTrace leaves out MPI_Mrecv, and gives persistent receives the wrong sender",
		recordWhole},
	wideTotals: {"wide-collective", tracing.Partial, "the uneven totals of %s are not spread over more than 4,096 ranks, so each rank sends equal blocks",
		"`retrace record` keeps the size of each block"},

	fileIO: {"file-io", tracing.Warning, "file I/O (%s) counts as computation",
		"it takes as long as it did when recorded, whatever the platform's network"},
	otherThread: {"other-threads", tracing.Warning, "location %s is a thread or device that does not call MPI, and is not replayed",
		"its work counts for as long as a thread that does waited for it"},
	measurementOff: {"measurement-off", tracing.Warning, "the measurement of rank %s was off before its first communication or after its last",
		"the prediction is of the part that was measured"},
	spreadTotals: {"vector-collective", tracing.Warning, "the archive has only the totals of %s, which are spread over the peers",
		"the prediction may be off where the sizes were uneven; `retrace record` keeps them all"},
	maybeInPlace: {"maybe-in-place", tracing.Warning, "the totals of %s are the same with MPI_IN_PLACE and a larger block, and are read without it",
		"in place, a block on P ranks is too small by one part in P; `retrace record` keeps the true sizes"},
	guessedWait: {"guessed-wait", tracing.Warning, "the archive does not say which sends %s completes: a wait takes the oldest, and a waitall all",
		"`retrace record` keeps the requests of each wait"},
	pollsAsWork: {"polls-as-work", tracing.Warning, "rank %s polls until it succeeds, and the archive does not say whether it works or sleeps meanwhile",
		"it is replayed as work; `retrace record` tells the two apart"},
	spinsAsTransfers: {"spins-as-transfers", tracing.Warning, "rank %s reads a few bytes of one target again and again, and may be waiting for them to change",
		"every read is replayed, which takes too long on a slower network; `retrace record` keeps the time of such a wait"},
	noTarget: {"no-target", tracing.Warning, "some calls of %s have no record where others have one, and are taken for calls with MPI_PROC_NULL",
		"they move nothing; `retrace record` keeps the target of each call"},
	failedOpen: {"failed-open", tracing.Warning, "some calls of %s have no record where others have one, and are taken for calls that failed",
		"each takes as long as it did when recorded"},
	unusedReceive: {"unused-receive", tracing.Warning, "%s is never waited for, and no message is left for it",
		"it is left out, which changes no time"},
}

// occurrences are the places of one loss in a location: how many, and the event and detail of the first.
type occurrences struct {
	event  uint32
	detail string
	count  int
}

// A lossVariant tells apart the findings of one code. Each function that lacks events is named in one of its own.
type lossVariant struct {
	loss     loss
	function string
}

func variantOf(what loss, detail string) lossVariant {
	switch what {
	case unrecordedCall, unnamedNeighbours, unrecordedAccess, unrecordedFile, noTarget, silentCall, silentAccess, silentFlush, silentOpen:
		return lossVariant{what, detail}
	}
	return lossVariant{loss: what}
}

// lose reports a loss at one event.
func (p *program) lose(what loss, event uint32, detail string) {
	p.report(what, occurrences{event, detail, 1})
}

func (p *program) report(what loss, at occurrences) {
	if what >= silentCall {
		p.census.postpone(what, at)
		return
	}
	text, position := &losses[what], p.position(at.event)
	p.losses.Add(text.code, variantOf(what, at.detail), fold.Order{Major: p.location, Minor: int(at.event)}, at.count, func() tracing.Finding {
		return tracing.Finding{Severity: text.severity, Position: position, Cause: fmt.Sprintf(text.cause, printable(at.detail)), Remedy: text.remedy}
	})
}

// printable keeps the control characters of a text in an archive from the terminal.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
