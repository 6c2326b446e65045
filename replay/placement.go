package replay

import (
	"errors"
	"fmt"

	"github.com/retrace-mpi/retrace/platform"
)

// ErrTwoPlacements is the error of options that ask for the recorded grouping and for another.
var ErrTwoPlacements = errors.New("--keep-grouping places the ranks as they were recorded, so it goes with neither --ranks-per-node nor --map-by")

// A placer gives hosts to the ranks of one job after the other.
type placer interface {
	place(Job) ([]platform.HostID, error)
}

// placeJobs returns the host of each rank of each job, which have so many ranks in all.
func placeJobs(jobs []Job, ranks int, options Options) ([][]platform.HostID, error) {
	p := options.Platform
	switch {
	case p.NumHosts() == 0:
		return nil, fmt.Errorf("%s: the platform has no host; declare a host or a cluster", p.Name())
	case options.RanksPerNode < 0:
		return nil, fmt.Errorf("%d ranks for each node are not possible; give 1 or more", options.RanksPerNode)
	case options.MapBy != "" && options.MapBy != ByCore && options.MapBy != ByNode:
		return nil, fmt.Errorf("%q is no mapping; want core or node", options.MapBy)
	case options.KeepGrouping && options.mapsRanks():
		return nil, ErrTwoPlacements
	}
	// Several jobs may have been recorded on the same hosts at different times, so only a lone one keeps its own.
	// A name that we made up matches a recorded one only by chance.
	if len(jobs) == 1 && len(jobs[0].Hosts) == 0 && len(options.Hosts) == 0 && !options.mapsRanks() && !p.HasMadeUpNames() {
		if hosts := hostsNamed(p, jobs[0].Trace.Contents().Hosts); hosts != nil {
			return [][]platform.HostID{hosts}, nil
		}
	}
	placements := make([][]platform.HostID, len(jobs))
	common := newPlacer(options.Hosts, ranks, options)
	for i, j := range jobs {
		own := common
		if len(j.Hosts) > 0 {
			own = newPlacer(j.Hosts, ranks, options)
		}
		var err error
		if placements[i], err = own.place(j); err != nil {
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

// mapsRanks reports whether the options place ranks in a launcher's words.
func (o *Options) mapsRanks() bool { return o.RanksPerNode > 0 || o.MapBy != "" }

// newPlacer returns the placer for a host list or, if that is empty, for the platform's.
func newPlacer(entries []platform.HostID, ranks int, options Options) placer {
	p := options.Platform
	if options.mapsRanks() || len(entries) == 0 && p.FillsCores() && !options.KeepGrouping {
		return newAllocation(entries, ranks, options)
	}
	switch {
	case len(entries) > 0:
	case options.KeepGrouping && p.HasOwnList():
		entries = p.FirstNodes(ranks) // as many entries of its list may all be the cores of one host
	default:
		entries = p.FirstHosts(ranks)
	}
	return &hostList{entries: entries, grouped: options.KeepGrouping}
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
	grouped bool
}

func (l *hostList) place(j Job) ([]platform.HostID, error) {
	if l.grouped {
		return l.takeGrouped(j)
	}
	hosts := make([]platform.HostID, j.Trace.Ranks())
	for i := range hosts {
		hosts[i] = l.entries[(l.taken+i)%len(l.entries)]
	}
	l.taken += len(hosts)
	return hosts, nil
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
