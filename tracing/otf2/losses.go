package otf2

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A loss is a kind of thing that the run did and the trace does not hold as it was.
type loss uint8

const (
	noLoss loss = iota
	oneSided
	fileIO
	interComm
	otherThread
	threadMPI
	measurementOff
	spreadEvenly
	unrecordedCall
	unknownEvent
	unfinishedRequest
	unknownRequest
	unfinishedCall
	lossCount
)

// Each cause takes one detail, which is that of the first place.
var losses = [lossCount]struct {
	code          tracing.Code
	cause, remedy string
}{
	oneSided: {"one-sided", "one-sided communication (%s) is not replayed",
		"the prediction lacks its transfers and its synchronisation"},
	fileIO: {"file-io", "file I/O (%s) is not replayed",
		"its time counts as computation between MPI calls, and not at all inside them"},
	interComm: {"inter-communicator", "communication over the inter-communicator %s is not replayed",
		"the prediction lacks it; merge the groups with MPI_Intercomm_merge to keep it"},
	otherThread: {"other-threads", "location %s is a thread or device beside the ranks' master threads, and is not replayed",
		"its work counts only for as long as a master thread waited for it"},
	threadMPI: {"thread-mpi", "location %s communicates, but is not the master thread of a rank and is not replayed",
		"its peers may wait for ever; record a run in which only master threads call MPI"},
	measurementOff: {"measurement-off", "the measurement of rank %s was switched off",
		"what the rank did meanwhile is missing, and that time is not replayed"},
	spreadEvenly: {"vector-collective", "OTF2 records only the total size of the vector collective %s, which is spread evenly over the peers",
		"the prediction may be off where the sizes were uneven; a TIT trace has them all"},
	unrecordedCall: {"unrecorded-call", "%s was recorded without its communicator and sizes, and is not replayed",
		"the prediction lacks it; a newer recorder may write its events"},
	unknownEvent: {"unknown-event", "%s is unknown to OTF2 3.0, and is not replayed",
		"the prediction lacks whatever it stands for"},
	unfinishedRequest: {"unfinished-request", "the request of %s never completes, so its peer and size are unknown and it is not replayed",
		"complete every request, and keep the measurement on until then"},
	unknownRequest: {"unknown-request", "request %s completes, but its start is not recorded",
		"a receive or a collective is replayed as a blocking one here, and a send not at all; switch the measurement on earlier"},
	unfinishedCall: {"unfinished-call", "the events stop inside %s",
		"the run may have been aborted; what the call had done by then is replayed"},
}

// A tally counts the places of one loss, and keeps the first.
type tally struct {
	loss   loss
	first  tracing.Position
	detail string
	count  int
}

type tallies []tally

func (ts *tallies) add(t tally) {
	if i := slices.IndexFunc(*ts, func(old tally) bool { return old.loss == t.loss }); i >= 0 {
		(*ts)[i].count += t.count
		return
	}
	*ts = append(*ts, t)
}

func (ts tallies) findings() []tracing.Finding {
	var findings []tracing.Finding
	for _, t := range ts {
		text := &losses[t.loss]
		finding := tracing.Finding{Code: text.code, Severity: tracing.Warning, Position: t.first,
			Cause: fmt.Sprintf(text.cause, printable(t.detail)), Remedy: text.remedy}
		if t.count > 1 {
			finding.Count = t.count
		}
		findings = append(findings, finding)
	}
	return findings
}

// printable keeps the control characters of a name in an archive from the terminal.
func printable(name string) string {
	quoted := fmt.Sprintf("%q", name)
	return quoted[1 : len(quoted)-1]
}
