package tracing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// Limits of call paths.
const (
	// MaxDepth bounds the frames of one.
	MaxDepth = 1024
	// MaxSamples bounds the samples of a site in a pool.
	MaxSamples = 1e15
)

// A Pool holds the samples of all computations of a rank that lie between two call sites. Most computations are
// shorter than the time from one sample to the next, so each is divided by the shares of its whole pool.
type Pool struct {
	// From and To are the sites of the nearest calls before and after the computations that have one, or NoSite
	// where there is none. The computation inside a Poll lies between the Poll's site and itself.
	From, To SiteID
	// Samples counts them by their innermost site.
	Samples []Weight
	// Length is how long the computations took together. It is needed only beside Asleep.
	Length time.Duration
	// Asleep holds the nanoseconds of Length in which the thread slept or was blocked, and so had
	// no samples. They are those of NoSite if it is not known where.
	Asleep []Weight
}

// A Weight is what a site has of something. A list of them has each site once, in rising order.
type Weight struct {
	Site   SiteID
	Amount int64
}

// Add adds the samples and the times of another pool, whose lists may be in any order. It gives p new lists.
func (p *Pool) Add(other *Pool) {
	p.Samples = summed(slices.Concat(p.Samples, other.Samples))
	p.Asleep = summed(slices.Concat(p.Asleep, other.Asleep))
	p.Length = cappedSum(p.Length, other.Length)
}

// summed sorts weights in place, and adds up those of each site.
func summed(weights []Weight) []Weight {
	slices.SortFunc(weights, func(a, b Weight) int { return cmp.Compare(a.Site, b.Site) })
	sums := weights[:0]
	for _, w := range weights {
		if last := len(sums) - 1; last >= 0 && sums[last].Site == w.Site {
			sums[last].Amount = cappedSum(sums[last].Amount, w.Amount)
		} else if w.Amount != 0 {
			sums = append(sums, w)
		}
	}
	return sums
}

func cappedSum[T ~int64](a, b T) T { return a + min(b, math.MaxInt64-a) }

// Sites yields the sites that p names, some perhaps twice, so that they can be read or changed.
func (p *Pool) Sites(yield func(*SiteID) bool) {
	if !yield(&p.From) || !yield(&p.To) {
		return
	}
	for _, list := range [...][]Weight{p.Samples, p.Asleep} {
		for i := range list {
			if !yield(&list[i].Site) {
				return
			}
		}
	}
}

// SumPools returns one pool for each pair of sites among the given ones, in the order of [Program.Pools].
func SumPools(pools []Pool) []Pool {
	pools = slices.SortedFunc(slices.Values(pools), comparePairs)
	var sums []Pool
	for len(pools) > 0 {
		sum := Pool{From: pools[0].From, To: pools[0].To}
		for ; len(pools) > 0 && comparePairs(pools[0], sum) == 0; pools = pools[1:] {
			sum.Samples = append(sum.Samples, pools[0].Samples...)
			sum.Asleep = append(sum.Asleep, pools[0].Asleep...)
			sum.Length = cappedSum(sum.Length, pools[0].Length)
		}
		sum.Samples = summed(sum.Samples)
		sum.Asleep = summed(sum.Asleep)
		sums = append(sums, sum)
	}
	return sums
}

func comparePairs(a, b Pool) int {
	return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
}

// validatePaths checks that the sites form a tree, and that the pools lie in it.
func (c *Contents) validatePaths() error {
	for id, site := range c.Sites {
		if site.Caller != NoSite && uint(site.Caller) >= uint(id) {
			return fmt.Errorf("%s: site %d does not come after its caller", c.Path, id)
		}
	}
	for r, program := range c.Programs {
		for i := range program.Pools {
			pool := &program.Pools[i]
			isValid := i == 0 || comparePairs(program.Pools[i-1], *pool) < 0
			for site := range pool.Sites {
				isValid = isValid && (*site == NoSite || uint(*site) < uint(len(c.Sites)))
			}
			isEmpty := func(w Weight) bool { return w.Amount <= 0 }
			if !isValid || slices.ContainsFunc(pool.Samples, isEmpty) || slices.ContainsFunc(pool.Asleep, isEmpty) {
				return fmt.Errorf("%s: the samples of rank %d are out of order, are not positive, or do not fit the sites", c.Path, r)
			}
		}
	}
	return nil
}
