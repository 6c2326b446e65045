package platform

import (
	"bytes"
	"container/heap"
	"slices"
	"strings"
)

// Hosts returns the host list that serves without a hostfile: rank r runs on entry r mod its length.
// As in SimGrid, it holds every host, sorted bytewise by name, so n10 comes before n8. The hosts of
// [Default] are in numeric order. A platform with the property retrace/placement has the list that it gives.
func (p *Platform) Hosts() []HostID { return p.FirstHosts(maxHosts) }

// FirstHosts returns at most n entries of [Platform.Hosts], at a cost that does not grow with the size of clusters.
func (p *Platform) FirstHosts(n int) []HostID {
	switch {
	case p.FillsCores():
		return p.firstCores(n)
	case p.placement.list != nil:
		return slices.Clone(p.placement.list[:min(n, len(p.placement.list))])
	}
	list := make([]HostID, min(n, p.hosts.count))
	if p.builtIn {
		for i := range list {
			list[i] = HostID(i)
		}
		return list
	}
	runs := p.hosts.sortedRuns()
	heap.Init(&runs)
	for i := range list {
		first := runs[0]
		list[i] = first.next
		first.next++
		if first.next == first.end {
			heap.Pop(&runs)
			continue
		}
		first.name = p.hosts.appendName(first.name[:0], first.next)
		heap.Fix(&runs, 0)
	}
	return list
}

// FirstNodes returns the first n different hosts of [Platform.Hosts], as a launcher would be given them.
// So it has the hosts in the order of the file, and not of their names, unless the platform has its own list.
func (p *Platform) FirstNodes(n int) []HostID {
	var nodes []HostID
	listed := map[HostID]bool{}
	add := func(host HostID) {
		if len(nodes) < n && !listed[host] {
			listed[host] = true
			nodes = append(nodes, host)
		}
	}
	for _, host := range p.placement.list {
		add(host)
	}
	for host := 0; p.placement.list == nil && host < min(n, p.hosts.count); host++ {
		nodes = append(nodes, HostID(host))
	}
	return nodes
}

// HasOwnList reports whether the file says which list [Platform.Hosts] is.
func (p *Platform) HasOwnList() bool { return p.placement.text != "" }

// FillsCores reports whether [Platform.Hosts] lists each host once for each of its cores.
func (p *Platform) FillsCores() bool { return p.placement.text == byCores }

// HasMadeUpNames reports whether retrace has named the hosts, so that no real host is meant by any of them.
func (p *Platform) HasMadeUpNames() bool {
	return p.builtIn || p.FillsCores() && p.HostName(0) == nodePrefix+"0"
}

// A placement is the value of a zone's placementProperty: byCores, or the entries of a hostfile with blanks between them.
type placement struct {
	text string
	at   position
	list []HostID
}

const (
	placementProperty = "retrace/placement"
	byCores           = "cores"
)

// resolvePlacement finds the hosts of the placement, once all are declared.
func (p *Platform) resolvePlacement() error {
	if p.placement.text == byCores {
		return nil
	}
	f := &hostfile{Platform: p, at: p.placement.at}
	for entry := range strings.FieldsSeq(p.placement.text) {
		if err := f.readLine(entry); err != nil {
			return err
		}
	}
	p.placement.list = f.list
	return nil
}

// firstCores lists each host once for each of its cores, in the order of the file, up to n entries.
func (p *Platform) firstCores(n int) (list []HostID) {
	for id := HostID(0); int(id) < p.hosts.count && len(list) < n; id++ {
		for range min(p.Host(id).Cores, n-len(list)) {
			list = append(list, id)
		}
	}
	return list
}

// A sortedRun is hosts whose ids and names are in the same order. name is that of next.
type sortedRun struct {
	next, end HostID
	name      []byte
}

// sortedRuns cuts the hosts into runs: within one range of a radical, those whose numbers have as many digits.
func (t *hostTable) sortedRuns() (runs runHeap) {
	add := func(first HostID, count int) {
		runs = append(runs, &sortedRun{first, first + HostID(count), t.appendName(nil, first)})
	}
	for i := range t.blocks {
		block := &t.blocks[i]
		if block.names == nil {
			add(block.first, 1)
			continue
		}
		for _, s := range block.names.radical {
			for low, limit := s.low, 10; low <= s.high; limit *= 10 {
				if low < limit {
					add(block.first+HostID(s.first+low-s.low), min(s.high+1, limit)-low)
					low = limit
				}
			}
		}
	}
	return runs
}

// runHeap implements [heap.Interface].
type runHeap []*sortedRun

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return bytes.Compare(h[i].name, h[j].name) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(run any)      { *h = append(*h, run.(*sortedRun)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
