package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Library is an MPI library, whose choice of algorithms turns collectives into messages.
// Its name may have a release after an @, as in "openmpi@5" or "mpich@4.3.1".
type Library string

// The libraries.
const (
	SimGrid Library = collective.SimGrid
	OpenMPI Library = collective.OpenMPI
	MPICH   Library = collective.MPICH
)

// ParseLibrary reads the name of a library, with or without a release.
func ParseLibrary(text string) (Library, error) {
	spelling := strings.ToLower(strings.TrimSpace(text))
	return Library(spelling), collective.CheckLibrary(spelling)
}

// Name returns the library without its release.
func (l Library) Name() Library {
	name, _, _ := strings.Cut(string(l), "@")
	return Library(name)
}

// series returns the first number of the release that is replayed. Another series has other algorithms.
func (l Library) series() string {
	selector, err := collective.NewSelector(collective.Options{Library: string(l)})
	if err != nil {
		return ""
	}
	first, _, _ := strings.Cut(selector.Release(), ".")
	return first
}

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
	return cmp.Or(options.MPI, libraryOf(trace, "", &params).Name()), err
}

// libraryOf takes the name from the first to give one: the user, a setting or the
// recording. It takes the release from the first that gives one for that name.
func libraryOf(trace *tracing.Trace, given Library, params *config.Params) Library {
	recorded := recordedLibrary(trace.Contents())
	name := cmp.Or(given, Library(params.Library)).Name()
	if name == "" && len(params.Collectives) == 0 {
		name = recorded.Name()
	}
	for _, library := range []Library{given, Library(params.Library), recorded} {
		if library.Name() == name && library != name {
			return library
		}
	}
	return cmp.Or(name, SimGrid)
}

// recordedLibrary returns the library of a recording, with its release if that can be read, or "".
func recordedLibrary(c tracing.Contents) Library {
	for _, spelling := range []string{c.Library + "@" + c.Release, c.Library} {
		if library, err := ParseLibrary(spelling); err == nil {
			return library
		}
	}
	return ""
}

// chooseLibrary gives a job its selector, and refuses the job if that would refuse one of its calls.
func (e *engine) chooseLibrary(j *job) (err error) {
	library := libraryOf(j.trace, e.options.MPI, &e.params)
	options := collective.Options{Library: string(library), Algorithms: e.options.Algorithms,
		Settings: e.params.Collectives, DetachedBelow: e.params.DetachedBelow, LocalWork: e.cores != nil && e.params.Real.HasLocalWork()}

	for _, setting := range e.options.Config {
		key, _, _ := strings.Cut(setting, ":")
		if _, chooses := e.params.Collectives[config.Canonical(strings.TrimSpace(key))]; chooses && library.Name() != SimGrid {
			return &ConfigError{Setting: setting, Err: fmt.Errorf("it chooses among SimGrid's algorithms, and would have no effect with those of %s\n"+
				"  remove it and use --algorithm, or replay with --mpi %s", library.Name(), SimGrid)}
		}
	}

	// What was measured on a machine holds for the library that it was measured with.
	if measured := libraryOf(j.trace, "", &e.params); library.Name() == measured.Name() {
		j.corrected = e.params.Real.KeepCorrections(e.options.Algorithms) && library.series() == measured.series()
		options.Ranges = e.params.Algorithms
	}
	for _, name := range slices.Sorted(maps.Keys(options.Ranges)) {
		if err := collective.CheckRanges(options.Library, name, options.Ranges[name]); err != nil {
			return e.configError(config.AlgorithmPrefix+name, options.Ranges[name].String(), err)
		}
	}
	if j.selector, err = collective.NewSelector(options); err != nil {
		return err
	}
	j.MPI, j.Release = library.Name(), j.selector.Release()
	contents := j.trace.Contents()
	j.Recorded = cmp.Or(contents.Vendor, strings.TrimSpace(contents.Library+" "+contents.Release))
	j.nodes = map[tracing.CommID]*collective.Nodes{}
	if j.selector.MayRefuse() {
		return e.tryCalls(j)
	}
	return nil
}

// tryCalls returns the error of the first call that the job's selector refuses.
func (e *engine) tryCalls(j *job) error {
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
			if o.opcode != doCollective && o.opcode != doFence || j.trace.RankIn(o.comm, p.rank) < 0 {
				continue
			}
			if err := j.selector.Start(&schedule, e.callOf(p, o)); err != nil {
				return e.refusal(err, p.positionOf(int32(ahead.Index())), o)
			}
		}
	}
	return nil
}

// startSchedule readies schedule for the part of a process in the collective that it enters.
func (e *engine) startSchedule(schedule *collective.Schedule, p *process, o *op) error {
	call := e.callOf(p, o)
	p.job.selector.Enter(&call)
	if o.action.Kind == tracing.Alltoall && call.Size > e.pacesAbove {
		call.Window = e.windowOf(p, &call)
	}
	return p.job.selector.Start(schedule, call)
}

func (e *engine) callOf(p *process, o *op) collective.Call {
	j := p.job
	call := collective.Call{Action: o.action, Size: tracing.Rank(j.trace.Size(o.comm)),
		Rank: j.trace.RankIn(o.comm, p.rank), Root: e.rankOf(o.comm, o.dst), Boundary: j.trace.Boundary(o.comm)}
	if j.selector.NeedsNodes() {
		call.Nodes = e.nodesOf(j, o.comm)
	}
	return call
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
	return e.configError(lack.Key, lack.Value, fmt.Errorf("it would change the %v at %v, but %w", o.action.Kind, at, err))
}

// configError lays an error at the door of a setting: the user's, or else the platform's.
func (e *engine) configError(key, value string, err error) error {
	refused := &ConfigError{Setting: key + ":" + value, Err: err}
	byUser := slices.ContainsFunc(e.options.Config, func(setting string) bool {
		given, _, _ := strings.Cut(setting, ":")
		return config.Canonical(strings.TrimSpace(given)) == key
	})
	for _, s := range e.options.Platform.Config() {
		if !byUser && config.Canonical(s.Key) == key {
			refused.Position = tracing.Position{File: s.File, Line: s.Line}
			break
		}
	}
	return refused
}
