package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Library is an MPI library, whose choice of algorithms turns collectives into messages.
type Library string

// The libraries.
const (
	SimGrid Library = collective.SimGrid
	OpenMPI Library = collective.OpenMPI
	MPICH   Library = collective.MPICH
)

// ErrCannotServe is wrapped by the error of a replay in which a forced algorithm
// cannot serve some call, such as two_proc on three ranks.
var ErrCannotServe = collective.ErrCannotServe

// Algorithms lists what [Options.Algorithms] can force on a collective of a library.
func Algorithms(library Library, collectiveName string) ([]string, error) {
	return collective.Algorithms(string(library), collectiveName)
}

// CheckAlgorithms returns the error that a replay with this library and these algorithms would, whatever its trace.
func CheckAlgorithms(library Library, algorithms map[string]string) error {
	_, err := collective.NewSelector(collective.Options{Library: string(library), Algorithms: algorithms})
	return err
}

// MCAOptions returns the arguments of mpirun that force these algorithms on the real Open MPI.
func MCAOptions(algorithms map[string]string) ([]string, error) {
	return collective.MCAOptions(algorithms)
}

// LibraryFor returns the library with which a trace would be replayed: see [Options.MPI].
func LibraryFor(trace *tracing.Trace, options Options) (Library, error) {
	var settings []platform.Setting
	if options.Platform != nil {
		settings = options.Platform.Config()
	}
	params, err := configure(options.Config, settings)
	return libraryOf(trace, options.MPI, &params), err
}

func libraryOf(trace *tracing.Trace, given Library, params *config.Params) Library {
	recorded := trace.Contents().Library
	if len(params.Collectives) > 0 || collective.CheckLibrary(recorded) != nil {
		recorded = collective.SimGrid
	}
	return cmp.Or(given, Library(params.Library), Library(recorded))
}

// chooseLibrary gives a job its selector, and refuses the job if that would refuse one of its calls.
func (e *engine) chooseLibrary(j *job) (err error) {
	j.MPI = libraryOf(j.trace, e.options.MPI, &e.params)
	costs := &e.params.Real
	j.corrected = len(costs.Network.Corrections)+len(costs.Host.Corrections) > 0 && j.MPI == libraryOf(j.trace, "", &e.params)
	j.nodes = map[tracing.CommID]*collective.Nodes{}
	j.selector, err = collective.NewSelector(collective.Options{Library: string(j.MPI), Algorithms: e.options.Algorithms,
		Settings: e.params.Collectives, DetachedBelow: e.params.DetachedBelow, LocalWork: e.cores != nil && e.params.Real.HasLocalWork()})
	if err != nil || !j.selector.MayRefuse() {
		return err
	}
	var schedule collective.Schedule
	served := make([]bool, len(j.ops))
	for _, pid := range j.pids {
		p := &e.processes[pid]
		ahead := p.cursor.Clone()
		for ahead.NextCall() {
			if id, shared := ahead.Shared(); shared {
				if served[id] {
					continue
				}
				served[id] = true
			}
			o := j.opAt(&ahead)
			if o.opcode != doCollective || j.trace.RankIn(o.comm, p.rank) < 0 {
				continue
			}
			if err := e.startSchedule(&schedule, p, o); err != nil {
				return e.refusal(err, p.positionOf(int32(ahead.Index())), o)
			}
		}
	}
	return nil
}

// startSchedule readies schedule for the part of a process in a collective.
func (e *engine) startSchedule(schedule *collective.Schedule, p *process, o *op) error {
	j := p.job
	call := collective.Call{Action: o.action, Size: tracing.Rank(j.trace.Size(o.comm)),
		Rank: j.trace.RankIn(o.comm, p.rank), Root: e.rankOf(o.comm, o.dst)}
	if j.selector.NeedsNodes() {
		call.Nodes = e.nodesOf(j, o.comm)
	}
	return j.selector.Start(schedule, call)
}

func (e *engine) nodesOf(j *job, comm tracing.CommID) *collective.Nodes {
	if j.nodes[comm] == nil {
		host := func(r tracing.Rank) int32 { return int32(e.hosts[j.pidOf(comm, r)]) }
		j.nodes[comm] = collective.NewNodes(tracing.Rank(j.trace.Size(comm)), host)
	}
	return j.nodes[comm]
}

// refusal says where the selector's error arose, and which setting caused it, if one did.
func (e *engine) refusal(err error, at tracing.Position, o *op) error {
	lack, ok := errors.AsType[*collective.LackError](err)
	if !ok {
		return fmt.Errorf("%v: %w", at, err)
	}
	refused := &ConfigError{Setting: lack.Key + ":" + lack.Value,
		Err: fmt.Errorf("it would change the %v at %v, but %w", o.action.Kind, at, err)}
	byUser := slices.ContainsFunc(e.options.Config, func(setting string) bool {
		key, _, _ := strings.Cut(setting, ":")
		return config.Canonical(strings.TrimSpace(key)) == lack.Key
	})
	for _, s := range e.options.Platform.Config() {
		if !byUser && config.Canonical(s.Key) == lack.Key {
			refused.Position = tracing.Position{File: s.File, Line: s.Line}
			break
		}
	}
	return refused
}
