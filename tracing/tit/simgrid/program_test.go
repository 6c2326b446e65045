package simgrid_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A program writes a random recording. All ranks go through the same phases, and wait
// only for what an earlier phase or the start of this one has posted, so it cannot deadlock.
type program struct {
	*rand.Rand
	lines [][]string
	comms []communicator
	tags  []int
	// pending holds the requests of each rank.
	pending [][]pendingRequest
	// uses says which of the features that SimGrid lacks this program has.
	uses map[string]bool
}

type communicator struct {
	field   string
	members []int
}

type pendingRequest struct {
	handle     int
	collective bool
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomRecording(rng *rand.Rand, ranks, phases int) string {
	p := &program{Rand: rng, lines: make([][]string, ranks), pending: make([][]pendingRequest, ranks), uses: map[string]bool{}}
	for _, feature := range []string{"wildcards", "probes", "polls", "frees", "icollectives", "self", "modes", "nulls"} {
		p.uses[feature] = p.IntN(3) == 0
	}
	for _, feature := range []string{"library", "subcollectives"} {
		p.uses[feature] = p.IntN(12) == 0
	}
	// Few tags, so that envelopes repeat, and among them those that a converter would make up first.
	for range 1 + p.IntN(3) {
		p.tags = append(p.tags, pick(rng, 0, 0, 1, 2, 3, 1023, 1024, 1025, 32767, 1<<24, 1<<31-1))
	}
	p.begin()
	for range phases {
		p.works()
		pick(rng, p.exchange, p.exchange, p.exchange, p.blocking, p.shift, p.gatherByWildcard, p.collective, p.completeSome, p.completeSome)()
	}
	for rank := range p.lines {
		for len(p.pending[rank]) > 0 && p.IntN(20) > 0 {
			p.complete(rank)
		}
		p.add(rank, "finalize")
	}
	return strings.Join(slices.Concat(p.lines...), "\n") + "\n"
}

func (p *program) add(rank int, format string, arguments ...any) {
	p.lines[rank] = append(p.lines[rank], fmt.Sprint(rank, " ")+fmt.Sprintf(format, arguments...))
}

func (p *program) sometimes(feature string) bool { return p.uses[feature] && p.IntN(3) == 0 }

func (p *program) begin() {
	library := ""
	if p.uses["library"] {
		library = " library=" + pick(p.Rand, "openmpi", "mpich")
	}
	var world []int
	for rank := range p.lines {
		world = append(world, rank)
		p.add(rank, "recording 1 ranks=%d%s", len(p.lines), library)
		p.add(rank, "init")
	}
	p.comms = []communicator{{"", world}}
	for n := range p.IntN(4) {
		members := pick(p.Rand, world, p.Perm(len(world))[:1+p.IntN(len(world))])
		p.comms = append(p.comms, communicator{fmt.Sprint(" comm=c", n), members})
		p.add(members[0], "comm c%d %s", n, strings.ReplaceAll(strings.Trim(fmt.Sprint(members), "[]"), " ", ","))
	}
}

func (p *program) works() {
	for rank := range p.lines {
		p.work(rank)
	}
}

func (p *program) work(rank int) {
	seconds := p.Float64() / 100
	switch {
	case p.IntN(3) == 0:
	case p.sometimes("polls"):
		p.add(rank, "poll %d %gs", 1+p.IntN(100), seconds)
	case p.IntN(5) == 0:
		p.add(rank, "enter region")
		p.add(rank, "sleep %g", seconds)
		p.add(rank, "leave region")
	default:
		p.add(rank, "compute %gs took=1", seconds)
	}
}

// spin may add a loop that only polls, until the call that follows succeeds.
func (p *program) spin(rank int) {
	if p.sometimes("polls") {
		p.add(rank, "poll %d %gs idle=1", 1+p.IntN(10000), p.Float64()/100)
	}
}

// request returns the field of a new request, with the lowest handle that is free.
func (p *program) request(rank int, collective bool) string {
	handle := 1
	for slices.ContainsFunc(p.pending[rank], func(r pendingRequest) bool { return r.handle == handle }) {
		handle++
	}
	p.pending[rank] = append(p.pending[rank], pendingRequest{handle, collective})
	return fmt.Sprint(" req=", handle)
}

func (p *program) payload() string {
	return fmt.Sprint(pick(p.Rand, 0, 1, 100, 5000, 70000, 400000), " ", pick(p.Rand, "0", "6", "26", "3B", "8B"))
}

// pair returns a communicator, and a sender and a receiver in it.
func (p *program) pair() (c communicator, src, dst int) {
	for {
		c = pick(p.Rand, p.comms...)
		src, dst = p.IntN(len(c.members)), p.IntN(len(c.members))
		if src != dst || p.uses["self"] {
			return c, src, dst
		}
	}
}

func (p *program) mode(standard string, others ...string) string {
	if p.sometimes("modes") {
		return pick(p.Rand, others...)
	}
	return standard
}

func (p *program) exchange() {
	for range 1 + p.IntN(6) {
		c, src, dst := p.pair()
		tag, payload := pick(p.Rand, p.tags...), p.payload()
		p.add(c.members[dst], "irecv %d %d %s%s%s", src, tag, payload, c.field, p.request(c.members[dst], false))
		p.add(c.members[src], "%s %d %d %s%s%s", p.mode("isend", "ISsend", "ibsend"), dst, tag, payload, c.field, p.request(c.members[src], false))
		if p.sometimes("nulls") {
			p.add(c.members[src], "%s -666 %d %s%s%s", pick(p.Rand, "isend", "irecv"), tag, payload, c.field, p.request(c.members[src], false))
		}
	}
}

func (p *program) blocking() {
	c, src, dst := p.pair()
	tag, payload := pick(p.Rand, p.tags...), p.payload()
	if src == dst {
		p.add(c.members[src], "isend %d %d %s%s%s", dst, tag, payload, c.field, p.request(c.members[src], false))
	} else {
		p.add(c.members[src], "%s %d %d %s%s", p.mode("send", "Ssend", "bsend"), dst, tag, payload, c.field)
	}
	if p.sometimes("probes") {
		p.spin(c.members[dst])
		p.add(c.members[dst], "probe %d %d%s", src, tag, c.field)
		p.work(c.members[dst])
	}
	if p.IntN(4) == 0 {
		p.add(c.members[dst], "irecv %d %d %s%s%s", src, tag, payload, c.field, p.request(c.members[dst], false))
	} else {
		p.add(c.members[dst], "recv %d %d %s%s%s", src, tag, payload, c.field, pick(p.Rand, "", "", " any=1"))
	}
}

// shift is a sendRecv around a ring, or along a line whose ends have no neighbour.
func (p *program) shift() {
	c, tag, open := pick(p.Rand, p.comms...), pick(p.Rand, p.tags...), p.sometimes("nulls")
	count, datatype, _ := strings.Cut(p.payload(), " ")
	size := len(c.members)
	for self, rank := range c.members {
		next, previous := (self+1)%size, (self+size-1)%size
		if open && next == 0 {
			next = -666
		}
		if open && self == 0 {
			previous = -666
		}
		p.add(rank, "sendRecv %s %d %[1]s %[3]d %s %[4]s%s sendtag=%d recvtag=%[6]d", count, next, previous, datatype, c.field, tag)
	}
}

// gatherByWildcard has one rank take a message from each other. The barriers keep other messages from its wildcards.
func (p *program) gatherByWildcard() {
	if !p.uses["wildcards"] {
		return
	}
	c, tag, payload := pick(p.Rand, p.comms...), pick(p.Rand, p.tags...), p.payload()
	dst, anyTag := p.IntN(len(c.members)), p.IntN(4) == 0
	root := c.members[dst]
	p.barrier()
	for src, rank := range c.members {
		if src == dst {
			continue
		}
		p.work(rank)
		p.add(rank, "%s %d %d %s%s", p.mode("send", "Ssend"), dst, tag, payload, c.field)
		wanted := fmt.Sprint(-555, " ", tag)
		if anyTag {
			wanted = fmt.Sprint(src, " ", -444)
		}
		if p.IntN(2) == 0 {
			p.add(root, "irecv %s %s%s%s", wanted, payload, c.field, p.request(root, false))
		} else {
			p.add(root, "recv %s %s%s", wanted, payload, c.field)
		}
	}
	p.barrier()
}

func (p *program) barrier() {
	for rank := range p.lines {
		p.add(rank, "barrier")
	}
}

func (p *program) collective() {
	c := pick(p.Rand, p.comms...)
	if size := len(c.members); size > 1 && (size < len(p.lines) || !slices.IsSorted(c.members)) && !p.uses["subcollectives"] {
		c = p.comms[0]
	}
	size, count := len(c.members), pick(p.Rand, 1, 7, 3000, 90000)
	form := pick(p.Rand, "barrier", "comm_create", "bcast N ROOT T", "reduce N FLOPS ROOT T", "allreduce N FLOPS T", "allreduce N FLOPS T inplace=1", "reduce N FLOPS ROOT T userop=1 commutes=0",
		"scan N FLOPS T", "exscan N FLOPS T", "gather N N ROOT T T", "scatter N N ROOT T T", "allgather N N T T", "allgather N N T T inplace=1",
		"alltoall N N T T", "alltoall N N T T inplace=1", "gatherv OWN LIST ROOT T T", "scatterv LIST OWN ROOT T T", "allgatherv OWN LIST T T",
		"reducescatter LIST FLOPS T", "reducescatter_block N FLOPS T", "alltoallv NEXT:N LAST:N T T", "alltoallw NEXT:N LAST:N 6 6")
	if p.sometimes("subcollectives") {
		form = "neighbor_alltoall NEXT:N LAST:N T T"
	}
	var list []string
	for self := range size {
		list = append(list, fmt.Sprint(count*(1+self%3)))
	}
	root, datatype, flops := p.IntN(size), pick(p.Rand, "0", "6", "24B"), pick(p.Rand, "0", "1e7")
	nonBlocking := p.sometimes("icollectives")
	for self, rank := range c.members {
		line := strings.NewReplacer("NEXT", fmt.Sprint((self+1)%size), "LAST", fmt.Sprint((self+size-1)%size), "LIST", strings.Join(list, " "), "OWN", list[self],
			"ROOT", fmt.Sprint(root), "FLOPS", flops, "N", fmt.Sprint(count), "T", datatype).Replace(form) + c.field
		if nonBlocking {
			line = "i" + line + p.request(rank, true)
		}
		p.add(rank, "%s", line)
	}
}

func (p *program) completeSome() {
	for rank := range p.lines {
		for range p.IntN(4) {
			p.complete(rank)
			p.work(rank)
		}
	}
}

// complete takes some requests of a rank, in any order and with any call.
func (p *program) complete(rank int) {
	pending := p.pending[rank]
	call := pick(p.Rand, "wait", "wait", "test", "waitAny", "testany", "waitall", "waitall", "waitsome", "testall", "testsome")
	n := min(1, len(pending))
	if strings.HasSuffix(call, "all") || strings.HasSuffix(call, "some") {
		n = pick(p.Rand, len(pending), p.IntN(len(pending)+1))
	}
	if p.IntN(2) == 0 {
		p.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
	}
	if n == 1 && !pending[0].collective && p.sometimes("frees") {
		call = "request_free"
	}
	handles := "-"
	for _, r := range pending[:n] {
		handles = strings.TrimPrefix(fmt.Sprint(handles, ",", r.handle), "-,")
	}
	if strings.HasPrefix(call, "test") && n > 0 {
		p.spin(rank)
	}
	p.add(rank, "%s req=%s", call, handles)
	p.pending[rank] = pending[n:]
}
