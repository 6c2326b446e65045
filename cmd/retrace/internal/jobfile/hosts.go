package jobfile

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// A hostRange is a word of a host list: its names, and the ranks that each gets.
type hostRange struct {
	names iter.Seq[string]
	count int
}

// hostWord matches a word of a host list. Commas and blanks end it, except between brackets.
var hostWord = lazy.Regexp(`(?:\[[^\[\]]*\]|[^,\s\pZ])+`)

func parseHosts(value string) ([]hostRange, error) {
	var ranges []hostRange
	for _, word := range hostWord().FindAllString(value, -1) {
		r, ok := parseHostWord(word)
		if !ok {
			return nil, fmt.Errorf("cannot read the hosts %.80q\n  write names or ranges, each perhaps with its number of ranks: n0 n1:4 n[2-7] n[8,10-15]:2", word)
		}
		ranges = append(ranges, r)
	}
	if ranges == nil {
		return nil, errors.New("no host is listed")
	}
	return ranges, nil
}

// parseHostWord reads names as Slurm lists them, and perhaps ":count".
func parseHostWord(word string) (_ hostRange, ok bool) {
	count := uint64(1)
	var err error
	if colon := strings.LastIndexByte(word, ':'); colon >= 0 {
		if count, err = strconv.ParseUint(word[colon+1:], 10, 31); err != nil {
			return hostRange{}, false
		}
		word = word[:colon]
	}
	names, err := platform.ExpandHosts(word)
	return hostRange{names, int(count)}, err == nil && count > 0 && word != ""
}

// mostEntries bounds a list as that of a hostfile is.
const mostEntries = 1 << 25

// Hosts returns the job's host list on a platform, or nil if it names no host.
// Every name is checked, but the list has no more hosts, nor entries for one, than the given ranks can use.
func (j *Job) Hosts(p *platform.Platform, ranks int) ([]platform.HostID, error) {
	if j.Hostfile != "" {
		hosts, err := p.LoadHostfile(j.Hostfile)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", j.Position("hostfile"), err)
		}
		return hosts, nil
	}
	var hosts []platform.HostID
	entries := map[platform.HostID]int{}
	names := 0
	for _, r := range j.hosts {
		for name := range r.names {
			host, err := p.HostByName(name)
			names++
			if names > tracing.MaxRanks || len(hosts) > mostEntries {
				err = fmt.Errorf("the list is longer than the limit of %d hosts or %d ranks", tracing.MaxRanks, mostEntries)
			}
			if err != nil {
				return nil, fmt.Errorf("%v: %w", j.Position("hosts"), err)
			}
			if entries[host] == 0 && len(entries) == ranks {
				continue
			}
			for range min(r.count, ranks-entries[host]) {
				hosts = append(hosts, host)
				entries[host]++
			}
		}
	}
	return hosts, nil
}
