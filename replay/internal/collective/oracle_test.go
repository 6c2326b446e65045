package collective

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

var (
	oracleSeed   = flag.Uint64("oracle.seed", 1, "seed of the collectives that are compared with real libraries")
	oracleRanks  = flag.Int("oracle.ranks", 9, "their largest number of ranks")
	oracleDraws  = flag.Int("oracle.draws", 6, "how many are drawn of each collective")
	oracleForced = flag.Int("oracle.forced", 4, "how many forced algorithms are drawn, each of which takes a launch")
)

// oracleHosts is how many hosts there are where ranks share them.
const oracleHosts = 3

// An observation is a line that the tool mpi-messages reads, and writes back with the steps of each rank.
type observation struct {
	Library string   `json:"library"`
	Ranks   rank     `json:"ranks"`
	Lines   []string `json:"lines"`
	Force   string   `json:"force,omitempty"`
	Hosts   []int32  `json:"hosts,omitempty"`
	Steps   []string `json:"steps,omitempty"`
}

// line spells a rank's action in SimGrid's TIT.
func line(r rank, a tracing.Action) string {
	words := []string{r.String(), a.Kind.String()}
	add := func(numbers ...int64) {
		for _, n := range numbers {
			words = append(words, strconv.FormatInt(n, 10))
		}
	}
	if a.Kind.Blocking() == tracing.ReduceScatterBlock { // as many zeros as elements
		words[1] = strings.TrimSuffix(words[1], "_block")
		add(make([]int64, a.RecvCount)...)
		add(int64(a.RecvType.ID()))
		return strings.Join(words, " ")
	}
	for field := range strings.FieldsSeq(a.Kind.Fields()) {
		switch strings.Trim(field, "[]") {
		case "count", "receive-count":
			add(map[bool]int64{true: a.SendCount, false: a.RecvCount}[field == "count"])
		case "counts":
			add(a.Extra.SendCounts...)
		case "receive-counts":
			add(a.Extra.RecvCounts...)
		case "root":
			add(int64(a.Root))
		case "type", "receive-type":
			add(int64(a.SendType.ID()))
		default:
			add(0)
		}
	}
	return strings.Join(words, " ")
}

// spell writes ops in the words of the tool, whose requests are numbered through the whole call.
func spell(ops []Op, nonBlocking bool) (steps []string) {
	var posted, first rank
	for _, op := range ops {
		switch op.Opcode {
		case Wait:
			steps = append(steps, fmt.Sprint("wait ", first+op.Peer))
		case Waitall:
			steps = append(steps, "waitall")
			first = posted
		case Recv:
			steps = append(steps, fmt.Sprint("recv ", op.Peer))
		case Irecv:
			steps = append(steps, fmt.Sprint("irecv ", op.Peer))
			posted++
		case Isend:
			steps = append(steps, fmt.Sprint("isend ", op.Peer, op.Bytes))
			posted++
		case Ssend:
			steps = append(steps, fmt.Sprint("ssend ", op.Peer, op.Bytes))
		case Send:
			if nonBlocking {
				steps = append(steps, fmt.Sprint("isend ", op.Peer, op.Bytes), "waitall")
			} else {
				steps = append(steps, fmt.Sprint("send ", op.Peer, op.Bytes))
			}
		}
	}
	return steps
}

// canonical gives one spelling to steps that do the same: a recv is an irecv and
// a wait, and every wait lists the places of its requests.
func canonical(steps []string) (out []string) {
	var places, pending []int
	anySources := 0
	for _, step := range steps {
		verb, rest, _ := strings.Cut(step, " ")
		if rest == "any" { // the root of a linear barrier, which hears from all
			anySources++
			step = fmt.Sprint(verb, " ", anySources)
		}
		switch verb {
		case "":
		case "recv":
			out = append(out, "i"+step, fmt.Sprint("wait ", []int{len(out)}))
		case "irecv", "isend":
			places, pending = append(places, len(out)), append(pending, len(out))
			out = append(out, step)
		case "wait":
			n, _ := strconv.Atoi(rest)
			pending = slices.DeleteFunc(pending, func(place int) bool { return place == places[n] })
			out = append(out, fmt.Sprint("wait ", places[n:n+1]))
		case "waitall":
			if len(pending) > 0 {
				out = append(out, fmt.Sprint("wait ", pending))
			}
			pending = nil
		default:
			out = append(out, step)
		}
	}
	return out
}

// observable draws calls of a subject that the tool can run.
func observable(rng *rand.Rand, s subject) (trials []*trial) {
	if s.kind.IsNeighborhood() || s.kind == tracing.Alltoallw || s.kind.IsNonBlocking() && s.options.Library == MPICH {
		return nil
	}
	for range *oracleDraws {
		size, count := rank(2+rng.IntN(*oracleRanks-1)), rng.Int64N(1<<rng.IntN(17))
		if s.kind.Blocking() == tracing.ReduceScatterBlock && (count == 0 || count == int64(size) || count == int64(size)+1) {
			count = int64(size) + 2 // or its line would be read as an ordinary one
		}
		if strings.HasSuffix(s.options.Algorithms[nameOf(s.kind)], "two_proc") {
			size = 2
		}
		tr := newTrial(rng, s.options, s.kind, size, count, []tracing.Datatype{tracing.Byte, tracing.Double}[rng.IntN(2)])
		if s.options.Library == MPICH && rng.IntN(2) == 0 {
			tr.shareHosts(rng, oracleHosts)
		}
		trials = append(trials, tr)
	}
	return trials
}

func TestPostsAndWaitsAreThoseOfTheRealLibraries(t *testing.T) {
	tool := testenv.Shared(t, "tools", "mpi-messages")
	for _, name := range []string{OpenMPI, MPICH} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, "mpicc."+name)
			rng := rand.New(rand.NewPCG(*oracleSeed, 0))
			all := subjects(name)
			rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			var trials []*trial
			forced := 0
			for _, s := range all {
				if s.options.Algorithms != nil {
					forced++
				}
				if s.options.Algorithms == nil || name == OpenMPI && forced <= *oracleForced {
					trials = append(trials, observable(rng, s)...)
				}
			}
			for i, seen := range observe(t, tool, trials) {
				compare(t, trials[i], seen)
			}
		})
	}
}

func observe(t *testing.T, tool string, trials []*trial) []observation {
	var in, stderr bytes.Buffer
	for _, tr := range trials {
		o := observation{Library: tr.options.Library, Ranks: tr.size()}
		for collective, name := range tr.options.Algorithms {
			words, _ := MCAOptions(map[string]string{collective: name})
			o.Force = words[1+slices.IndexFunc(words, func(w string) bool { return strings.HasSuffix(w, "_algorithm") })]
		}
		if slices.Max(tr.hosts) < oracleHosts {
			o.Hosts = tr.hosts
		}
		for r, a := range tr.actions {
			o.Lines = append(o.Lines, line(rank(r), a))
		}
		if err := json.NewEncoder(&in).Encode(o); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.Command(testenv.Python(t, "json"), tool, "--steps")
	command.Stdin, command.Stderr = &in, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	seen := make([]observation, len(trials))
	decoder := json.NewDecoder(bytes.NewReader(out))
	for i := range seen {
		if err := decoder.Decode(&seen[i]); err != nil {
			t.Fatal(err)
		}
	}
	return seen
}

func compare(t *testing.T, tr *trial, seen observation) {
	ops, err := tr.ops(t)
	if err != nil {
		t.Fatal(err)
	}
	for r := range ops {
		got := canonical(spell(ops[r], tr.actions[0].Kind.IsNonBlocking()))
		if want := canonical(strings.Split(seen.Steps[r], "; ")); !slices.Equal(got, want) {
			t.Errorf("%v\nrank %d does %q\nbut really %q", tr, r, got, want)
			return
		}
	}
}
