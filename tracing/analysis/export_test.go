package analysis

// Cramp makes an analyzer prune and retire its chains after a few activities, until restore is called.
func Cramp() (restore func()) {
	length, garbage, recent := blockLength, leastGarbage, mostRecent
	blockLength, leastGarbage, mostRecent = 4, 1, 0
	return func() { blockLength, leastGarbage, mostRecent = length, garbage, recent }
}

// Activities returns how many the analyzer has room for in memory, and how many it has in its file.
func (a *Analyzer) Activities() (recent, old int) {
	return cap(a.chains.recent), int(a.chains.old.Len())
}
