package platform

import (
	"errors"
	"math"
)

// A Bisection says how much the first half of the hosts can send to the second half.
type Bisection struct {
	// Bandwidth is in bytes/s, for all of them together.
	Bandwidth float64
	// Oversubscription is how many times more their own links could carry, and at least 1.
	Oversubscription float64
}

// Bisection works out the rate at which the busiest link fills when each host of the first half,
// in the order of the file, sends equally to all hosts of the second. It fails if there is one host,
// if a route is missing, or if the routes of some millions of hosts would take too long.
func (p *Platform) Bisection() (Bisection, error) {
	const (
		// budget counts the links of routes. It allows every pair of a few thousand hosts.
		budget       = 1 << 24
		fewestRounds = 8
	)
	senders := p.hosts.count / 2
	receivers := p.hosts.count - senders
	if senders == 0 {
		return Bisection{}, errors.New("there is one host")
	}

	// In each round every sender has one receiver, some places further on. The
	// shifts are far apart, so that the first rounds are a fair sample of all.
	stride := int(float64(receivers) / math.Phi)
	for gcd(stride, receivers) != 1 {
		stride++
	}
	flows := make([]int32, p.links.count)
	var route []LinkID
	var err error
	rounds, walked := 0, 0
	for ; rounds < receivers && (rounds < fewestRounds || walked < budget); rounds++ {
		for sender := range senders {
			receiver := senders + (sender+rounds*stride)%receivers
			if route, _, err = p.AppendRoute(route[:0], HostID(sender), HostID(receiver)); err != nil {
				return Bisection{}, err
			}
			for _, link := range route {
				flows[link]++
			}
			walked += 1 + len(route)
			if walked > 4*budget {
				return Bisection{}, errors.New("the platform is too large to work it out")
			}
		}
	}

	rate := math.Inf(1) // of one sender
	for id, count := range flows {
		if count == 0 {
			continue
		}
		link := p.Link(LinkID(id))
		if link.FatPipe {
			rate = min(rate, link.Bandwidth)
		} else {
			rate = min(rate, link.Bandwidth*float64(rounds)/float64(count))
		}
	}
	if rate <= 0 || math.IsInf(rate, 1) {
		return Bisection{}, errors.New("no link with a bandwidth joins the halves")
	}
	return Bisection{rate * float64(senders), max(1, p.firstLink().Bandwidth/rate)}, nil
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
