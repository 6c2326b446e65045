// Package calibrate measures the machine that it runs on, and describes it as a platform.
//
// A launcher starts [Run] once for each rank. Each starts a small MPI program (c/perform.c)
// that only performs patterns of messages and times their steps. Rank 0 chooses the patterns,
// and derives from their times a model: the figures of the real protocol, and of the links.
//
// A machine is whatever performs a pattern: the real one (mpi.go), or a model through a replay
// (simulate.go). So a figure that no formula gives is fitted by replaying, and the result is
// checked by the code that will use it. Every stage has a share of the time budget, within which it
// chooses its sizes and repeats (bench.go). What the model leaves over of the main collectives
// becomes their corrections (collectives.go).
//
// [FromBenchmarks] makes the same model without MPI, from times that others have measured (from.go).
package calibrate

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"github.com/retrace-mpi/retrace/measure/internal/launch"
)

// Options say how to calibrate.
type Options struct {
	// MPICC is the command that compiles C for the launcher's MPI library; "" is mpicc.
	MPICC string
	// Stderr gets what the library has to say.
	Stderr io.Writer
	// Begin, if not nil, is called on rank 0 before the measuring, which its error prevents.
	Begin func() error
	// Progress, if not nil, is told on rank 0 before each stage how much is done, out of a total.
	Progress func(done, total int)
}

// A Result is a calibrated machine.
type Result struct {
	model model
	// fitted are the observations that the model was fitted to, and checks those that it was not.
	// corrected are those of collectives, with what the model gave before they corrected it.
	fitted, corrected, checks []observation
	// source says where the measurements come from.
	source string
	took   time.Duration
}

// Run takes part in a calibration. It returns the result on rank 0, and nil on the other ranks.
func Run(ctx context.Context, options Options) (*Result, error) {
	program, err := start(ctx, options)
	if err != nil {
		return nil, err
	}
	var result *Result
	if program.leads() {
		result, err = lead(ctx, program, options)
	}
	// A program that fails is the cause of whatever the leader has met.
	if failure := program.end(); failure != nil {
		return nil, failure
	}
	return result, err
}

// Complain writes an error once, however many ranks of the launcher have met it.
func Complain(w io.Writer, err error) { launch.Current().Say(w, err.Error()) }

func lead(ctx context.Context, program *program, options Options) (*Result, error) {
	if len(program.cluster.placement) < 2 {
		return nil, errors.New("a calibration needs two ranks or more, and has one\n" +
			"  start it with a launcher: mpirun -np 8 retrace calibrate FILE. If you did, give --mpicc the compiler of the launcher's MPI library")
	}
	if options.Begin != nil {
		if err := options.Begin(); err != nil {
			return nil, err
		}
	}
	return calibrate(ctx, program, program.cluster, options.Progress)
}

// A stage is a part of the calibration, with the most seconds that it plans for.
type stage struct {
	seconds float64
	run     func()
}

// calibrate plans for about 90 s, which leaves a quarter of two minutes for the build and for patterns that overrun.
func calibrate(ctx context.Context, m machine, c cluster, progress func(done, total int)) (*Result, error) {
	b := &bench{ctx: ctx, machine: m, random: rand.New(rand.NewPCG(1, 2)), Result: Result{model: assumedModel(c), source: c.describe()}}
	stages := []stage{{2, b.connect}, {2, b.measureLocalWork}}
	if pair, ok := c.pairInHost(); ok {
		stages = append(stages, b.transportStages(&b.model.host, pair, 0.25)...)
		stages = append(stages, stage{2, b.measureMemory}, stage{4, b.fitHostExchanges})
	}
	if pair, ok := c.pairOfHosts(); ok {
		stages = append(stages, b.transportStages(&b.model.network, pair, 1)...)
		stages = append(stages, stage{3, b.measureUplink}, stage{6, b.measureTrunk}, stage{2, b.fitHeader}, stage{15, b.fitCrossTraffic})
	}
	stages = append(stages, stage{15, b.measureCollectives}, stage{6, b.check}, stage{2, b.compare}, stage{2, b.measureHanSetup}, stage{1, b.tryWindows})
	total := 0.0
	for _, s := range stages {
		total += s.seconds
	}
	for _, s := range stages {
		if progress != nil {
			progress(int(b.planned), int(math.Ceil(total)))
		}
		b.allow(s.seconds)
		s.run()
		b.measurePoll()
		if b.err != nil {
			return nil, b.err
		}
	}
	b.took = time.Duration(m.clock() * float64(time.Second))
	return &b.Result, b.err
}
