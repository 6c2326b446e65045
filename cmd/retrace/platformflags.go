package main

import (
	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

// platformFlags say where a trace is replayed, and under which model.
type platformFlags struct {
	platform, hostfile string
	config             []string
}

func (f *platformFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.platform, "platform", "", "SimGrid platform `FILE` (default: a built-in cluster with a host for each rank)")
	flags.StringVar(&f.hostfile, "hostfile", "", "`FILE` that lists the hosts of the ranks, or a rankfile (default: the recorded ones, or all hosts by name)")
	flags.StringArrayVar(&f.config, "cfg", nil, "a setting of the model, as `KEY:VALUE`; may be repeated")
}

// A machine is a platform with the list of hosts that ranks are placed on.
type machine struct {
	platform *platform.Platform
	// hosts is nil without a hostfile.
	hosts []platform.HostID
}

// startLoading reads the platform and the hostfile while the caller reads the
// trace. The function returned waits for them; the jobs and options decide the built-in platform.
func (f *platformFlags) startLoading() func([]replay.Job, replay.Options) (machine, error) {
	if f.platform == "" {
		return func(jobs []replay.Job, options replay.Options) (machine, error) {
			return f.place(replay.BuiltIn(jobs, options))
		}
	}
	var m machine
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		if m.platform, err = platform.Load(f.platform); err == nil {
			m, err = f.place(m.platform)
		}
	}()
	return func([]replay.Job, replay.Options) (machine, error) {
		<-done
		return m, err
	}
}

func (f *platformFlags) place(p *platform.Platform) (m machine, err error) {
	m.platform = p
	if f.hostfile != "" {
		m.hosts, err = p.LoadHostfile(f.hostfile)
	}
	return m, err
}
