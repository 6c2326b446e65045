package tracegen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// WithThreads deals the lines of a [Recording] out to up to four threads for each rank. A phase
// goes to any thread, and so does the completion of a request. Some threads follow others.
func WithThreads(rng *rand.Rand, ranks [][]string) [][]string {
	dealt := make([][]string, len(ranks))
	for r, lines := range ranks {
		d := &dealer{rank: r, hasLines: make([]bool, 1+rng.IntN(4))}
		d.hasLines[0] = true
		for _, line := range lines {
			switch strings.Fields(line)[1] {
			case "enter", "wait", "waitall", "waitsome", "waitAny", "test", "request_free":
				d.turnTo(rng.IntN(len(d.hasLines)))
				if rng.IntN(3) == 0 {
					d.follow(rng.IntN(len(d.hasLines)), pick(rng, "", "", " 2"))
				}
			case "sendRecv", "probe": // these use their tags again, and two threads' sends have no order
				for thread := range d.hasLines {
					d.follow(thread, "")
				}
			case "finalize":
				d.turnTo(0)
			}
			d.lines = append(d.lines, line)
		}
		dealt[r] = d.lines
	}
	return dealt
}

type dealer struct {
	rank, turn int
	hasLines   []bool
	lines      []string
}

func (d *dealer) turnTo(thread int) {
	if thread != d.turn {
		d.turn = thread
		d.hasLines[thread] = true
		d.lines = append(d.lines, fmt.Sprintf("%d thread %d", d.rank, thread))
	}
}

func (d *dealer) follow(thread int, leftOut string) {
	if thread != d.turn && d.hasLines[thread] {
		d.lines = append(d.lines, fmt.Sprintf("%d follow %d%s", d.rank, thread, leftOut))
	}
}
