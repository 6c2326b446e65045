package platform_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/retrace-mpi/retrace/platform"
)

func Example() {
	p, err := platform.Read(strings.NewReader(`
		<platform version="4.1">
		  <cluster id="rack" prefix="node" suffix="" radical="0-15" speed="2Gf"
		           bw="1GBps" lat="5us" bb_bw="8GBps" bb_lat="1us"/>
		</platform>`), "rack.xml")
	if err != nil {
		log.Fatal(err)
	}
	hosts := p.Hosts()
	route, _, err := p.AppendRoute(nil, hosts[0], hosts[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("from", p.HostName(hosts[0]), "to", p.HostName(hosts[2]))
	for _, link := range route {
		fmt.Println(p.LinkName(link), p.Link(link).Bandwidth)
	}
	// Output:
	// from node0 to node10
	// rack_link_0_UP 1e+09
	// rack_backbone 8e+09
	// rack_link_10_DOWN 1e+09
}
