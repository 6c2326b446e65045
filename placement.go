package retrace

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

// A Placement sums up where the ranks of a replay ran.
type Placement struct {
	// Hosts is the number of hosts that have a rank.
	Hosts int `json:"hosts"`
	// Notes say what makes the time longer than a user may expect: ranks that
	// outnumber a host's cores, or that share a host which has no loopback.
	Notes []string `json:"notes,omitempty"`
}

// PlacementOf returns the placement of a replay.
func PlacementOf(result *replay.Result) Placement {
	p := result.Platform
	var used []platform.HostID
	ranks := map[platform.HostID]int32{}
	threads := map[platform.HostID]int{}
	// talker is the last job, from 1, that sends messages and has a rank on the host.
	talker := map[platform.HostID]int32{}
	var shared []platform.HostID
	for j, job := range result.Jobs {
		for _, rank := range job.Ranks {
			if ranks[rank.Host] == 0 {
				used = append(used, rank.Host)
			}
			ranks[rank.Host]++
			threads[rank.Host] += rank.Cores
			if job.Messages == 0 {
				continue
			}
			if talker[rank.Host] == int32(j+1) {
				shared = append(shared, rank.Host)
			}
			talker[rank.Host] = int32(j + 1)
		}
	}
	placement := Placement{Hosts: len(used)}

	crowded := slices.DeleteFunc(used, func(h platform.HostID) bool {
		return threads[h] == 1 || threads[h] <= p.Host(h).Cores
	})
	if len(crowded) > 0 {
		first := crowded[0]
		tenant := "rank"
		if threads[first] > int(ranks[first]) {
			tenant = "busy thread"
		}
		placement.Notes = append(placement.Notes, fmt.Sprintf("%ss outnumber the cores of %s: %s has %s for %s",
			tenant, human.Count(len(crowded), "host"), human.Name(p.HostName(first)),
			human.Count(threads[first], tenant), human.Count(p.Host(first).Cores, "core")))
	}

	slices.Sort(shared)
	switched := slices.DeleteFunc(slices.Compact(shared), func(h platform.HostID) bool {
		// Under the real protocol, a message inside a host takes no route.
		return result.RealProtocol || !reachesItselfByNetwork(p, h)
	})
	if len(switched) > 0 {
		placement.Notes = append(placement.Notes, fmt.Sprintf("ranks of one host talk through the switch: there is no loopback on %s, such as %s",
			human.Count(len(switched), "host"), human.Name(p.HostName(switched[0]))))
	}
	return placement
}

// reachesItselfByNetwork reports whether the route from a host to itself takes a link that leads to another host too.
func reachesItselfByNetwork(p *platform.Platform, host platform.HostID) bool {
	inside, _, err := p.AppendRoute(nil, host, host)
	if err != nil {
		return false
	}
	if p.NumHosts() == 1 { // there is no other route to compare with, but a loopback is one link
		return len(inside) > 1
	}
	outside, _, _ := p.AppendRoute(nil, host, (host+1)%platform.HostID(p.NumHosts())) // no route shares no link
	return slices.ContainsFunc(inside, func(link platform.LinkID) bool { return slices.Contains(outside, link) })
}
