package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/replay/internal/collective"
)

// LibraryKey is the setting that names the MPI library whose collectives are replayed.
const LibraryKey = "mpi/library"

// AlgorithmPrefix, before the name of a collective, makes the setting that chooses its algorithm by size.
const AlgorithmPrefix = "mpi/algorithm/"

// harmless keys have no bearing on the times of a replay. They tune SimGrid's
// own machinery, its outputs, or calls and plugins that a replay never reaches.
const harmless = `bmf/max-iterations bmf/precision cmonkey/host cmonkey/link cmonkey/tell cmonkey/time
contexts/factory contexts/guard-size contexts/nthreads contexts/stack-size contexts/synchro
cpu/maxmin-selective-update cpu/optim debug/breakpoint debug/clean-atexit debug/stacktrace debug/verbose-exit
cmonkey/pid debug/fullstack debug/lmm-leaks debug/stacktrace/ignore ns3/NetworkModel smpi/buffering
disk/model disk/solver exception/cutpath help-nostop host/solver maxmin/precision model-check/replay
model-check/timeout network/maxmin-selective-update network/optim ns3/TcpModel ns3/seed path
plugin/dvfs/governor plugin/dvfs/max-pstate plugin/dvfs/min-pstate plugin/dvfs/sampling-rate
smpi/IB-penalty-factors smpi/auto-shared-malloc-thresh smpi/cpu-threshold smpi/display-allocs
smpi/display-timing smpi/errors-are-fatal smpi/host-speed smpi/iprobe smpi/iprobe-cpu-usage smpi/keep-temps
smpi/list-leaks smpi/pedantic smpi/privatization smpi/privatize-libs smpi/shared-malloc
smpi/shared-malloc-blocksize smpi/shared-malloc-hugepage smpi/tmpdir smpi/trace-call-location
smpi/trace-call-use-absolute-path smpi/wtime
tracing tracing/actor tracing/basic tracing/categorized tracing/comment tracing/comment-file
tracing/disable-destroy tracing/disable_link tracing/disable_power tracing/filename tracing/platform
tracing/platform/topology tracing/precision tracing/smpi tracing/smpi/computing tracing/smpi/display-sizes
tracing/smpi/format tracing/smpi/format/ti-one-file tracing/smpi/group tracing/smpi/internals
tracing/smpi/sleeping tracing/uncategorized tracing/vm`

// simGridOnly keys are parameters of SimGrid's protocol, which the real one does not read.
const simGridOnly = `smpi/lat-factor smpi/bw-factor smpi/os smpi/ois smpi/or smpi/send-is-detached-thresh
smpi/async-small-thresh smpi/test smpi/grow-injected-times network/crosstraffic network/weight-S
network/TCP-gamma network/loopback-bw network/loopback-lat`

// ProtocolKey is the setting that chooses the protocol outright.
const ProtocolKey = "mpi/protocol"

// CheckEffect returns an error if a key is a parameter of the protocol that is not in use.
func (p *Params) CheckEffect(key string) error {
	key = Canonical(key)
	isReal := strings.HasPrefix(key, "mpi/network/") || strings.HasPrefix(key, "mpi/host/") || isCoresKey(key)
	switch {
	case p.Real.On() && slices.Contains(strings.Fields(simGridOnly), key):
		return errors.New("it belongs to SimGrid's protocol, and would have no effect under the real one, which is in use\n" +
			"  remove it, use a key of docs/real-protocol.md, or choose SimGrid's protocol with --cfg " + ProtocolKey + ":simgrid")
	case !p.Real.On() && isReal:
		return errors.New("it belongs to the real protocol, and would have no effect under SimGrid's, which " + ProtocolKey + " chooses\n" +
			"  remove it, or choose the real protocol with --cfg " + ProtocolKey + ":real")
	}
	return nil
}

// only accepts the values that leave the model as it is, and refuses the others by name.
func only(what string, accepted ...string) setter {
	return func(value string) error {
		if slices.ContainsFunc(accepted, func(a string) bool { return strings.EqualFold(a, value) }) {
			return nil
		}
		return fmt.Errorf("%q could change the times, and retrace has only %s; remove the setting", value, what)
	}
}

func (p *Params) setters() map[string]setter {
	setters := map[string]setter{
		"smpi/lat-factor":              factors(&p.LatencyFactor, 0),
		"smpi/bw-factor":               factors(&p.BandwidthFactor, 1/largest),
		"smpi/os":                      overheads(&p.Send, parseSeconds),
		"smpi/ois":                     overheads(&p.Isend, parseSeconds),
		"smpi/or":                      overheads(&p.Recv, parseSeconds),
		"smpi/send-is-detached-thresh": size(&p.DetachedBelow),
		"smpi/async-small-thresh":      size(&p.EagerBelow),
		"smpi/test":                    number(&p.Test),
		"smpi/grow-injected-times":     boolean(&p.GrowTest),
		"smpi/init":                    number(&p.Init),
		"smpi/simulate-computation":    boolean(&p.SimulateComputation),
		"smpi/finalization-barrier":    boolean(&p.FinalBarrier),
		"network/crosstraffic":         boolean(&p.CrossTraffic),
		"network/weight-S":             number(&p.WeightS),
		"network/TCP-gamma":            limit(&p.TCPGamma),
		"network/loopback-bw":          positive(&p.LoopbackBandwidth),
		"network/loopback-lat":         number(&p.LoopbackLatency),
		"surf/precision":               positive(&p.Precision),

		"network/model":             only("the SMPI network model", "SMPI"),
		"cpu/model":                 only("the Cas01 processor model", "Cas01"),
		"host/model":                only("the default host model", "default", "compound"),
		"network/solver":            only("max-min sharing", "maxmin"),
		"cpu/solver":                only("max-min sharing", "maxmin"),
		"maxmin/concurrency-limit":  only("unlimited sharing", "-1"),
		"smpi/comp-adjustment-file": only("the computations of the trace", ""),
		"smpi/barrier-collectives":  only("collectives without barriers", "no", "off", "false", "0"),
		"plugin":                    only("the plugin host_energy", "", "host_energy"),
	}
	setters[LibraryKey] = func(value string) error {
		p.Library = strings.ToLower(value)
		return collective.CheckLibrary(p.Library)
	}
	for _, key := range collective.SettingKeys() {
		setters[key] = func(value string) error {
			p.Collectives[key] = value
			if value == "" {
				delete(p.Collectives, key)
			}
			return collective.CheckSetting(key, value)
		}
	}
	for _, key := range []string{"smpi/hostfile", "smpi/map", "smpi/np", "smpi/replay"} {
		setters[key] = func(string) error {
			return errors.New("it stands for an argument of smpirun; give that argument instead")
		}
	}
	p.Real.addSetters(setters)
	return setters
}

// A Reader applies settings to parameters.
type Reader struct {
	params  *Params
	setters map[string]setter
}

// NewReader returns a reader that changes p.
func NewReader(p *Params) Reader { return Reader{p, p.setters()} }

// Set applies one setting. The error gives the cause and the remedy.
func (r Reader) Set(key, value string) error {
	if set, ok := r.setters[Canonical(key)]; ok {
		return set(strings.TrimSpace(value))
	}
	if set := r.params.Real.correctionSetter(Canonical(key)); set != nil {
		return set(strings.TrimSpace(value))
	}
	if name, ok := strings.CutPrefix(Canonical(key), AlgorithmPrefix); ok {
		ranges, err := collective.ParseRanges(value)
		// Names have underscores, whichever way the key spells them.
		r.params.Algorithms[strings.ReplaceAll(name, "-", "_")] = ranges
		return err
	}
	known := strings.Fields(harmless)
	if slices.Contains(known, Canonical(key)) {
		return nil
	}
	known = slices.AppendSeq(slices.AppendSeq(known, maps.Keys(r.setters)), maps.Keys(otherNames))
	slices.Sort(known)
	if near, ok := suggest.Nearest(key, slices.Values(known)); ok {
		return fmt.Errorf("unknown key; did you mean %s?", near)
	}
	return errors.New("unknown key; docs/real-protocol.md and docs/model.md list the keys")
}

// otherNames maps the names of earlier and later releases of SimGrid, with dashes for underscores, to those of 3.32.
var otherNames = map[string]string{
	"smpi/running-power":              "smpi/host-speed",
	"smpi/privatize-global-variables": "smpi/privatization",
	"smpi/use-shared-malloc":          "smpi/shared-malloc",
	"smpi/async-small-thres":          "smpi/async-small-thresh",
	"smpi/send-is-detached-thres":     "smpi/send-is-detached-thresh",
	"smpi/simulation-computation":     "smpi/simulate-computation",
	"smpi/reduce-scatter":             "smpi/reduce_scatter",
	"tracing/disable-link":            "tracing/disable_link",
	"tracing/disable-power":           "tracing/disable_power",
	"TCP-gamma":                       "network/TCP-gamma",
	"workstation/model":               "host/model",
	"verbose-exit":                    "debug/verbose-exit",
	"clean-atexit":                    "debug/clean-atexit",
	"precision/bmf":                   "bmf/precision",

	"network/latency-factor":    "smpi/lat-factor",
	"network/bandwidth-factor":  "smpi/bw-factor",
	"smpi/barrier-finalization": "smpi/finalization-barrier",
	"precision/timing":          "surf/precision",
	"precision/work-amount":     "maxmin/precision",
}

// Canonical returns the one name of a key that has several.
func Canonical(key string) string {
	dashed := strings.ReplaceAll(key, "_", "-")
	if name, ok := otherNames[dashed]; ok {
		return name
	}
	return dashed
}
