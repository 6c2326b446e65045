package tracegen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Recording returns the lines of each rank of a trace with named fields, as a
// recorder writes them or, in random places, as somebody would type them.
func Recording(rng *rand.Rand, ranks, phases int) [][]string {
	return recording(rng, ranks, phases, true)
}

// TwoSidedRecording is like [Recording], without calls on windows.
func TwoSidedRecording(rng *rand.Rand, ranks, phases int) [][]string {
	return recording(rng, ranks, phases, false)
}

func recording(rng *rand.Rand, ranks, phases int, hasWindows bool) [][]string {
	g := &recorder{Rand: rng, lines: make([][]string, ranks)}
	patterns := []func(){g.ring, g.probes, g.collective, g.neighbors, g.files}
	if hasWindows {
		patterns = append(patterns, g.windows)
	}
	for r := range ranks {
		g.define(r, "recording 1 ranks=%d host=node%d command=a%%20b", ranks, r/2)
		g.define(r, "site 1 main")
		g.define(r, "site %d solve%%20it a.c %d", 2+100*r, 1+r%2)
		g.call(r, "init")
	}
	for phase := range phases {
		g.comm, g.members = "", identity(ranks)
		if g.IntN(2) == 0 {
			g.newCommunicator(phase)
		}
		g.each(func(int) string { return "enter phase%20" + fmt.Sprint(phase%3) })
		g.each(func(int) string { return fmt.Sprintf("compute %gs", g.Float64()/1e3) })
		pick(rng, patterns...)()
		g.each(func(int) string { return "leave phase%20" + fmt.Sprint(phase%3) })
	}
	for r := range ranks {
		g.define(r, "measured %g %g", g.Float64(), 1+g.Float64())
		g.call(r, "finalize")
	}
	return g.lines
}

type recorder struct {
	*rand.Rand
	lines [][]string
	// comm is the named field of the communicator in use, and members are its ranks in the world.
	comm    string
	members []int
}

func identity(n int) []int {
	ranks := make([]int, n)
	for r := range ranks {
		ranks[r] = r
	}
	return ranks
}

func (g *recorder) define(r int, format string, arguments ...any) {
	g.lines[r] = append(g.lines[r], fmt.Sprintf("%d "+format, append([]any{r}, arguments...)...))
}

// call adds a line, perhaps with a site and a measured time.
func (g *recorder) call(r int, text string) {
	site := pick(g.Rand, "", " site=1", fmt.Sprintf(" site=%d", 2+100*r))
	took := fmt.Sprintf(" took=%.3g", g.Float64()/1e4)
	line := text + pick(g.Rand, site+took, site+took, site, took+site, strings.ToUpper(took))
	g.define(r, "%s", pick(g.Rand, line, line, line, strings.ReplaceAll(line, " ", "\t "), line+" "))
}

// each adds a line for each member, given its rank in the communicator.
func (g *recorder) each(line func(self int) string) {
	for self, r := range g.members {
		g.call(r, line(self))
	}
}

// eachf adds the same line for each member, on the communicator, with NEXT and PREVIOUS for its neighbours in a ring.
func (g *recorder) eachf(format string, arguments ...any) {
	n := len(g.members)
	g.each(func(self int) string {
		return strings.NewReplacer("NEXT", fmt.Sprint((self+1)%n), "PREVIOUS", fmt.Sprint((self+n-1)%n), " COMM", g.comm).
			Replace(fmt.Sprintf(format, arguments...))
	})
}

func (g *recorder) newCommunicator(number int) {
	g.eachf("comm_create")
	g.members = g.Perm(len(g.lines))[:2+g.IntN(len(g.lines)-1)]
	g.comm = fmt.Sprintf(" comm=c%d", number)
	g.define(g.IntN(len(g.lines)), "comm c%d %s", number, strings.ReplaceAll(strings.Trim(fmt.Sprint(g.members), "[]"), " ", ","))
}

func (g *recorder) ring() {
	tag, count, datatype := g.IntN(3000), g.IntN(1<<21), pick(g.Rand, "0", "6", "3B")
	g.eachf("irecv PREVIOUS %d %d %s COMM req=1", tag, count, datatype)
	g.eachf("isend NEXT %d %d %s COMM req=2", tag, count, datatype)
	g.eachf("poll %d 1e-5s", 1+g.IntN(1000))
	for _, line := range pick(g.Rand, []string{"waitall 2 req=2,1"}, []string{"test req=1", "wait req=-", "waitsome req=2"}, []string{"request_free req=2", "waitAny req=1"}) {
		g.eachf("%s", line)
	}
}

func (g *recorder) probes() {
	g.eachf("sendRecv 8 NEXT 8 PREVIOUS 0 0 COMM sendtag=%d recvtag=%[1]d", g.IntN(3))
	g.eachf("isend NEXT 4 100 0 COMM req=7")
	g.eachf("probe PREVIOUS 4 COMM")
	g.eachf("recv PREVIOUS 4 100 0 COMM")
	g.eachf("wait req=7")
}

func (g *recorder) collective() {
	line := pick(g.Rand, "allreduce 100 0 0 COMM inplace=1", "bcast 100 1 24B COMM", "reducescatter_block 10 0 0 COMM",
		"alltoallv NEXT:50 PREVIOUS:50 0 0 COMM", "alltoallw NEXT:50 PREVIOUS:50 6 6 COMM")
	g.perhapsNonBlocking(line)
}

func (g *recorder) neighbors() {
	g.perhapsNonBlocking(pick(g.Rand, "neighbor_alltoall", "neighbor_allgatherv") + " NEXT:9,PREVIOUS:9 PREVIOUS:9,NEXT:9 0 0 COMM")
}

func (g *recorder) perhapsNonBlocking(line string) {
	if g.IntN(2) == 0 {
		g.eachf("%s", line)
		return
	}
	g.eachf("i%s req=3", line)
	g.eachf("wait req=3")
}
