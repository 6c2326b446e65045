package diff

import (
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A reason says in what two lines differ.
type reason uint8

const (
	identical reason = iota

	otherText
	otherForm
	rounded
	idleInTrace
	idleInOther

	pidInTrace
	pidInOther

	onlyInTrace
	onlyInOther
	flopsTwice
	otherKind
	otherComm
	otherName
	otherRank
	otherGroup
	otherMode
	otherTag
	otherRequests
	otherSize
	otherOperation
	otherAmount
)

// causes has KIND where the name of the action goes.
var causes = [...]string{
	otherText:      "the same action is written differently (blanks, letter case, form of numbers or defaults)",
	otherForm:      "KIND is in another form with the same effect",
	rounded:        "the number in KIND is rounded",
	idleInTrace:    "only the first trace has this KIND, which has no effect there",
	idleInOther:    "only the second trace has this KIND, which has no effect there",
	pidInTrace:     "in KIND, the first trace has pids (rank + 1) in place of ranks",
	pidInOther:     "in KIND, the second trace has pids (rank + 1) in place of ranks",
	onlyInTrace:    "only the first trace has this KIND",
	onlyInOther:    "only the second trace has this KIND",
	flopsTwice:     "one trace repeats the flops of a reduction as a compute, as SimGrid's re-trace does, so that they count twice",
	otherKind:      "the second trace has another action in place of KIND",
	otherComm:      "KIND is on another communicator",
	otherName:      "KIND has another name",
	otherRank:      "KIND names another rank",
	otherGroup:     "KIND names another group",
	otherMode:      "KIND opens its epoch in another mode",
	otherTag:       "KIND has another tag",
	otherRequests:  "KIND completes other requests",
	otherSize:      "KIND has another size",
	otherOperation: "KIND has another sort of operation",
	otherAmount:    "KIND has other flops or seconds",
}

func (r reason) describe(kind tracing.Kind) string {
	return strings.Replace(causes[r], "KIND", kind.String(), 1)
}

func (r reason) class() Class {
	switch {
	case r >= onlyInTrace:
		return Real
	case r >= pidInTrace:
		return PID
	}
	return Spelling
}

// compareMeanings returns the weightiest reason for which a and b differ.
func compareMeanings(a, b *meaning) reason {
	pids := identical
	switch {
	case *a == *b:
		return identical
	case a.kind != b.kind:
		return otherKind
	case a.comm != b.comm:
		return otherComm
	case a.name != b.name:
		return otherName
	case a.group != b.group:
		return otherGroup
	case a.exclusive != b.exclusive, a.noCheck != b.noCheck:
		return otherMode
	case a.target != b.target:
		return otherTag
	case a.hasRanksOf(b):
	case b.hasRanksOf(a.withPIDs()):
		pids = pidInOther
	case a.hasRanksOf(b.withPIDs()):
		pids = pidInTrace
	default:
		return otherRank
	}
	sizesDiffer := a.send != b.send || a.receive != b.receive && a.receive.unit != unknownSize && b.receive.unit != unknownSize
	if kind := a.kind.Blocking(); pids != identical && kind.HasRoot() && kind != tracing.Bcast && kind != tracing.Reduce {
		sizesDiffer = false // which sizes of a gather or scatter count depends on who the root is
	}
	switch {
	case a.tag != b.tag || a.recvTag != b.recvTag:
		return otherTag
	case a.requests != b.requests:
		return otherRequests
	case sizesDiffer, a.inPlace != b.inPlace:
		return otherSize
	case a.userDefined != b.userDefined, a.nonCommutative != b.nonCommutative:
		return otherOperation
	case a.inSeconds != b.inSeconds, a.idlePoll != b.idlePoll, a.amount != b.amount && !isRounding(a.amount, b.amount):
		return otherAmount
	case pids != identical:
		return pids
	case a.amount != b.amount:
		return rounded
	}
	return otherForm
}
