package jobfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// A hostRange is a part of a host list: "name" or "prefix[first-last]suffix", and perhaps ":count".
type hostRange struct {
	prefix, suffix string
	// digits is the least width of a number, or 0 for a plain name.
	digits             int
	first, last, count int
}

// hostWord matches a word of a host list. Commas and blanks end it, except between brackets.
var hostWord = regexp.MustCompile(`(?:\[[^\[\]]*\]|[^,\s\pZ])+`)

func parseHosts(value string) ([]hostRange, error) {
	var ranges []hostRange
	for _, word := range hostWord.FindAllString(value, -1) {
		var ok bool
		if ranges, ok = appendHostWord(ranges, word); !ok {
			return nil, fmt.Errorf("cannot read the hosts %.80q\n  write names or ranges, each perhaps with its number of ranks: n0 n1:4 n[2-7] n[8,10-15]:2", word)
		}
	}
	if ranges == nil {
		return nil, errors.New("no host is listed")
	}
	return ranges, nil
}

// appendHostWord appends a range for a name, or for each item between the brackets, as Slurm lists nodes.
func appendHostWord(ranges []hostRange, word string) (_ []hostRange, ok bool) {
	r := hostRange{count: 1}
	if colon := strings.LastIndexByte(word, ':'); colon >= 0 {
		if r.count, ok = number(word[colon+1:]); !ok || r.count == 0 {
			return nil, false
		}
		word = word[:colon]
	}
	prefix, rest, ranged := strings.Cut(word, "[")
	r.prefix = prefix
	if !ranged {
		return append(ranges, r), prefix != ""
	}
	spans, suffix, closed := strings.Cut(rest, "]")
	for span := range strings.SplitSeq(spans, ",") {
		first, last, dashed := strings.Cut(strings.TrimSpace(span), "-")
		if !dashed {
			last = first
		}
		r.suffix, r.digits = suffix, len(first)
		if r.first, ok = number(first); ok {
			r.last, ok = number(last)
		}
		if !ok || r.first > r.last {
			return nil, false
		}
		ranges = append(ranges, r)
	}
	return ranges, closed
}

func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}

func (r *hostRange) name(n int) string {
	if r.digits == 0 {
		return r.prefix
	}
	return fmt.Sprintf("%s%0*d%s", r.prefix, r.digits, n, r.suffix)
}

// Hosts returns the job's host list on a platform, or nil if it names no host.
// Every name is checked, but the list stops at the given number of ranks.
func (j *Job) Hosts(p *platform.Platform, ranks int) ([]platform.HostID, error) {
	if j.Hostfile != "" {
		hosts, err := p.LoadHostfile(j.Hostfile)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", j.Position("hostfile"), err)
		}
		return hosts, nil
	}
	var hosts []platform.HostID
	names := 0
	for _, r := range j.hosts {
		for n := r.first; n <= r.last; n++ {
			host, err := p.HostByName(r.name(n))
			names++
			if names > tracing.MaxRanks {
				err = fmt.Errorf("the list is longer than the limit of %d hosts", tracing.MaxRanks)
			}
			if err != nil {
				return nil, fmt.Errorf("%v: %w", j.Position("hosts"), err)
			}
			for range min(r.count, ranks-len(hosts)) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts, nil
}
