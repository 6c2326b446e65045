package tit

import (
	"bufio"
	"cmp"
	"context"
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A losslessWriter writes all that a trace holds, with named fields.
type losslessWriter struct {
	trace    *tracing.Trace
	contents tracing.Contents
	partial  bool
	scope    syntax.Scope
	// defines holds the communicators whose first member each rank is.
	defines map[tracing.Rank][]tracing.Comm
}

func newLosslessWriter(trace *tracing.Trace) *losslessWriter {
	w := &losslessWriter{trace: trace, contents: trace.Contents(), partial: trace.Partial(), defines: map[tracing.Rank][]tracing.Comm{}}
	// In TIT a name is a communicator, but those of an archive may share one, or have none.
	comms := make([]tracing.Comm, len(w.contents.Comms))
	taken := map[string]bool{"": true, syntax.World: true}
	for id := 1; id < len(comms); id++ {
		comm := w.contents.Comms[id]
		for taken[comm.Name] {
			comm.Name = fmt.Sprintf("%s.%d", comm.Name, id)
		}
		taken[comm.Name] = true
		comms[id] = comm
		if len(comm.Members) > 0 {
			w.defines[comm.Members[0]] = append(w.defines[comm.Members[0]], comm)
		}
	}
	w.scope = syntax.NewScope(comms, w.contents.Regions)
	return w
}

func (w *losslessWriter) writeRank(ctx context.Context, out *bufio.Writer, rank tracing.Rank) (err error) {
	emit := func(line []byte) {
		_, err = out.Write(append(line, '\n')) // an error stays with out
	}
	if w.contents.Exact {
		emit(syntax.AppendRecording(out.AvailableBuffer(), rank, w.recording(rank)))
	}
	for _, comm := range w.defines[rank] {
		emit(syntax.AppendComm(out.AvailableBuffer(), rank, comm))
	}
	program := &w.contents.Programs[rank]
	if program.End > 0 || program.Cores > 0 {
		line := syntax.AppendMeasured(out.AvailableBuffer(), rank, program.Start, program.End)
		emit(syntax.AppendCores(line, program.Cores, program.CoreWait))
	}
	defined := map[tracing.SiteID]bool{tracing.NoSite: true}
	var define func(tracing.SiteID)
	define = func(site tracing.SiteID) {
		if !defined[site] {
			defined[site] = true
			define(w.contents.Sites[site].Caller)
			emit(syntax.AppendSite(out.AvailableBuffer(), rank, site, w.contents.Sites[site]))
		}
	}
	for i := range program.Pools {
		for site := range program.Pools[i].Sites {
			define(*site)
		}
		emit(syntax.AppendSamples(out.AvailableBuffer(), rank, &program.Pools[i]))
	}
	write := func(a *tracing.Action, call tracing.Call) {
		define(call.Site)
		w.disambiguate(a)
		emit(syntax.AppendNamed(out.AvailableBuffer(), rank, a, call, w.scope.Names(a, w.trace.Ranks())))
	}
	a := tracing.NewAction(tracing.Compute)
	if w.trace.Length(rank) == 0 { // a rank exists only through its lines
		write(&a, tracing.Call{})
	}
	for c := w.trace.Cursor(rank); err == nil && c.Next(); {
		if c.Index()%(1<<16) == 0 && ctx.Err() != nil {
			break
		}
		c.Read(&a)
		write(&a, c.Call())
	}
	return cmp.Or(err, ctx.Err(), w.trace.Err())
}

func (w *losslessWriter) recording(rank tracing.Rank) syntax.Recording {
	recording := syntax.Recording{Ranks: w.trace.Ranks(), Library: w.contents.Library}
	if w.contents.Hosts != nil {
		recording.Host = w.contents.Hosts[rank]
	}
	if rank == 0 {
		recording.Took = w.contents.Measured
	}
	return recording
}

// disambiguate changes an action whose line would be read as something else.
func (w *losslessWriter) disambiguate(a *tracing.Action) {
	// Libraries tell MPI_Reduce_scatter_block from a list of equal shares.
	if a.Kind == tracing.ReduceScatter && a.Extra == nil {
		a.Kind = tracing.ReduceScatterBlock
	} else if a.Kind == tracing.IreduceScatter && a.Extra == nil {
		a.Kind = tracing.IreduceScatterBlock
	}
	if !w.partial {
		a.SendType = ofKnownSize(a.SendType)
		a.RecvType = ofKnownSize(a.RecvType)
	}
}

// ofKnownSize keeps a derived datatype that the user has declared empty from being read as one of unknown size.
func ofKnownSize(t tracing.Datatype) tracing.Datatype {
	if t == tracing.Derived(0) {
		return tracing.DatatypeOfSize(0)
	}
	return t
}
