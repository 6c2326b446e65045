package replay

import (
	"fmt"

	"github.com/retrace-mpi/retrace/platform"
)

// placeJobs returns the host of each rank of each job, which have so many ranks in all.
func placeJobs(jobs []Job, ranks int, options Options) ([][]platform.HostID, error) {
	p := options.Platform
	// Several jobs may have been recorded on the same hosts at different times, so only a lone one keeps its own.
	if len(jobs) == 1 && len(jobs[0].Hosts) == 0 && len(options.Hosts) == 0 {
		if hosts := hostsNamed(p, jobs[0].Trace.Contents().Hosts); hosts != nil {
			return [][]platform.HostID{hosts}, nil
		}
	}
	placements := make([][]platform.HostID, len(jobs))
	common := &hostList{entries: options.Hosts}
	for i, j := range jobs {
		list := common
		if len(j.Hosts) > 0 {
			list = &hostList{entries: j.Hosts}
		} else if len(common.entries) == 0 {
			common.entries = p.FirstHosts(ranks)
		}
		if len(list.entries) == 0 {
			return nil, fmt.Errorf("%s: the platform has no host; declare a host or a cluster", p.Name())
		}
		var err error
		if !options.KeepGrouping {
			placements[i] = list.take(j.Trace.Ranks())
		} else if placements[i], err = list.takeGrouped(j); err != nil {
			return nil, err
		}
		for _, host := range placements[i] {
			if host < 0 || int(host) >= p.NumHosts() {
				return nil, fmt.Errorf("%s has no host of id %d", p.Name(), host)
			}
		}
	}
	return placements, nil
}

// hostsNamed returns the hosts of some names, or nil unless the platform has them all.
func hostsNamed(p *platform.Platform, names []string) (hosts []platform.HostID) {
	for _, name := range names {
		host := p.FindHost(name)
		if host == platform.NoHost {
			return nil
		}
		hosts = append(hosts, host)
	}
	return hosts
}

// A hostList hands out its entries, round and round.
type hostList struct {
	entries []platform.HostID
	taken   int
}

func (l *hostList) take(n int) []platform.HostID {
	hosts := make([]platform.HostID, n)
	for i := range hosts {
		hosts[i] = l.entries[(l.taken+i)%len(l.entries)]
	}
	l.taken += n
	return hosts
}

// takeGrouped gives the ranks of each recorded host the next host of the list that is still free.
func (l *hostList) takeGrouped(j Job) ([]platform.HostID, error) {
	recorded := j.Trace.Contents().Hosts
	if recorded == nil {
		return nil, fmt.Errorf("%s does not say which ranks shared a host, so their grouping cannot be kept\n  place them with a hostfile", j.name())
	}
	used := map[platform.HostID]bool{}
	for _, host := range l.entries[:min(l.taken, len(l.entries))] {
		used[host] = true
	}
	standIn := map[string]platform.HostID{}
	hosts := make([]platform.HostID, len(recorded))
	for r, name := range recorded {
		if _, placed := standIn[name]; !placed {
			for l.taken < len(l.entries) && used[l.entries[l.taken]] {
				l.taken++
			}
			if l.taken == len(l.entries) {
				return nil, fmt.Errorf("%s: no host is left for the ranks that were recorded on %q\n  give more hosts, or do not keep the grouping", j.name(), name)
			}
			standIn[name] = l.entries[l.taken]
			used[standIn[name]] = true
			l.taken++
		}
		hosts[r] = standIn[name]
	}
	return hosts, nil
}
