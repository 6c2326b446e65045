package platform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// rankLine matches a line of Open MPI's rankfiles, such as "rank 3=node7 slot=1:0-2".
var rankLine = lazy.Regexp(`(?i)^rank\s+(\d+)\s*=\s*(\S+)(?:\s+slots?\s*=\s*(\S.*))?$`)

const rankfileRemedy = `a rankfile has a line "rank 0=node7 slot=0" for each rank from 0 up, and no other kind of line`

// A pin is a line of a rankfile.
type pin struct {
	rank int
	host HostID
	// slot names the rank's cores.
	slot string
	at   position
}

// readPin takes the parts of a [rankLine].
func (f *hostfile) readPin(rank, name, slot string) error {
	number, ok := parseCount(rank)
	if !ok || number >= maxHosts || len(f.pins) == maxHosts {
		return f.at.errorf(rankfileRemedy, "the rankfile has more than the limit of %d ranks", maxHosts)
	}
	var host HostID
	if index, relative := strings.CutPrefix(strings.ToLower(name), "+n"); relative {
		// It counts the nodes of the allocation, which is the platform.
		n, ok := parseCount(index)
		if !ok || n >= f.hosts.count {
			return f.at.errorf("+n0 is the first host of the platform", "%s has no host %.80s", f.name, name)
		}
		host = HostID(n)
	} else {
		var err error
		if host, err = f.named(name); err != nil {
			return err
		}
	}
	f.pins = append(f.pins, pin{number, host, slot, f.at})
	return nil
}

// oneCore matches a slot of a single core, perhaps after its socket.
var oneCore = lazy.Regexp(`^(\d+:)?\d+$`)

// pinned returns the host of each rank of a rankfile.
func (f *hostfile) pinned() ([]HostID, error) {
	if f.entries > 0 {
		return nil, f.pins[0].at.errorf(rankfileRemedy, "the file mixes lines of a rankfile and of a hostfile")
	}
	type core struct {
		host HostID
		slot string
	}
	owners := map[core]int{}
	slices.SortStableFunc(f.pins, func(a, b pin) int { return cmp.Compare(a.rank, b.rank) })
	list := make([]HostID, len(f.pins))
	for rank, p := range f.pins {
		switch owner, shared := owners[core{p.host, p.slot}]; {
		case p.rank < rank:
			return nil, p.at.errorf(rankfileRemedy, "rank %d is placed twice", p.rank)
		case p.rank > rank:
			return nil, p.at.errorf(rankfileRemedy, "rank %d is placed, but rank %d is not", p.rank, rank)
		case shared && oneCore().MatchString(p.slot) && f.Host(p.host).Cores > 1:
			return nil, p.at.errorf("a replay lets the ranks of a host use all its cores; give each a slot of its own",
				"ranks %d and %d are bound to one core", owner, rank)
		}
		owners[core{p.host, p.slot}] = rank
		list[rank] = p.host
	}
	return list, nil
}
