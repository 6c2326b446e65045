package workload

import (
	"bufio"
	"fmt"
)

// A Network writes the zone of a platform that has at least so many hosts, named n0, n1 and so on.
type Network func(out *bufio.Writer, hosts int)

// perSwitch is the number of hosts on the lowest switches.
const perSwitch = 16

func switchesFor(hosts int) int { return (hosts + perSwitch - 1) / perSwitch }

func cluster(out *bufio.Writer, hosts int, format string, args ...any) {
	fmt.Fprintf(out, `<cluster id="c" prefix="n" suffix="" radical="0-%d" speed="10Gf" bw="12.5GBps" lat="1us" %s/>`+"\n",
		hosts-1, fmt.Sprintf(format, args...))
}

func crossbar(out *bufio.Writer, hosts int) {
	cluster(out, hosts, `bb_bw="400GBps" bb_lat="1us" bb_sharing_policy="FATPIPE"`)
}

// Crossbar is a cluster of a size that does not depend on the program.
func Crossbar(hosts int) Network { return func(out *bufio.Writer, _ int) { crossbar(out, hosts) } }

func backbone(out *bufio.Writer, hosts int) { cluster(out, hosts, `bb_bw="100GBps" bb_lat="1us"`) }

func fatTree(out *bufio.Writer, hosts int) {
	cluster(out, hosts, `topology="FAT_TREE" topo_parameters="2;%d,%d;1,8;1,1"`, perSwitch, switchesFor(hosts))
}

// thinFatTree has one link upwards for every four hosts.
func thinFatTree(out *bufio.Writer, hosts int) {
	leaves := switchesFor(hosts)
	cluster(out, perSwitch*leaves, `loopback_bw="100GBps" loopback_lat="0" topology="FAT_TREE" topo_parameters="2;%d,%d;1,4;1,1"`, perSwitch, leaves)
}

func torus(out *bufio.Writer, hosts int) {
	cluster(out, hosts, `topology="TORUS" topo_parameters="%d,%d,%d"`, side(hosts, 3, 0), side(hosts, 3, 1), side(hosts, 3, 2))
}

// FullSite is a tree of switches that declares every host and link, and the route of every pair.
func FullSite(out *bufio.Writer, hosts int) {
	openSite(out, "Full", hosts)
	for a := range hosts {
		for b := range a {
			fmt.Fprintf(out, `<route src="n%d" dst="n%d"><link_ctn id="l%d"/>`, a, b, a)
			if a/perSwitch != b/perSwitch {
				fmt.Fprintf(out, `<link_ctn id="u%d"/><link_ctn id="u%d"/>`, a/perSwitch, b/perSwitch)
			}
			fmt.Fprintf(out, `<link_ctn id="l%d"/></route>`+"\n", b)
		}
	}
	fmt.Fprintln(out, "</zone>")
}

// DijkstraSite is the same tree as a graph.
func DijkstraSite(out *bufio.Writer, hosts int) {
	openSite(out, "Dijkstra", hosts)
	fmt.Fprintln(out, `<router id="top"/>`)
	for i := range switchesFor(hosts) {
		fmt.Fprintf(out, `<router id="s%d"/>`+"\n", i)
	}
	for i := range hosts {
		fmt.Fprintf(out, `<route src="n%d" dst="s%d"><link_ctn id="l%d"/></route>`+"\n", i, i/perSwitch, i)
	}
	for i := range switchesFor(hosts) {
		fmt.Fprintf(out, `<route src="s%d" dst="top"><link_ctn id="u%d"/></route>`+"\n", i, i)
	}
	fmt.Fprintln(out, "</zone>")
}

func openSite(out *bufio.Writer, routing string, hosts int) {
	fmt.Fprintf(out, `<zone id="site" routing="%s">`+"\n", routing)
	for i := range hosts {
		fmt.Fprintf(out, `<host id="n%d" speed="10Gf"/><link id="l%d" bandwidth="10GBps" latency="1us"/>`+"\n", i, i)
	}
	for i := range switchesFor(hosts) {
		fmt.Fprintf(out, `<link id="u%d" bandwidth="40GBps" latency="1us"/>`+"\n", i)
	}
}

func writePlatform(out *bufio.Writer, network Network, hosts int) {
	fmt.Fprint(out, `<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
`)
	network(out, hosts)
	fmt.Fprintln(out, "</platform>")
}
