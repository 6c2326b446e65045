package jobfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// A hostRange is one word of a host list: "name" or "prefix[first-last]suffix", and perhaps ":count".
type hostRange struct {
	prefix, suffix string
	// digits is the least width of a number, or 0 for a plain name.
	digits             int
	first, last, count int
}

func parseHosts(value string) ([]hostRange, error) {
	var ranges []hostRange
	for _, word := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		r, ok := parseHostRange(word)
		if !ok {
			return nil, fmt.Errorf("cannot read the hosts %.80q\n  write names or ranges, each perhaps with its number of ranks: n0 n1:4 n[2-7] n[8-15]:2", word)
		}
		ranges = append(ranges, r)
	}
	if ranges == nil {
		return nil, errors.New("no host is listed")
	}
	return ranges, nil
}

func parseHostRange(word string) (r hostRange, ok bool) {
	r.count = 1
	if colon := strings.LastIndexByte(word, ':'); colon >= 0 {
		if r.count, ok = number(word[colon+1:]); !ok || r.count == 0 {
			return r, false
		}
		word = word[:colon]
	}
	prefix, rest, ranged := strings.Cut(word, "[")
	if r.prefix = prefix; !ranged {
		return r, prefix != ""
	}
	span, suffix, closed := strings.Cut(rest, "]")
	first, last, dashed := strings.Cut(span, "-")
	if !dashed {
		last = first
	}
	r.suffix, r.digits = suffix, len(first)
	if r.first, ok = number(first); ok {
		r.last, ok = number(last)
	}
	return r, ok && closed && r.first <= r.last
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
			if names++; names > tracing.MaxRanks {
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
