package otf2_test

import (
	"context"
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace/tracing/otf2"
)

func ExampleRead() {
	// The archive was recorded on hosts that do a billion flops a second.
	trace, warnings, err := otf2.Read(context.Background(), "testdata/work/traces.otf2", otf2.Options{Speed: 1e9})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(warnings), "warnings; measured", trace.Contents().Measured, "s")
	for i, action := range trace.Actions(0) {
		fmt.Println("event", trace.Position(0, i).Line, action.Kind, action.Amount)
	}
	// Output:
	// 0 warnings; measured 0.003621 s
	// event 7 init 0
	// event 1 enter 0
	// event 9 compute 30000
	// event 15 barrier 0
	// event 19 compute 41000
	// event 22 barrier 0
	// event 26 compute 50000
	// event 30 leave 0
	// event 28 finalize 0
}
