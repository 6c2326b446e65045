package platformgen

import (
	"fmt"
	"strconv"
	"strings"
)

// cluster writes a cluster element of at most limit hosts.
func (g *generator) cluster(kind string, limit int) zone {
	z := zone{name: g.name("c")}
	shape := g.shape(kind, limit)
	for shape.hosts > limit {
		shape = g.shape(kind, limit)
	}
	attributes := shape.attributes
	add := func(format string, args ...any) { attributes += " " + fmt.Sprintf(format, args...) }

	if !g.oneIn(2) {
		add(`sharing_policy="%s"`, pick(g, "SPLITDUPLEX", "SHARED", "SHARED", "FATPIPE"))
	}
	if g.oneIn(3) {
		add(`core="%d"`, g.between(1, 4))
	}
	limiters := g.oneIn(2) && shape.switches <= shape.hosts
	if limiters {
		add(`limiter_link="%s"`, g.bandwidth())
	}
	// With neither, a host of a torus cannot reach itself.
	if g.oneIn(2) || kind == "torus" && !limiters {
		add(`loopback_bw="%s" loopback_lat="%s"`, g.bandwidth(), pick(g, "0s", g.latency()))
	}

	surplus := 0
	if shape.attributes != "" {
		surplus = g.rng.IntN(3)
	}
	prefix, suffix := g.name("n"), pick(g, "", "", ".lan", "b")
	radical, names := g.radical(prefix, suffix, shape.hosts+surplus)
	z.endpoints = names[:shape.hosts:shape.hosts]
	g.hosts = append(g.hosts, z.endpoints...)

	if shape.attributes == "" {
		router := prefix + z.name + "_router" + suffix
		if g.oneIn(2) {
			router = g.name("r")
			add(`router_id="%s"`, router)
		}
		z.endpoints = append(z.endpoints, router, router) // the usual gateway, so twice as likely
		if g.oneIn(2) {
			add(`bb_bw="%s" bb_lat="%s" bb_sharing_policy="%s"`, g.bandwidth(), g.latency(), pick(g, "SHARED", "FATPIPE"))
		}
	}
	g.printf(`<cluster id="%s" prefix="%s" suffix="%s" radical="%s" speed="%s" bw="%s" lat="%s"%s/>`,
		z.name, prefix, suffix, radical, g.speed(), g.bandwidth(), g.latency(), attributes)
	return z
}

type shape struct {
	attributes      string // none for a flat cluster
	hosts, switches int
}

func (g *generator) shape(kind string, limit int) shape {
	s := shape{hosts: 1}
	var topology, parameters string
	switch kind {
	case "torus":
		sizes := g.numbers(g.between(1, 3), 2, 6)
		if g.oneIn(6) {
			sizes[g.rng.IntN(len(sizes))] = 1
		}
		topology, parameters, s.hosts = "TORUS", join(sizes), product(sizes)
	case "fat-tree":
		levels := g.between(1, 3)
		children, parents, cables := g.numbers(levels, 1, 4), g.numbers(levels, 1, 3), g.numbers(levels, 1, 3)
		for level := 1; level <= levels; level++ {
			s.switches += product(parents[:level]) * product(children[level:])
		}
		topology, s.hosts = "FAT_TREE", product(children)
		parameters = fmt.Sprintf("%d;%s;%s;%s", levels, join(children), join(parents), join(cables))
	case "dragonfly":
		groups := g.between(1, 3)
		chassis, switches, hosts := g.between(1, 3), g.between(groups, 4), g.between(1, 2)
		topology, s.hosts = "DRAGONFLY", groups*chassis*switches*hosts
		parameters = fmt.Sprintf("%d,%d;%d,%d;%d,%d;%d", groups, g.between(1, 4), chassis, g.between(1, 4), switches, g.between(1, 4), hosts)
	default:
		return shape{hosts: g.between(1, limit/2)}
	}
	s.attributes = fmt.Sprintf(` topology="%s" topo_parameters="%s"`, topology, parameters)
	return s
}

// radical returns a radical of count values, in ranges of any order, and the names that it gives.
func (g *generator) radical(prefix, suffix string, count int) (text string, names []string) {
	var items []string
	for _, hundred := range g.rng.Perm(3) {
		size := count - len(names)
		if size > 0 && len(items) < 2 && g.oneIn(2) {
			size = g.between(1, size)
		}
		low := 100*hundred + pick(g, 0, 1, 8)
		if size == 1 {
			items = append(items, strconv.Itoa(low))
		} else if size > 1 {
			items = append(items, fmt.Sprintf("%d-%d", low, low+size-1))
		}
		for i := range size {
			names = append(names, prefix+strconv.Itoa(low+i)+suffix)
		}
	}
	return strings.Join(items, ","), names
}

func (g *generator) numbers(count, low, high int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = g.between(low, high)
	}
	return numbers
}

func product(numbers []int) int {
	result := 1
	for _, n := range numbers {
		result *= n
	}
	return result
}

func join(numbers []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}
