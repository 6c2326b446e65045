package smpirun

import (
	"fmt"
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

const sources = "./src/smpi/internals/"

// The kinds of line, as SimGrid 3.32 labels them.
var (
	wrapOrigin        = origin{"smpi", info, sources + "smpi_deployment.cpp", "smpi_deployment_smpirun", 172}
	mapOrigin         = origin{"smpi", info, sources + "smpi_deployment.cpp", "smpi_deployment_smpirun", 182}
	actionOrigin      = origin{"smpi_replay", verbose, sources + "smpi_replay.cpp", "log_timed_action", 71}
	endOrigin         = origin{"smpi_replay", info, sources + "smpi_replay.cpp", "smpi_replay_main", 938}
	timingOrigin      = origin{"smpi_utils", info, sources + "smpi_utils.cpp", "print_time_analysis", 145}
	totalEnergyOrigin = origin{"host_energy", info, "./src/plugins/host_energy.cpp", "on_simulation_end", 460}
	hostEnergyOrigin  = origin{"host_energy", info, "./src/plugins/host_energy.cpp", "on_host_destruction", 444}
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
	ranks := result.Jobs[0].Ranks
	last := 0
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

// PrintEnergy logs the lines of the plugin host_energy. A host counts as used if it has a rank.
func (l *Log) PrintEnergy(result *replay.Result) {
	p := result.Platform
	isUsed := map[string]bool{}
	for _, rank := range result.Jobs[0].Ranks {
		isUsed[p.HostName(rank.Host)] = true
	}
	joules := map[string]float64{}
	var used, idle float64
	if result.Energy != nil {
		for _, host := range result.Energy.Hosts {
			joules[host.Host] = host.Joules
			if isUsed[host.Host] {
				used += host.Joules
			} else {
				idle += host.Joules
			}
		}
	}
	l.print(&entry{origin: totalEnergyOrigin, date: result.SimulatedTime,
		message: fmt.Sprintf("Total energy consumption: %f Joules (used hosts: %f Joules; unused/idle hosts: %f)", used+idle, used, idle)})
	names := make([]string, p.NumHosts())
	for id := range names {
		names[id] = p.HostName(platform.HostID(id))
	}
	slices.Sort(names)
	for _, name := range names {
		l.print(&entry{origin: hostEnergyOrigin, date: result.SimulatedTime,
			message: fmt.Sprintf("Energy consumption of host %s: %f Joules", name, joules[name])})
	}
}
