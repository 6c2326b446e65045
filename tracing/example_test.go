package tracing_test

import (
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace/tracing"
)

func ExampleFromActions() {
	send, recv := tracing.NewAction(tracing.Send), tracing.NewAction(tracing.Recv)
	send.Dst, send.Tag, send.SendCount, send.SendType = 1, 7, 100, tracing.Double
	recv.Src, recv.Tag, recv.RecvCount, recv.RecvType = tracing.AnySource, 7, 100, tracing.Double
	trace, err := tracing.FromActions("ping", [][]tracing.Action{{send}, {recv}})
	if err != nil {
		log.Fatal(err)
	}
	for rank := range tracing.Rank(trace.Ranks()) {
		for i, a := range trace.Actions(rank) {
			fmt.Println(trace.Position(rank, i), a.Kind, "from", a.Src, "to", a.Dst, a.SendBytes()+a.RecvBytes())
		}
	}
	// Output:
	// ping:1 send from none to 1 800
	// ping:2 recv from any to none 800
}
