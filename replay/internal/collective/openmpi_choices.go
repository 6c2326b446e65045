package collective

// The choices of Open MPI's component tuned, from 4.1 on, for operations that commute.
var (
	tunedBarrier = newTable(choices{
		2:    {0: "recursive_doubling"},
		4:    {0: "linear"},
		8:    {0: "recursive_doubling"},
		64:   {0: "bruck"},
		256:  {0: "tree"},
		512:  {0: "bruck"},
		1024: {0: "tree"},
		4096: {0: "bruck"},
	})

	tunedBcast = newTable(choices{
		2: {0: "pipeline", 32: "binary_tree", 256: "pipeline", 512: "knomial", kib: "basic_linear", 32 * kib: "binary_tree",
			128 * kib: "chain", 256 * kib: "basic_linear", 512 * kib: "binomial", mib: "binary_tree"},
		4: {0: "binary_tree", 64: "binomial", 128: "binary_tree", 2 * kib: "binomial", 8 * kib: "basic_linear", mib: "chain"},
		8: {0: "knomial", 8: "binary_tree", 64: "knomial", 4 * kib: "binary_tree", 16 * kib: "binomial",
			32 * kib: "basic_linear"},
		16:   {0: "knomial", 4 * kib: "binomial", mib: "scatter_allgather"},
		32:   {0: "binomial", 2 * kib: "knomial"},
		64:   {0: "knomial"},
		128:  {0: "binomial", 2: "binary_tree", 16 * kib: "basic_linear", 32 * kib: "binary_tree", 64 * kib: "knomial"},
		256:  {0: "knomial", 16 * kib: "split_binary_tree", 32 * kib: "knomial"},
		1024: {0: "knomial", 512 * kib: "scatter_allgather"},
		2048: {0: "knomial", 256 * kib: "scatter_allgather"},
		4096: {0: "knomial", 8 * kib: "binary_tree", 16 * kib: "knomial", 256 * kib: "scatter_allgather"},
	})

	tunedReduce = newTable(choices{
		2: {0: "rabenseifner", 8: "binary", 16: "pipeline", 32: "linear", 256 * kib: "pipeline", 512 * kib: "chain",
			mib: "pipeline"},
		4:    {0: "binary", 4 * kib: "chain", 64 * kib: "binomial", 256 * kib: "linear", 512 * kib: "binomial", mib: "linear"},
		8:    {0: "binary", 8 * kib: "binomial"},
		16:   {0: "binary", 4 * kib: "binomial"},
		32:   {0: "binomial"},
		256:  {0: "binomial", 8 * kib: "in-order_binary", 16 * kib: "binomial"},
		512:  {0: "binomial"},
		2048: {0: "binomial", 512: "in-order_binary", kib: "binomial", 8 * kib: "in-order_binary", 16 * kib: "binomial"},
		4096: {0: "binomial", 16: "in-order_binary", 32: "binomial", kib: "in-order_binary", 2 * kib: "binomial",
			8 * kib: "in-order_binary", 16 * kib: "binomial"},
	})

	tunedAllreduce = newTable(choices{
		2: {0: "ring", 8: "recursive_doubling", 4 * kib: "ring", 8 * kib: "recursive_doubling", 16 * kib: "ring",
			64 * kib: "segmented_ring", 256 * kib: "rabenseifner"},
		4:    {0: "ring", 16: "recursive_doubling", 8 * kib: "rabenseifner"},
		8:    {0: "recursive_doubling", 8 * kib: "rabenseifner"},
		16:   {0: "segmented_ring", 64: "recursive_doubling", 4 * kib: "rabenseifner"},
		32:   {0: "segmented_ring", 128: "rabenseifner"},
		64:   {0: "recursive_doubling", 256 * kib: "rabenseifner"},
		128:  {0: "nonoverlapping", 128 * kib: "recursive_doubling", 256 * kib: "rabenseifner"},
		256:  {0: "nonoverlapping", 4 * kib: "rabenseifner"},
		512:  {0: "nonoverlapping", 2 * kib: "recursive_doubling", 16 * kib: "rabenseifner"},
		2048: {0: "nonoverlapping", 2 * kib: "segmented_ring", 4 * kib: "recursive_doubling", 16 * kib: "rabenseifner"},
		4096: {0: "nonoverlapping", 2 * kib: "segmented_ring", 16 * kib: "recursive_doubling", 32 * kib: "rabenseifner"},
	})

	tunedGather = newTable(choices{
		2: {0: "linear_sync", 2: "basic_linear", 4: "binomial", 32 * kib: "basic_linear", 64 * kib: "binomial",
			128 * kib: "linear_sync"},
		4:   {0: "binomial", kib: "basic_linear", 8 * kib: "binomial", 32 * kib: "basic_linear", 256 * kib: "linear_sync"},
		8:   {0: "binomial"},
		256: {0: "binomial", 2 * kib: "basic_linear", 8 * kib: "binomial"},
		512: {0: "binomial"},
	})

	tunedScatter = newTable(choices{
		2: {0: "linear_nb", 2: "basic_linear", 128 * kib: "linear_nb", 256 * kib: "basic_linear"},
		4: {0: "binomial", 2 * kib: "basic_linear", 4 * kib: "binomial", 8 * kib: "basic_linear", 32 * kib: "linear_nb",
			mib: "basic_linear"},
		8:  {0: "binomial", 16 * kib: "linear_nb", mib: "basic_linear"},
		16: {0: "binomial", 16 * kib: "basic_linear", 32 * kib: "linear_nb"},
		32: {0: "binomial", 512: "linear_nb", 8 * kib: "binomial", 16 * kib: "linear_nb"},
		64: {0: "binomial", 512: "linear_nb"},
	})

	tunedAllgather = newTable(choices{
		2:   {0: "two_proc"},
		3:   {0: "recursive_doubling"},
		32:  {0: "recursive_doubling", kib: "neighbor", 64 * kib: "ring"},
		64:  {0: "recursive_doubling", 512: "neighbor", 64 * kib: "ring"},
		128: {0: "recursive_doubling", 512: "neighbor", 128 * kib: "ring", 512 * kib: "neighbor", mib: "ring"},
		256: {0: "recursive_doubling", 32: "bruck", 128: "recursive_doubling", kib: "neighbor", 128 * kib: "ring",
			512 * kib: "neighbor", mib: "ring"},
		512: {0: "recursive_doubling", 64: "bruck", 256: "recursive_doubling", 2 * kib: "neighbor"},
		1024: {0: "recursive_doubling", 4: "bruck", 8: "recursive_doubling", 16: "bruck", 32: "recursive_doubling", 256: "bruck",
			512: "recursive_doubling", 4 * kib: "neighbor"},
		2048: {0: "bruck", 32: "recursive_doubling", 128: "bruck", 512: "recursive_doubling", 4 * kib: "neighbor"},
		4096: {0: "recursive_doubling", 2: "bruck", 8: "recursive_doubling", 16: "bruck", 512: "recursive_doubling",
			4 * kib: "neighbor"},
	})

	tunedAllgatherv = newTable(choices{
		2:    {0: "ring", 2 * kib: "two_proc", 4 * kib: "ring", 8 * kib: "two_proc"},
		3:    {0: "default", 256: "neighbor", 4 * kib: "ring", 8 * kib: "neighbor", 16 * kib: "bruck", 256 * kib: "neighbor"},
		8:    {0: "default", kib: "bruck"},
		16:   {0: "default", 128: "bruck", 256 * kib: "ring"},
		32:   {0: "default", 256: "bruck", 8 * kib: "ring"},
		64:   {0: "default", 256: "bruck", 4 * kib: "ring"},
		128:  {0: "bruck", kib: "neighbor", 64 * kib: "ring"},
		256:  {0: "bruck", kib: "ring"},
		512:  {0: "bruck", 512: "default", kib: "bruck", 4 * kib: "neighbor", mib: "ring"},
		1024: {0: "bruck", 4 * kib: "neighbor"},
	})

	tunedAlltoall = newTable(choices{
		2: {0: "pairwise", 2: "two_proc", 4: "pairwise", 16: "two_proc", 64: "pairwise", 256: "two_proc", 4 * kib: "pairwise",
			32 * kib: "linear_sync", 256 * kib: "two_proc", mib: "pairwise"},
		3: {0: "linear_sync", 8 * kib: "linear", 16 * kib: "linear_sync", 64 * kib: "linear", 512 * kib: "pairwise",
			mib: "linear"},
		8: {0: "linear_sync", 256 * kib: "linear"},
		16: {0: "linear_sync", 4: "modified_bruck", 512: "linear_sync", 8 * kib: "linear", 32 * kib: "linear_sync",
			256 * kib: "linear", 512 * kib: "linear_sync"},
		32:  {0: "modified_bruck", 512: "linear", 512 * kib: "linear_sync"},
		64:  {0: "modified_bruck", kib: "linear", 2 * kib: "linear_sync", 4 * kib: "linear", 256 * kib: "pairwise"},
		128: {0: "modified_bruck", kib: "linear_sync", 2 * kib: "linear", 256 * kib: "pairwise"},
		256: {0: "modified_bruck", kib: "linear_sync", 8 * kib: "linear", 32 * kib: "pairwise"},
		512: {0: "modified_bruck", 512: "linear_sync", 8 * kib: "linear", 16 * kib: "linear_sync", 128 * kib: "linear",
			256 * kib: "pairwise"},
		1024: {0: "modified_bruck", 512: "linear_sync", kib: "linear", 2 * kib: "linear_sync", 16 * kib: "linear",
			256 * kib: "linear_sync"},
		2048: {0: "modified_bruck", kib: "linear_sync", 4 * kib: "linear", 8 * kib: "linear_sync", 128 * kib: "linear"},
		4096: {0: "modified_bruck", 2 * kib: "linear_sync", 8 * kib: "linear", 16 * kib: "linear_sync", 32 * kib: "linear",
			64 * kib: "linear_sync"},
	})

	tunedAlltoallv = newTable(choices{
		2:    {0: "pairwise"},
		4:    {0: "basic_linear"},
		64:   {0: "pairwise"},
		128:  {0: "basic_linear"},
		256:  {0: "pairwise"},
		1024: {0: "basic_linear"},
	})

	tunedReduceScatter = newTable(choices{
		2:  {0: "ring", 64 * kib: "butterfly", 128 * kib: "ring"},
		4:  {0: "non-overlapping", 8: "recursive_halving", 256 * kib: "ring"},
		8:  {0: "recursive_halving", 256 * kib: "ring"},
		32: {0: "non-overlapping", 64: "recursive_halving", 2 * kib: "butterfly", 512 * kib: "ring"},
		64: {0: "non-overlapping", 256: "recursive_halving", 512: "butterfly", 2 * kib: "recursive_halving",
			4 * kib: "butterfly"},
		128: {0: "non-overlapping", 256: "recursive_halving", 512: "butterfly"},
		256: {0: "non-overlapping", 256: "recursive_halving", kib: "butterfly"},
		512: {0: "non-overlapping", 512: "recursive_halving", 2 * kib: "butterfly", 8 * kib: "recursive_halving",
			16 * kib: "butterfly"},
		1024: {0: "non-overlapping", 512: "recursive_halving", 4 * kib: "butterfly", 16 * kib: "recursive_halving",
			32 * kib: "butterfly"},
		2048: {0: "non-overlapping", 512: "recursive_halving", 4 * kib: "butterfly"},
		4096: {0: "non-overlapping", kib: "recursive_halving", 8 * kib: "butterfly"},
	})

	tunedReduceScatterBlock = newTable(choices{
		2: {0: "recursive_doubling", 4: "butterfly", 8: "recursive_halving", 16: "butterfly", 128: "recursive_halving",
			256: "butterfly", 4 * kib: "recursive_halving", 8 * kib: "butterfly", 128 * kib: "basic_linear"},
		4: {0: "recursive_halving", 8: "recursive_doubling", 32: "butterfly", 256: "recursive_halving", 8 * kib: "butterfly",
			16 * kib: "recursive_halving", mib: "basic_linear"},
		8: {0: "basic_linear", 4: "recursive_halving", 32: "butterfly", 128: "recursive_halving", 512 * kib: "basic_linear",
			4 * mib: "butterfly"},
		16: {0: "basic_linear", 32: "recursive_halving", 512 * kib: "basic_linear", 2 * mib: "recursive_halving",
			4 * mib: "butterfly"},
		32: {0: "recursive_halving", 4: "basic_linear", 16: "butterfly", 64 * kib: "basic_linear", 256 * kib: "butterfly"},
	})
)

// Its choices for operations that do not commute. The reduce-scatters then have only their first algorithm.
var (
	orderedReduce = newTable(choices{
		2:   {0: "in-order_binary", 8: "linear"},
		4:   {0: "linear"},
		8:   {0: "in-order_binary", kib: "linear", 8 * kib: "in-order_binary", 16 * kib: "linear", 256 * kib: "in-order_binary"},
		16:  {0: "in-order_binary"},
		128: {0: "in-order_binary", 512: "linear", kib: "in-order_binary"},
		256: {0: "in-order_binary"},
	})

	orderedAllreduce = newTable(choices{
		2:   {0: "recursive_doubling", 128 * kib: "basic_linear"},
		4:   {0: "recursive_doubling"},
		8:   {0: "recursive_doubling", mib: "nonoverlapping"},
		16:  {0: "recursive_doubling"},
		128: {0: "nonoverlapping", 128 * kib: "recursive_doubling", 512 * kib: "nonoverlapping"},
		256: {0: "nonoverlapping", 4 * kib: "recursive_doubling", 512 * kib: "nonoverlapping"},
		512: {0: "nonoverlapping", 2 * kib: "recursive_doubling"},
	})
)
