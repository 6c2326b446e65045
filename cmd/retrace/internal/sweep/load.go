package sweep

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Printf tells the user something, as one line.
type Printf func(format string, args ...any)

// Options describe a sweep.
type Options struct {
	// Trace is the path that LoadTrace reads, and Reading the flags that it heeds.
	Trace, Reading string
	LoadTrace      func(context.Context) (*tracing.Trace, error)
	Version        string
	Grid           Grid
	Dataset        Dataset
	// Workers is the number of replays at a time.
	Workers      int
	Warnf, Notef Printf
	// Progress, which may be nil, is told how many of the missing points have ended.
	Progress func(done, total int)
}

// A Sweep is a loaded trace and the points to replay it at.
type Sweep struct {
	options  Options
	trace    *tracing.Trace
	inputs   inputs
	machines []machine
	// files are all that was read.
	files  []string
	axes   []axis
	points []*point
	// skipped says which algorithms cannot serve the trace, and why.
	skipped []string
	// offNetwork marks the placements under which no message leaves its host, if the grid varies the network.
	offNetwork map[seating]bool
	// reused counts the points that the dataset already held.
	reused int
}

// A machine is a platform with a placement for each hostfile.
type machine struct {
	platform   *platform.Platform
	placements []placement
	// pstates has an entry for each power state of the grid.
	pstates []poweredPlatform
}

// A poweredPlatform is a platform in one power state, or the error of one that lacks it.
type poweredPlatform struct {
	platform *platform.Platform
	err      error
}

// A placement has no hosts if there is no hostfile, and an error if that does not fit the platform.
type placement struct {
	hosts []platform.HostID
	err   error
}

// Load reads and checks all inputs, the trace last since it takes longest. It writes nothing.
func Load(ctx context.Context, options Options) (*Sweep, error) {
	s := &Sweep{options: options}
	if err := cmp.Or(options.Grid.CheckSize(), replay.CheckConfig(options.Grid.Settings)); err != nil {
		return nil, err
	}
	for _, path := range slices.Concat([]string{options.Trace}, options.Grid.Platforms, options.Grid.Hostfiles) {
		if err := checkRegular(path); err != nil {
			return nil, err
		}
	}
	if err := options.Dataset.check(options.Warnf); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := s.loadPlatforms(began); err != nil {
		return nil, err
	}
	if err := s.loadTrace(ctx, began); err != nil {
		return nil, err
	}
	if err := s.loadHostfiles(began); err != nil {
		return nil, err
	}
	if err := s.enterPStates(); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(options.Grid.Regions)) {
		if err := replay.CheckRegion([]replay.Job{{Trace: s.trace}}, name); err != nil {
			return nil, err
		}
	}
	if err := s.layOutFit(); err != nil {
		return nil, err
	}
	return s, s.checkFileAxes()
}

func (s *Sweep) loadPlatforms(began time.Time) error {
	var kept []string
	for _, path := range s.options.Grid.Platforms {
		p, err := platform.Load(path)
		if err != nil {
			return err
		}
		if isNew, err := s.identify(&s.inputs.Platforms, path, p.Files(), began); err != nil {
			return err
		} else if isNew {
			kept = append(kept, path)
			s.machines = append(s.machines, machine{platform: p})
		}
	}
	s.options.Grid.Platforms = kept
	return nil
}

func (s *Sweep) loadTrace(ctx context.Context, began time.Time) (err error) {
	if s.trace, err = s.options.LoadTrace(ctx); err != nil {
		return err
	}
	if len(s.machines) == 0 {
		// It only gives the hosts their names.
		s.machines = []machine{{platform: platform.Default(s.trace.Ranks())}}
		s.inputs.Platforms = []source{{}}
	}
	s.files = append(s.files, s.trace.Contents().Files...)
	s.inputs.Reading, s.inputs.Version = validText(s.options.Reading), s.options.Version
	s.inputs.Trace, err = newSource(s.options.Trace, s.trace.Contents().Files, began)
	return err
}

// loadHostfiles refuses a hostfile that fits no platform. One that fits only some fails the points of the others.
func (s *Sweep) loadHostfiles(began time.Time) error {
	var kept []string
	for _, path := range s.options.Grid.Hostfiles {
		placements := make([]placement, len(s.machines))
		for i, m := range s.machines {
			placements[i].hosts, placements[i].err = m.platform.LoadHostfile(path)
		}
		if !slices.ContainsFunc(placements, func(p placement) bool { return p.err == nil }) {
			return placements[0].err
		}
		if isNew, err := s.identify(&s.inputs.Hostfiles, path, []string{path}, began); err != nil {
			return err
		} else if isNew {
			kept = append(kept, path)
			s.place(placements)
		}
	}
	s.options.Grid.Hostfiles = kept
	if len(kept) == 0 {
		s.inputs.Hostfiles = []source{{}}
		s.place(make([]placement, len(s.machines)))
	}
	return nil
}

func (s *Sweep) place(placements []placement) {
	for i, p := range placements {
		s.machines[i].placements = append(s.machines[i].placements, p)
	}
}

// enterPStates refuses a power state that no platform has. One that only some have fails the points of the others.
func (s *Sweep) enterPStates() error {
	for i, state := range s.options.Grid.PStates {
		for m := range s.machines {
			powered, err := s.machines[m].platform.InPState(state)
			s.machines[m].pstates = append(s.machines[m].pstates, poweredPlatform{powered, err})
		}
		if !slices.ContainsFunc(s.machines, func(m machine) bool { return m.pstates[i].err == nil }) {
			return s.machines[0].pstates[i].err
		}
	}
	return nil
}

// identify adds an input to its list, unless that has the same contents already.
func (s *Sweep) identify(list *[]source, name string, files []string, began time.Time) (isNew bool, err error) {
	s.files = append(s.files, files...)
	added, err := newSource(name, files, began)
	if err != nil {
		return false, err
	}
	for _, other := range *list {
		if other.Digest == added.Digest {
			s.options.Warnf("%s is left out: it has the same contents as %s", name, other.Name)
			return false, nil
		}
	}
	*list = append(*list, added)
	return true, nil
}

// layOutFit lays out the grid, with the algorithms that its libraries have and that fit the trace.
func (s *Sweep) layOutFit() (err error) {
	grid := s.options.Grid
	asked := grid.Algorithms
	// Which algorithms there are depends on the libraries, and these may on the platforms and settings.
	grid.Algorithms = nil
	s.layOut(grid)
	if len(asked) == 0 {
		return nil
	}
	if grid.Algorithms, err = expandAlgorithms(asked, s.points); err != nil {
		return err
	}
	if err := grid.CheckSize(); err != nil {
		return err
	}
	s.layOut(grid)
	return s.skipUnfit(asked)
}

func (s *Sweep) layOut(grid Grid) {
	s.axes = grid.axes()
	s.points = combine(s.axes)
	for _, p := range s.points {
		options, _ := s.optionsAt(p)
		p.library, _ = replay.LibraryFor(s.trace, options) // the replay of the point reports either error
		p.row = Row{
			basis: s.inputs.basis, Platform: s.inputs.Platforms[p.platform], Hostfile: s.inputs.Hostfiles[p.hostfile],
			Bandwidth: p.scale.Bandwidth, Latency: p.scale.Latency, Speed: p.scale.Speed,
			KeepGrouping: grid.KeepGrouping, RanksPerNode: p.ranksPerNode, MapBy: p.mapping,
			MPI: p.library, Algorithms: SpellAlgorithms(p.algorithms),
			Config: validText(strings.Join(p.settings, "\n")),
			Scale:  validText(strings.Join(p.scaledRegions(), "\n")),
		}
		if p.variesFiles() {
			fs := platformOf(s.trace, options).FileSystem()
			p.row.FileBandwidth, p.row.FileLatency = fs.Bandwidth, fs.Latency
		}
		if len(grid.PStates) > 0 {
			p.row.PState = strconv.Itoa(grid.PStates[p.pstate])
		}
	}
}
