package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/replay"
)

// Run replays here the points that the dataset lacks. A point that fails is no error: see [Sweep.Failures].
func (s *Sweep) Run(ctx context.Context) error {
	missing, err := s.resume()
	if err != nil {
		return err
	}
	return s.replayAll(ctx, missing)
}

// resume claims the dataset, and returns the points that it lacks.
func (s *Sweep) resume() ([]*point, error) {
	if err := s.options.Dataset.claim(s.inputs, s.options.Notef); err != nil {
		return nil, err
	}
	missing := s.recall(s.points)
	s.reused = len(s.points) - len(missing)
	return missing, nil
}

// recall looks points up in the dataset, and returns those that are not there.
func (s *Sweep) recall(points []*point) (missing []*point) {
	for _, p := range points {
		s.options.Dataset.recall(p)
		if !p.done {
			missing = append(missing, p)
		}
	}
	return missing
}

func (s *Sweep) replayAll(ctx context.Context, points []*point) error {
	var workers errgroup.Group
	workers.SetLimit(max(1, s.options.Workers))
	var mutex sync.Mutex
	ended := 0
	for _, p := range points {
		if ctx.Err() != nil {
			break
		}
		workers.Go(func() error {
			if p.err = s.replay(ctx, p); p.err == nil {
				p.err = s.options.Dataset.put(p.row)
			}
			p.done = p.err == nil
			mutex.Lock()
			defer mutex.Unlock()
			ended++
			s.progress(ended, len(points))
			return nil
		})
	}
	_ = workers.Wait() // each point keeps its own error
	return ctx.Err()
}

func (s *Sweep) progress(done, total int) {
	if s.options.Progress != nil {
		s.options.Progress(done, total)
	}
}

func (s *Sweep) replay(ctx context.Context, p *point) (err error) {
	// A fault of the engine at one point must not keep the later ones from ever being tried.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	options, err := s.optionsAt(p)
	if err != nil {
		return err
	}
	result, err := replay.Run(ctx, s.trace, options)
	if err != nil {
		return err
	}
	job := result.Jobs[0]
	caveats := replay.CaveatsOf(result.Platform, s.trace)
	warnings, err := json.Marshal(caveats.Warnings)
	p.row.Result = Result{
		SimulatedTime: result.SimulatedTime, Ranks: int32(len(job.Ranks)), Messages: job.Messages, Bytes: job.Bytes,
		Partial: caveats.Partial, Warnings: string(warnings), Notes: validText(strings.Join(retrace.PlacementOf(result).Notes, "\n")),
	}
	p.row.AdaptedTime = result.AdaptedTime
	if result.Energy != nil {
		p.row.Joules = result.Energy.Joules
	}
	return err
}

// optionsAt returns how to replay a point. The error says that its hostfile, its power state or its file system does not fit its platform.
func (s *Sweep) optionsAt(p *point) (replay.Options, error) {
	m := s.machines[p.platform]
	placed := m.placements[p.hostfile]
	powered := poweredPlatform{platform: m.platform}
	if len(m.pstates) > 0 {
		powered = m.pstates[p.pstate]
	}
	if len(s.options.Grid.Platforms) == 0 {
		powered.platform = nil // each point has the built-in cluster that a replay with its options would
	}
	options := replay.Options{
		Platform: powered.platform, Hosts: placed.hosts,
		KeepGrouping: s.options.Grid.KeepGrouping, RanksPerNode: p.ranksPerNode, MapBy: p.mapping,
		Config: p.settings, Scale: p.scale, Regions: p.regions, MPI: p.library, Algorithms: p.algorithms,
	}
	err := cmp.Or(placed.err, powered.err, s.varyFileSystem(p, &options))
	return options, err
}
