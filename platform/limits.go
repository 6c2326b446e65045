package platform

// The limits are far above real use. docs/platform-xml.md lists them.
const (
	maxFileSize     = 1 << 28 // bytes of a platform or a profile
	maxHostfileSize = 1 << 30 // bytes
	maxLineLength   = 4096    // bytes of a line in a hostfile or a profile
	maxNameLength   = 1024    // bytes of an id, a prefix or a suffix
	maxNesting      = 64      // XML elements within one another

	maxHosts         = 1 << 25 // also the entries of a hostfile
	maxLinks         = 1 << 28
	maxLevels        = 32      // dimensions of a torus, levels of a fat tree
	maxGraphMembers  = 1 << 14 // of a Floyd or Dijkstra zone, whose tables can grow to its square
	maxProfileEvents = 1 << 22

	// A route is put together from parts, one for each zone that it crosses.
	maxRouteDepth = 4 * maxNesting
	maxRouteParts = 1 << 16
	maxRouteLinks = 1 << 22

	// minPeriod is in seconds. A profile that repeats faster would keep a run from advancing.
	minPeriod = 1e-6
)

// product multiplies counts, and stops above every limit instead of overflowing.
func product(factors ...int) int {
	const ceiling = 1 << 30
	result := int64(1)
	for _, factor := range factors {
		result = min(result*int64(min(factor, ceiling)), ceiling)
	}
	return int(result)
}
