package check

import "github.com/retrace-mpi/retrace/tracing"

// The codes of errors.
const (
	PeerOutOfRange     tracing.Code = "peer-out-of-range"
	RootOutOfRange     tracing.Code = "root-out-of-range"
	NotAMember         tracing.Code = "not-a-member"
	NotAPID            tracing.Code = "not-a-pid"
	NoSuchRequest      tracing.Code = "no-such-request"
	CollectiveMismatch tracing.Code = "collective-mismatch"
	CollectiveMissing  tracing.Code = "collective-missing"
)

// The codes of warnings.
const (
	PIDInWait        tracing.Code = "pid-in-wait"
	PIDInRoot        tracing.Code = "pid-in-root"
	PIDInSendRecv    tracing.Code = "pid-in-sendrecv"
	SendRecvTags     tracing.Code = "sendrecv-tags"
	UnmatchedSend    tracing.Code = "unmatched-send"
	UnmatchedReceive tracing.Code = "unmatched-receive"
	NeverWaited      tracing.Code = "never-waited"
	DerivedDatatype  tracing.Code = "derived-datatype"
	MessageTooLarge  tracing.Code = "message-too-large"
	CollectiveSize   tracing.Code = "collective-size"
)

func severity(code tracing.Code) tracing.Severity {
	switch code {
	case PeerOutOfRange, RootOutOfRange, NotAMember, NotAPID, NoSuchRequest, CollectiveMismatch, CollectiveMissing:
		return tracing.Error
	}
	return tracing.Warning
}
