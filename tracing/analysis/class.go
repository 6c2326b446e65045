package analysis

import "strings"

// A Class says what a rank is doing. Every instant between a rank's start and
// its end belongs to exactly one of the first eight.
type Class uint8

// The classes.
const (
	Compute          Class = iota // computing or sleeping
	LateSender                    // blocked before the sender has posted
	LateReceiver                  // blocked before the receiver has posted
	WaitInCollective              // in a collective before the last participant that it needs has entered
	Transfer                      // blocked for as long as on an empty network, overheads included
	Contention                    // blocked beyond that
	NoProgress                    // blocked, with both sides posted, while the peer stays out of MPI
	IO                            // reading or writing a file through MPI
	NotStarted                    // before its job begins; only the critical path has such a segment
)

// classes counts those that a running rank can be in.
const classes = int(NotStarted)

var classNames = [...]string{
	"compute", "late_sender", "late_receiver", "wait_in_collective", "transfer", "contention", "no_progress", "io", "not_started",
}

// String returns the name of the class in snake_case.
func (c Class) String() string {
	if int(c) >= len(classNames) {
		return "unknown"
	}
	return classNames[c]
}

func (c Class) words() string { return strings.ReplaceAll(c.String(), "_", " ") }

// isWaiting reports whether another rank is to blame for time in the class.
func (c Class) isWaiting() bool { return c != Compute && c != Transfer && c != Contention && c != IO }

// MarshalText makes a class its name in JSON.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Times holds seconds by class.
type Times struct {
	Compute          float64 `json:"compute" parquet:"compute"`
	LateSender       float64 `json:"late_sender" parquet:"late_sender"`
	LateReceiver     float64 `json:"late_receiver" parquet:"late_receiver"`
	WaitInCollective float64 `json:"wait_in_collective" parquet:"wait_in_collective"`
	Transfer         float64 `json:"transfer" parquet:"transfer"`
	Contention       float64 `json:"contention" parquet:"contention"`
	NoProgress       float64 `json:"no_progress" parquet:"no_progress"`
	IO               float64 `json:"io" parquet:"io"`
}

// Of returns the time in one class.
func (t Times) Of(c Class) float64 {
	if field := t.field(c); field != nil {
		return *field
	}
	return 0
}

// Total returns the time in all classes together.
func (t Times) Total() float64 { return t.Compute + t.waiting() + t.Transfer + t.Contention + t.IO }

// waiting is the time for which another rank is to blame.
func (t Times) waiting() float64 {
	return t.LateSender + t.LateReceiver + t.WaitInCollective + t.NoProgress
}

func (t *Times) add(c Class, seconds float64) {
	if field := t.field(c); field != nil {
		*field += seconds
	}
}

func (t *Times) field(c Class) *float64 {
	switch c {
	case Compute:
		return &t.Compute
	case LateSender:
		return &t.LateSender
	case LateReceiver:
		return &t.LateReceiver
	case WaitInCollective:
		return &t.WaitInCollective
	case Transfer:
		return &t.Transfer
	case Contention:
		return &t.Contention
	case NoProgress:
		return &t.NoProgress
	case IO:
		return &t.IO
	}
	return nil
}
