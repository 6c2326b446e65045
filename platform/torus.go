package platform

import "fmt"

// torusLayout is the size of each dimension. The first coordinate varies fastest.
type torusLayout []int

func (sizes torusLayout) hosts() int { return product(sizes...) }

type torus struct {
	clusterLinks
	rings []ring
}

// ring is one dimension. Each host has a cable to the next one along it.
type ring struct {
	size, stride int32
	cables       run
}

func (sizes torusLayout) build(b *builder, spec *clusterSpec, common clusterLinks) topology {
	b.hasTorus = true
	t := &torus{clusterLinks: common}
	stride := 1
	for _, size := range sizes {
		step := stride
		next := func(host int) int {
			if host/step%size == size-1 {
				return host + step - size*step
			}
			return host + step
		}
		cables := b.addClusterLinks(spec, linkBlock{
			count: sizes.hosts(), link: spec.network, duplex: spec.duplex,
			nameOf:  func(host int) string { return fmt.Sprintf("%s_link_from_%d_to_%d", spec.zone.name, host, next(host)) },
			label:   func(host int, w way) string { return w.between(spec.names.name(host), spec.names.name(next(host))) },
			indexOf: func(previous, _ int) int { return previous },
		})
		t.rings = append(t.rings, ring{int32(size), int32(stride), cables})
		stride *= size
	}
	return t
}

func (t *torus) appendRoute(links []LinkID, from, to int32) ([]LinkID, bool) {
	if from == to && t.loopbacks.exists() {
		return append(links, t.loopbacks.upward(from)), true
	}
	host, fromRest := from, from
	toRest := to
	for i := 0; host != to; i++ {
		r := t.rings[i]
		var at, goal int32
		fromRest, at = divide(fromRest, r.size)
		toRest, goal = divide(toRest, r.size)
		ahead := goal - at
		if ahead < 0 {
			ahead += r.size
		}
		// Halfway round, SimGrid goes forward, except towards coordinate 0.
		forward := 2*ahead < r.size || 2*ahead == r.size && goal != 0
		for at != goal {
			links = t.limiters.appendIfAny(links, host)
			if forward {
				links = append(links, r.cables.upward(host))
				at, host = at+1, host+r.stride
				if at == r.size {
					at, host = 0, host-r.size*r.stride
				}
			} else {
				if at == 0 {
					at, host = r.size, host+r.size*r.stride
				}
				at, host = at-1, host-r.stride
				links = append(links, r.cables.downward(host))
			}
		}
	}
	return t.limiters.appendIfAny(links, to), true
}
