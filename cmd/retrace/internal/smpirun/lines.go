package smpirun

import (
	"fmt"
	"time"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

const sources = "./src/smpi/internals/"

// The kinds of line, as SimGrid 3.32 labels them.
var (
	wrapOrigin   = origin{"smpi", info, sources + "smpi_deployment.cpp", "smpi_deployment_smpirun", 172}
	mapOrigin    = origin{"smpi", info, sources + "smpi_deployment.cpp", "smpi_deployment_smpirun", 182}
	actionOrigin = origin{"smpi_replay", verbose, sources + "smpi_replay.cpp", "log_timed_action", 71}
	endOrigin    = origin{"smpi_replay", info, sources + "smpi_replay.cpp", "smpi_replay_main", 938}
	timingOrigin = origin{"smpi_utils", info, sources + "smpi_utils.cpp", "print_time_analysis", 145}
)

// PrintWrap logs that ranks wrap around a host list of so many entries, if they do.
func (l *Log) PrintWrap(ranks, entries int) {
	if ranks > entries {
		l.print(&entry{origin: wrapOrigin,
			message: fmt.Sprintf("You requested to use %d ranks, but there is only %d processes in your hostfile...", ranks, entries)})
	}
}

// Map returns a tracer that logs the host of each rank.
func (l *Log) Map() tracing.Tracer { return mapLogger{log: l} }

type mapLogger struct {
	tracing.NopTracer
	log *Log
}

func (m mapLogger) Begin(run *tracing.Run) error {
	for rank, host := range run.Jobs[0].Hosts {
		m.log.print(&entry{origin: mapOrigin, message: fmt.Sprintf("[rank %d] -> %s", rank, host)})
	}
	return nil
}

// PrintEnd logs the simulated time, in the name of the rank that ends last.
// It counts from the date given, which is when the ranks leave their init.
func (l *Log) PrintEnd(result *replay.Result, since float64) {
	ranks, last := result.Jobs[0].Ranks, 0
	for r := range ranks {
		if ranks[r].End >= ranks[last].End {
			last = r
		}
	}
	l.print(&entry{endOrigin, actor{result.Platform.HostName(ranks[last].Host), tracing.Rank(last), ranks[last].PID},
		result.SimulatedTime, fmt.Sprintf("Simulation time %f", result.SimulatedTime-since)})
}

// PrintTiming logs the report of -analyze.
func (l *Log) PrintTiming(simulated float64, took time.Duration) {
	l.print(&entry{origin: timingOrigin, date: simulated, message: fmt.Sprintf("Simulated time: %.6g seconds. \n\n"+
		"The simulation took %.6g seconds (after parsing and platform setup)\n"+
		"0 seconds were actual computation of the application", simulated, took.Seconds())})
}
