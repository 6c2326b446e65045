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
	tracing.Barrier: newTable(choices{
		2:    {0: "ompi_recursivedoubling"},
		4:    {0: "ompi_basic_linear"},
		8:    {0: "ompi_recursivedoubling"},
		64:   {0: "ompi_bruck"},
		256:  {0: "ompi_tree"},
		512:  {0: "ompi_bruck"},
		1024: {0: "ompi_tree"},
		4096: {0: "ompi_bruck"},
	}).byMessage,
	tracing.Bcast: newTable(choices{
		2: {0: "ompi_pipeline", 32: "NTSB", 256: "ompi_pipeline", 512: "mvapich2_knomial_intra_node", kib: "NTSL",
			32 * kib: "NTSB", 128 * kib: "ompi_pipeline", 256 * kib: "NTSL", 512 * kib: "binomial_tree", mib: "NTSB"},
		4: {0: "NTSB", 64: "binomial_tree", 128: "NTSB", 2 * kib: "binomial_tree", 8 * kib: "NTSL", mib: "ompi_pipeline"},
		8: {0: "mvapich2_knomial_intra_node", 8: "NTSB", 64: "mvapich2_knomial_intra_node", 4 * kib: "NTSB",
			16 * kib: "binomial_tree", 32 * kib: "NTSL"},
		16:   {0: "mvapich2_knomial_intra_node", 4 * kib: "binomial_tree", mib: "scatter_rdb_allgather"},
		32:   {0: "binomial_tree", 2 * kib: "mvapich2_knomial_intra_node"},
		64:   {0: "mvapich2_knomial_intra_node"},
		128:  {0: "binomial_tree", 2: "NTSB", 16 * kib: "NTSL", 32 * kib: "NTSB", 64 * kib: "mvapich2_knomial_intra_node"},
		256:  {0: "mvapich2_knomial_intra_node", 16 * kib: "ompi_split_bintree", 32 * kib: "mvapich2_knomial_intra_node"},
		1024: {0: "mvapich2_knomial_intra_node", 512 * kib: "scatter_rdb_allgather"},
		2048: {0: "mvapich2_knomial_intra_node", 256 * kib: "scatter_rdb_allgather"},
		4096: {0: "mvapich2_knomial_intra_node", 8 * kib: "NTSB", 16 * kib: "mvapich2_knomial_intra_node",
			256 * kib: "scatter_rdb_allgather"},
	}).byMessage,
	tracing.Reduce: newTable(choices{
		2: {0: "ompi_basic_linear", 8: "ompi_binary", 16: "ompi_pipeline", 32: "ompi_basic_linear", 256 * kib: "ompi_pipeline",
			512 * kib: "ompi_chain", mib: "ompi_pipeline"},
		4: {0: "ompi_binary", 4 * kib: "ompi_chain", 64 * kib: "ompi_binomial", 256 * kib: "ompi_basic_linear",
			512 * kib: "ompi_binomial", mib: "ompi_basic_linear"},
		8:   {0: "ompi_binary", 8 * kib: "ompi_binomial"},
		16:  {0: "ompi_binary", 4 * kib: "ompi_binomial"},
		32:  {0: "ompi_binomial"},
		256: {0: "ompi_binomial", 8 * kib: "ompi_in_order_binary", 16 * kib: "ompi_binomial"},
		512: {0: "ompi_binomial"},
		2048: {0: "ompi_binomial", 512: "ompi_in_order_binary", kib: "ompi_binomial", 8 * kib: "ompi_in_order_binary",
			16 * kib: "ompi_binomial"},
		4096: {0: "ompi_binomial", 16: "ompi_in_order_binary", 32: "ompi_binomial", kib: "ompi_in_order_binary",
			2 * kib: "ompi_binomial", 8 * kib: "ompi_in_order_binary", 16 * kib: "ompi_binomial"},
	}).byMessage,
	tracing.Allreduce: newTable(choices{
		2: {0: "lr", 8: "rdb", 4 * kib: "lr", 8 * kib: "rdb", 16 * kib: "lr", 64 * kib: "ompi_ring_segmented",
			256 * kib: "rab_rdb"},
		4:    {0: "lr", 16: "rdb", 8 * kib: "rab_rdb"},
		8:    {0: "rdb", 8 * kib: "rab_rdb"},
		16:   {0: "ompi_ring_segmented", 64: "rdb", 4 * kib: "rab_rdb"},
		32:   {0: "ompi_ring_segmented", 128: "rab_rdb"},
		64:   {0: "rdb", 256 * kib: "rab_rdb"},
		128:  {0: "redbcast", 128 * kib: "rdb", 256 * kib: "rab_rdb"},
		256:  {0: "redbcast", 4 * kib: "rab_rdb"},
		512:  {0: "redbcast", 2 * kib: "rdb", 16 * kib: "rab_rdb"},
		2048: {0: "redbcast", 2 * kib: "ompi_ring_segmented", 4 * kib: "rdb", 16 * kib: "rab_rdb"},
		4096: {0: "redbcast", 2 * kib: "ompi_ring_segmented", 16 * kib: "rdb", 32 * kib: "rab_rdb"},
	}).byMessage,
	tracing.Gather: newTable(choices{
		2: {0: "ompi_linear_sync", 2: "ompi_basic_linear", 4: "ompi_binomial", 32 * kib: "ompi_basic_linear",
			64 * kib: "ompi_binomial", 128 * kib: "ompi_linear_sync"},
		4: {0: "ompi_binomial", kib: "ompi_basic_linear", 8 * kib: "ompi_binomial", 32 * kib: "ompi_basic_linear",
			256 * kib: "ompi_linear_sync"},
		8:   {0: "ompi_binomial"},
		256: {0: "ompi_binomial", 2 * kib: "ompi_basic_linear", 8 * kib: "ompi_binomial"},
		512: {0: "ompi_binomial"},
	}).byMessage,
	tracing.Scatter: newTable(choices{
		2: {0: "ompi_linear_nb", 2: "ompi_basic_linear", 128 * kib: "ompi_linear_nb", 256 * kib: "ompi_basic_linear"},
		4: {0: "ompi_binomial", 2 * kib: "ompi_basic_linear", 4 * kib: "ompi_binomial", 8 * kib: "ompi_basic_linear",
			32 * kib: "ompi_linear_nb", mib: "ompi_basic_linear"},
		8:  {0: "ompi_binomial", 16 * kib: "ompi_linear_nb", mib: "ompi_basic_linear"},
		16: {0: "ompi_binomial", 16 * kib: "ompi_basic_linear", 32 * kib: "ompi_linear_nb"},
		32: {0: "ompi_binomial", 512: "ompi_linear_nb", 8 * kib: "ompi_binomial", 16 * kib: "ompi_linear_nb"},
		64: {0: "ompi_binomial", 512: "ompi_linear_nb"},
	}).byMessage,
	tracing.Allgather: newTable(choices{
		2:   {0: "pair"},
		3:   {0: "rdb"},
		32:  {0: "rdb", kib: "ompi_neighborexchange", 64 * kib: "ring"},
		64:  {0: "rdb", 512: "ompi_neighborexchange", 64 * kib: "ring"},
		128: {0: "rdb", 512: "ompi_neighborexchange", 128 * kib: "ring", 512 * kib: "ompi_neighborexchange", mib: "ring"},
		256: {0: "rdb", 32: "bruck", 128: "rdb", kib: "ompi_neighborexchange", 128 * kib: "ring",
			512 * kib: "ompi_neighborexchange", mib: "ring"},
		512:  {0: "rdb", 64: "bruck", 256: "rdb", 2 * kib: "ompi_neighborexchange"},
		1024: {0: "rdb", 4: "bruck", 8: "rdb", 16: "bruck", 32: "rdb", 256: "bruck", 512: "rdb", 4 * kib: "ompi_neighborexchange"},
		2048: {0: "bruck", 32: "rdb", 128: "bruck", 512: "rdb", 4 * kib: "ompi_neighborexchange"},
		4096: {0: "rdb", 2: "bruck", 8: "rdb", 16: "bruck", 512: "rdb", 4 * kib: "ompi_neighborexchange"},
	}).byMessage,
	tracing.Allgatherv: newTable(choices{
		2: {0: "mpich_ring", 2 * kib: "pair", 4 * kib: "mpich_ring", 8 * kib: "pair"},
		3: {0: "GB", 256: "ompi_neighborexchange", 4 * kib: "mpich_ring", 8 * kib: "ompi_neighborexchange",
			16 * kib: "ompi_bruck", 256 * kib: "ompi_neighborexchange"},
		8:    {0: "GB", kib: "ompi_bruck"},
		16:   {0: "GB", 128: "ompi_bruck", 256 * kib: "mpich_ring"},
		32:   {0: "GB", 256: "ompi_bruck", 8 * kib: "mpich_ring"},
		64:   {0: "GB", 256: "ompi_bruck", 4 * kib: "mpich_ring"},
		128:  {0: "ompi_bruck", kib: "ompi_neighborexchange", 64 * kib: "mpich_ring"},
		256:  {0: "ompi_bruck", kib: "mpich_ring"},
		512:  {0: "ompi_bruck", 512: "GB", kib: "ompi_bruck", 4 * kib: "ompi_neighborexchange", mib: "mpich_ring"},
		1024: {0: "ompi_bruck", 4 * kib: "ompi_neighborexchange"},
	}).byMean,
	tracing.Alltoall: newTable(choices{
		2: {0: "pair", 2: "basic_linear", 4: "pair", 16: "basic_linear", 64: "pair", 256: "basic_linear", 4 * kib: "pair",
			32 * kib: "basic_linear", mib: "pair"},
		3:    {0: "basic_linear", 512 * kib: "pair", mib: "basic_linear"},
		8:    {0: "basic_linear"},
		16:   {0: "basic_linear", 4: "bruck", 512: "basic_linear"},
		32:   {0: "bruck", 512: "basic_linear"},
		64:   {0: "bruck", kib: "basic_linear", 256 * kib: "pair"},
		256:  {0: "bruck", kib: "basic_linear", 32 * kib: "pair"},
		512:  {0: "bruck", 512: "basic_linear", 256 * kib: "pair"},
		1024: {0: "bruck", 512: "basic_linear"},
		2048: {0: "bruck", kib: "basic_linear"},
		4096: {0: "bruck", 2 * kib: "basic_linear"},
	}).byMessage,
	tracing.Alltoallv: newTable(choices{
		2:    {0: "pair"},
		4:    {0: "ompi_basic_linear"},
		64:   {0: "pair"},
		128:  {0: "ompi_basic_linear"},
		256:  {0: "pair"},
		1024: {0: "ompi_basic_linear"},
	}).byMessage,
	tracing.ReduceScatter: newTable(choices{
		2:  {0: "ompi_ring", 64 * kib: "ompi_butterfly", 128 * kib: "ompi_ring"},
		4:  {0: "default", 8: "ompi_basic_recursivehalving", 256 * kib: "ompi_ring"},
		8:  {0: "ompi_basic_recursivehalving", 256 * kib: "ompi_ring"},
		32: {0: "default", 64: "ompi_basic_recursivehalving", 2 * kib: "ompi_butterfly", 512 * kib: "ompi_ring"},
		64: {0: "default", 256: "ompi_basic_recursivehalving", 512: "ompi_butterfly", 2 * kib: "ompi_basic_recursivehalving",
			4 * kib: "ompi_butterfly"},
		128: {0: "default", 256: "ompi_basic_recursivehalving", 512: "ompi_butterfly"},
		256: {0: "default", 256: "ompi_basic_recursivehalving", kib: "ompi_butterfly"},
		512: {0: "default", 512: "ompi_basic_recursivehalving", 2 * kib: "ompi_butterfly", 8 * kib: "ompi_basic_recursivehalving",
			16 * kib: "ompi_butterfly"},
		1024: {0: "default", 512: "ompi_basic_recursivehalving", 4 * kib: "ompi_butterfly",
			16 * kib: "ompi_basic_recursivehalving", 32 * kib: "ompi_butterfly"},
		2048: {0: "default", 512: "ompi_basic_recursivehalving", 4 * kib: "ompi_butterfly"},
		4096: {0: "default", kib: "ompi_basic_recursivehalving", 8 * kib: "ompi_butterfly"},
	}).byMessage,
}

// mpichSelector is SimGrid's rendering of MPICH's choice. Some of its limits count elements where MPICH counts bytes.
var mpichSelector = map[tracing.Kind]rule{
	tracing.Barrier:   always("ompi_bruck"),
	tracing.Gather:    always("ompi_binomial"),
	tracing.Scatter:   always("ompi_binomial"),
	tracing.Alltoallv: always("bruck"),
	tracing.Bcast: func(c view) string {
		if c.schedule.selector.census {
			return "mpich"
		}
		return flatMPICHBcast(c)
	},
	tracing.Reduce: func(c view) string {
		if c.bytes() < 2*kib || fewerThanMembers(c) {
			return "binomial"
		}
		return "scatter_gather"
	},
	tracing.Allreduce: func(c view) string {
		if c.bytes() <= 2*kib || fewerThanMembers(c) {
			return "rdb"
		}
		return "rab_rdb"
	},
	tracing.ReduceScatter: func(c view) string {
		if c.count > 512*kib {
			return "mpich_pair"
		}
		return "mpich_rdb"
	},
	tracing.Allgather: func(c view) string {
		switch total := int64(c.size) * c.bytes(); {
		case isPow2(c.size) && total < 512*kib:
			return "rdb"
		case total <= 80*kib:
			return "bruck"
		}
		return "ring"
	},
	tracing.Allgatherv: func(c view) string {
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
	tracing.Alltoall: func(c view) string {
		switch {
		case c.bytes() < 256 && c.size >= 8:
			return "bruck"
		case c.bytes() < 32*kib:
			return "mvapich2_scatter_dest"
		}
		return "ring"
	},
}

func flatMPICHBcast(c view) string {
	switch {
	case c.bytes() < 12*kib || c.size <= 8:
		return "binomial_tree"
	case c.bytes() < 512*kib && c.size%2 == 0:
		return "scatter_rdb_allgather"
	}
	return "scatter_LR_allgather"
}

// census sends the messages by which SimGrid finds out which ranks share a host, once for each communicator.
func census(c view) {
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
func censusBcast(c view) {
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
