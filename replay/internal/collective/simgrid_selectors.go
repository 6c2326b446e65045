package collective

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// selectorKey is the setting that gives the selector of every collective that has no setting of its own.
const selectorKey = "smpi/coll-selector"

// SimGrid's selectors: those that are here, and those that are not.
var (
	selectors        = []string{"default", "ompi", "mpich"}
	lackingSelectors = []string{"mvapich2", "impi", "automatic"}
)

// SettingKeys lists SimGrid's settings that choose algorithms.
func SettingKeys() []string {
	keys := []string{selectorKey}
	for _, kind := range slices.Sorted(maps.Keys(ompiSelector)) {
		keys = append(keys, "smpi/"+nameOf(kind))
	}
	return keys
}

// CheckSetting refuses a selector that SimGrid does not have either. Whatever
// else is lacking is refused by [Selector.Start], at a call that it would change.
func CheckSetting(key, value string) error {
	if key != selectorKey || value == "" || slices.Contains(selectors, value) || slices.Contains(lackingSelectors, value) {
		return nil
	}
	return fmt.Errorf("unknown selector %q; retrace has %s", value, strings.Join(selectors, ", "))
}

func (s *Selector) applySettings(o Options) {
	// With a higher threshold the census crashes SimGrid, and is left out.
	const censusBytes = 4
	s.census = o.DetachedBelow <= censusBytes
	s.needsNodes = s.census
	s.choices[tracing.ReduceScatterBlock] = s.choices[tracing.ReduceScatter]
	for kind := range ompiSelector {
		ch := s.choices[kind]
		key, known := "smpi/"+nameOf(kind), slices.Concat(selectors, slices.DeleteFunc(ch.names(), isDefault))
		if o.Settings[key] == "" {
			key, known = selectorKey, selectors
		}
		switch value := o.Settings[key]; value {
		case "", "default":
		case "ompi":
			ch.choose = ompiSelector[kind]
		case "mpich":
			ch.choose = mpichSelector[kind]
		default:
			ch.forced = ch.forcible(value)
			if ch.forced == nil {
				ch.lack = &LackError{key, value, known}
				s.lacks = true
			}
		}
	}
}

func isDefault(name string) bool { return name == "default" }

// ompiSelector is SimGrid's rendering of Open MPI's choice.
var ompiSelector = map[tracing.Kind]rule{
	tracing.Barrier: newTable("ompi_basic_linear ompi_bruck ompi_recursivedoubling ompi_tree", `2: c   4: a   8: c   64: b   256: d   512: b   1024: d   4096: b`).byMessage,
	tracing.Bcast: newTable("binomial_tree mvapich2_knomial_intra_node NTSB NTSL ompi_pipeline ompi_split_bintree scatter_rdb_allgather", `
			2: e 32 c 256 e 512 b 1K d 32K c 128K e 256K d 512K a 1M c   4: c 64 a 128 c 2K a 8K d 1M e
			8: b 8 c 64 b 4K c 16K a 32K d   16: b 4K a 1M g   32: a 2K b   64: b
			128: a 2 c 16K d 32K c 64K b   256: b 16K f 32K b   1024: b 512K g   2048: b 256K g
			4096: b 8K c 16K b 256K g`).byMessage,
	tracing.Reduce: newTable("ompi_basic_linear ompi_binary ompi_binomial ompi_chain ompi_in_order_binary ompi_pipeline", `
			2: a 8 b 16 f 32 a 256K f 512K d 1M f   4: b 4K d 64K c 256K a 512K c 1M a   8: b 8K c   16: b 4K c
			32: c   256: c 8K e 16K c   512: c   2048: c 512 e 1K c 8K e 16K c
			4096: c 16 e 32 c 1K e 2K c 8K e 16K c`).byMessage,
	tracing.Allreduce: newTable("lr ompi_ring_segmented rab_rdb rdb redbcast", `
			2: a 8 d 4K a 8K d 16K a 64K b 256K c   4: a 16 d 8K c   8: d 8K c   16: b 64 d 4K c   32: b 128 c
			64: d 256K c   128: e 128K d 256K c   256: e 4K c   512: e 2K d 16K c   2048: e 2K b 4K d 16K c
			4096: e 2K b 16K d 32K c`).byMessage,
	tracing.Gather: newTable("ompi_basic_linear ompi_binomial ompi_linear_sync", `2: c 2 a 4 b 32K a 64K b 128K c   4: b 1K a 8K b 32K a 256K c   8: b   256: b 2K a 8K b   512: b`).byMessage,
	tracing.Scatter: newTable("ompi_basic_linear ompi_binomial ompi_linear_nb", `
			2: c 2 a 128K c 256K a   4: b 2K a 4K b 8K a 32K c 1M a   8: b 16K c 1M a   16: b 16K a 32K c
			32: b 512 c 8K b 16K c   64: b 512 c`).byMessage,
	tracing.Allgather: newTable("bruck ompi_neighborexchange pair rdb ring", `
			2: c   3: d   32: d 1K b 64K e   64: d 512 b 64K e   128: d 512 b 128K e 512K b 1M e
			256: d 32 a 128 d 1K b 128K e 512K b 1M e   512: d 64 a 256 d 2K b
			1024: d 4 a 8 d 16 a 32 d 256 a 512 d 4K b   2048: a 32 d 128 a 512 d 4K b
			4096: d 2 a 8 d 16 a 512 d 4K b`).byMessage,
	tracing.Allgatherv: newTable("GB mpich_ring ompi_bruck ompi_neighborexchange pair", `
			2: b 2K e 4K b 8K e   3: a 256 d 4K b 8K d 16K c 256K d   8: a 1K c   16: a 128 c 256K b
			32: a 256 c 8K b   64: a 256 c 4K b   128: c 1K d 64K b   256: c 1K b   512: c 512 a 1K c 4K d 1M b
			1024: c 4K d`).byMean,
	tracing.Alltoall: newTable("basic_linear bruck pair", `
			2: c 2 a 4 c 16 a 64 c 256 a 4K c 32K a 1M c   3: a 512K c 1M a   8: a   16: a 4 b 512 a
			32: b 512 a   64: b 1K a 256K c   256: b 1K a 32K c   512: b 512 a 256K c   1024: b 512 a
			2048: b 1K a   4096: b 2K a`).byMessage,
	tracing.Alltoallv: newTable("ompi_basic_linear pair", `2: b   4: a   64: b   128: a   256: b   1024: a`).byMessage,
	tracing.ReduceScatter: newTable("default ompi_basic_recursivehalving ompi_butterfly ompi_ring", `
			2: d 64K c 128K d   4: a 8 b 256K d   8: b 256K d   32: a 64 b 2K c 512K d
			64: a 256 b 512 c 2K b 4K c   128: a 256 b 512 c   256: a 256 b 1K c   512: a 512 b 2K c 8K b 16K c
			1024: a 512 b 4K c 16K b 32K c   2048: a 512 b 4K c   4096: a 1K b 8K c`).byMessage,
}

func always(name string) rule { return func(part) string { return name } }

// mpichSelector is SimGrid's rendering of MPICH's choice. Some of its limits count elements where MPICH counts bytes.
var mpichSelector = map[tracing.Kind]rule{
	tracing.Barrier:   always("ompi_bruck"),
	tracing.Gather:    always("ompi_binomial"),
	tracing.Scatter:   always("ompi_binomial"),
	tracing.Alltoallv: always("bruck"),
	tracing.Bcast: func(c part) string {
		if c.schedule.selector.census {
			return "mpich"
		}
		return flatMPICHBcast(c)
	},
	tracing.Reduce: func(c part) string {
		if c.bytes() < 2*kib || fewerThanMembers(c) {
			return "binomial"
		}
		return "scatter_gather"
	},
	tracing.Allreduce: func(c part) string {
		if c.bytes() <= 2*kib || fewerThanMembers(c) {
			return "rdb"
		}
		return "rab_rdb"
	},
	tracing.ReduceScatter: func(c part) string {
		if c.count > 512*kib {
			return "mpich_pair"
		}
		return "mpich_rdb"
	},
	tracing.Allgather: func(c part) string {
		switch total := int64(c.size) * c.bytes(); {
		case isPow2(c.size) && total < 512*kib:
			return "rdb"
		case total <= 80*kib:
			return "bruck"
		}
		return "ring"
	},
	tracing.Allgatherv: func(c part) string {
		switch count := c.received().total; {
		case count == 0:
			return none.name
		case isPow2(c.size) && count < 512*kib:
			return "mpich_rdb"
		case count <= 80*kib:
			return "ompi_bruck"
		}
		return "mpich_ring"
	},
	tracing.Alltoall: func(c part) string {
		switch {
		case c.bytes() < 256 && c.size >= 8:
			return "bruck"
		case c.bytes() < 32*kib:
			return "mvapich2_scatter_dest"
		}
		return "ring"
	},
}

func flatMPICHBcast(c part) string {
	switch {
	case c.bytes() < 12*kib || c.size <= 8:
		return "binomial_tree"
	case c.bytes() < 512*kib && c.size%2 == 0:
		return "scatter_rdb_allgather"
	}
	return "scatter_LR_allgather"
}

// census sends the messages by which SimGrid finds out which ranks share a host, once for each communicator.
func census(c part) {
	nodes := c.schedule.nodes
	if !c.schedule.uncounted {
		return
	}
	c = c.ofBytes(4).rootedAt(0)
	shiftMessage(c)
	if top, isLeader := nodes.top(c); isLeader {
		shiftMessage(top)
	}
	scatterRingBcast(nodes.local(c))
	defaultAllreduce(c)
	for range rounds(&c, rank(1)) { // in a round, so that a rehearsal leaves no mark
		if nodes.counted == nil {
			nodes.counted = make([]bool, c.size)
		}
		nodes.counted[c.rank] = true
	}
}

// censusBcast works on two levels if all hosts have equally many ranks, and takes these to be consecutive.
func censusBcast(c part) {
	census(c)
	nodes := c.schedule.nodes
	if !nodes.uniform {
		c.schedule.selector.choices[c.kind].find(flatMPICHBcast(c)).run(c)
		return
	}
	if nodes.runs == nil {
		length := rank(len(nodes.members[0]))
		nodes.runs = NewNodes(c.size, func(r rank) int32 { return int32(r / length) })
	}
	c.pass(c.root, 0, c.bytes())
	if top, isLeader := nodes.runs.top(c); isLeader {
		binomialBcast(top)
	}
	binomialBcast(nodes.runs.local(c))
}
