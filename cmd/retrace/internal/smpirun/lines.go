package smpirun

import (
	"fmt"
	"time"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

const sources = "./src/smpi/internals/"

// The kinds of line, as SimGrid 3.32 labels them.
var (
	mapOrigin    = origin{"smpi", info, sources + "smpi_deployment.cpp", "smpi_deployment_smpirun", 182}
	actionOrigin = origin{"smpi_replay", verbose, sources + "smpi_replay.cpp", "log_timed_action", 71}
	endOrigin    = origin{"smpi_replay", info, sources + "smpi_replay.cpp", "smpi_replay_main", 938}
	timingOrigin = origin{"smpi_utils", info, sources + "smpi_utils.cpp", "print_time_analysis", 145}
)

// PrintMap logs the host of each rank. hosts is the host list.
func (l *Log) PrintMap(ranks int, p *platform.Platform, hosts []platform.HostID) {
	for r := range ranks {
		l.print(&entry{origin: mapOrigin, message: fmt.Sprintf("[rank %d] -> %s", r, p.HostName(hosts[r%len(hosts)]))})
	}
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
