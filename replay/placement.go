package replay

import (
	"fmt"

	"github.com/retrace-mpi/retrace/platform"
)

// A placement puts rank r on entry offset + r of a list, round and round.
type placement struct {
	list   []platform.HostID
	offset int
}

func (p placement) host(r int) platform.HostID { return p.list[(p.offset+r)%len(p.list)] }

func placeJobs(jobs []Job, options Options) ([]placement, error) {
	placements := make([]placement, len(jobs))
	common := placement{list: options.Hosts}
	for i, j := range jobs {
		if placements[i].list = j.Hosts; len(j.Hosts) == 0 {
			if len(common.list) == 0 {
				common.list = options.Platform.Hosts()
			}
			placements[i] = common
			common.offset += j.Trace.Ranks()
		}
		if len(placements[i].list) == 0 {
			return nil, fmt.Errorf("%s: the platform has no host; declare a host or a cluster", options.Platform.Name())
		}
		for r := range j.Trace.Ranks() {
			if host := placements[i].host(r); host < 0 || int(host) >= options.Platform.NumHosts() {
				return nil, fmt.Errorf("%s has no host of id %d", options.Platform.Name(), host)
			}
		}
	}
	return placements, nil
}
