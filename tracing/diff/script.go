package diff

import (
	"hash/maphash"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/hash"
)

// A line is an action, made ready for alignment.
type line struct {
	meaning meaning
	// form is the action as it is written, less what each trace numbers in its own way. site stands for that of a location.
	form tracing.Action
	site uint64
	// number is that of the line in its file.
	number int
	// idle says that the line may be left out with no change in meaning.
	idle bool
	// repeatsFlops says that it is a computation of the flops of the collective before it.
	repeatsFlops bool
	// exact is the fingerprint of its meaning, and withPIDs that of the same with pids. They
	// are 0 until the line is aligned with others, which most lines of like traces never are.
	exact, withPIDs uint64
}

func (l *line) fingerprinted() *line {
	if l.exact == 0 {
		l.exact = l.meaning.fingerprint()
		l.withPIDs = l.exact
		if l.meaning.namesRank() {
			l.withPIDs = l.meaning.withPIDs().fingerprint()
		}
	}
	return l
}

// A version is one of the two traces, with what all its ranks share.
type version struct {
	trace       *tracing.Trace
	ignoreTimes bool
	// comms holds a fingerprint of each communicator, which does not depend on its name or its id.
	comms []uint64
	// resolves says that some wait leaves out the envelope of its request.
	resolves bool
	// text is nil unless the spelling of the lines is compared.
	text *text
}

func newVersion(t *tracing.Trace, options Options) *version {
	v := &version{trace: t, ignoreTimes: options.IgnoreTimes, comms: commFingerprints(t)}
	for a := range t.Variety {
		if v.resolves = a.Target == tracing.Latest || a.Target == tracing.ByHandle; v.resolves {
			break
		}
	}
	return v
}

// commFingerprints tells communicators apart by their members and, where those are the same, by the order of their first use.
func commFingerprints(t *tracing.Trace) []uint64 {
	comms := t.Contents().Comms
	members := make([]uint64, len(comms))
	alike := map[uint64]int{}
	for id := 1; id < len(comms); id++ {
		members[id] = uint64(comms[id].Boundary) << 32
		for _, member := range comms[id].Members {
			members[id] = hash.Mix(members[id] + 1 + uint64(member))
		}
		alike[members[id]]++
	}
	fingerprints := make([]uint64, len(comms))
	seen := map[uint64]uint64{}
	undecided := len(comms) - 1
	decide := func(id tracing.CommID) {
		if id != tracing.World && fingerprints[id] == 0 {
			seen[members[id]]++
			fingerprints[id] = hash.Mix(members[id]+seen[members[id]]) | 1
			undecided--
		}
	}
	for id := range tracing.CommID(len(comms)) {
		if alike[members[id]] == 1 {
			decide(id)
		}
	}
	for rank := tracing.Rank(0); int(rank) < t.Ranks() && undecided > 0; rank++ {
		for _, a := range t.Calls(rank) {
			decide(a.Comm)
		}
	}
	return fingerprints
}

// length returns the number of lines of a rank that are compared.
func (v *version) length(rank tracing.Rank) (lines int) {
	if !v.ignoreTimes {
		return v.trace.Length(rank)
	}
	for _, a := range v.trace.Calls(rank) {
		if !isTiming(a) {
			lines++
		}
	}
	return lines
}

// A reader makes the lines of one rank, in order.
type reader struct {
	*version
	rank     tracing.Rank
	cursor   tracing.Cursor
	requests requests
	// flops are those of the last action if it was a collective, and else negative.
	flops float64
}

func (r *reader) start(v *version, rank tracing.Rank) {
	r.version = v
	r.rank = rank
	r.cursor = v.trace.Cursor(rank)
	r.requests.reset(v, rank)
	r.flops = -1
}

// read sets l to the next line.
func (r *reader) read(l *line) {
	a := &l.form
	for {
		if !r.cursor.Next() { // the trace's temporary file has failed
			*l = line{}
			return
		}
		r.cursor.Read(a)
		if !r.ignoreTimes || !isTiming(a) {
			break
		}
		if a.Target == tracing.ByHandle { // it takes its requests all the same
			r.requests.resolver.Take(a)
		}
	}
	if r.ignoreTimes {
		forgetSender(a)
	}
	l.number = r.cursor.Line()
	l.exact = 0
	l.site = 0
	l.repeatsFlops = a.Kind == tracing.Compute && r.flops >= 0 && isRounding(r.flops, a.Amount)
	r.flops = -1
	if a.Kind == tracing.Compute { // half of all lines
		l.meaning = meaningOfComputation(a)
		l.idle = a.Amount == 0
		return
	}
	if a.Kind.IsCollective() {
		r.flops = a.Amount
	}
	r.interpret(l)
	if a.Kind == tracing.Location && a.Extra != nil {
		l.site = maphash.Comparable(seed, a.Extra.Site)
	}
	a.Extra = nil
	a.Comm = tracing.World
	a.Region = tracing.NoRegion
}

// interpret sets the meaning of a line that is no computation.
func (r *reader) interpret(l *line) {
	a, m := &l.form, &l.meaning
	m.set(a, r.trace, r.rank)
	m.comm = r.comms[a.Comm]
	l.idle = false
	if a.Kind.IsNonBlocking() {
		r.requests.post(r.cursor.Index(), a)
	}
	switch a.Kind {
	case tracing.Init, tracing.Finalize, tracing.Location, tracing.CommSize, tracing.CommSplit, tracing.CommDup, tracing.Enter, tracing.Leave:
		l.idle = true
	case tracing.Sleep:
		l.idle = a.Amount == 0
	case tracing.Wait, tracing.Test:
		r.requests.followOne(l)
	default:
		if a.Kind.IsCompletion() || a.Kind == tracing.RequestFree {
			r.requests.followSeveral(l)
		}
	}
}

// A script is the lines of one rank. It holds only the latest, which is enough for the aligner's window.
type script struct {
	reader
	length int
	// loaded counts the lines that have been read.
	loaded int
	ring   [2 * window]line
	scout  scout
}

func (s *script) start(v *version, rank tracing.Rank) {
	s.reader.start(v, rank)
	s.length = v.length(rank)
	s.loaded = 0
	s.scout.started = false
}

// at returns a line that is at most a window behind the furthest so far. It lasts as long as that holds.
func (s *script) at(index int) *line {
	for ; s.loaded <= index; s.loaded++ {
		s.read(&s.ring[uint(s.loaded)%uint(len(s.ring))])
	}
	return &s.ring[uint(index)%uint(len(s.ring))]
}

// A scout reads the same lines as its script, but far ahead, and keeps only their fingerprints.
type scout struct {
	reader
	started bool
	// fingerprints are those of the lines from first on.
	fingerprints []uint64
	first        int
	line         line
}

// scoutFrom says that no line before index will be asked of the scout again.
func (s *script) scoutFrom(index int) {
	sc := &s.scout
	if !sc.started {
		sc.start(s.version, s.rank)
		sc.started = true
		sc.fingerprints = sc.fingerprints[:0]
		sc.first = 0
	}
	for skipped := sc.first + len(sc.fingerprints); skipped < index; skipped++ {
		sc.read(&sc.line)
	}
	// Moving the rest to the front pays only once there is less of it than is dropped.
	if stale := min(index-sc.first, len(sc.fingerprints)); 2*stale >= len(sc.fingerprints) {
		sc.fingerprints = append(sc.fingerprints[:0], sc.fingerprints[stale:]...)
		sc.first = index
	}
}

// ahead returns the fingerprint of a line, through the scout. Beyond the last line it is 0.
func (s *script) ahead(index int) uint64 {
	if index >= s.length {
		return 0
	}
	sc := &s.scout
	for sc.first+len(sc.fingerprints) <= index {
		sc.read(&sc.line)
		sc.fingerprints = append(sc.fingerprints, sc.line.meaning.fingerprint())
	}
	return sc.fingerprints[index-sc.first]
}
