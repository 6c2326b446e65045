package tit_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// List the actions of a rank as they are written.
func ExampleRead() {
	trace, findings, err := tit.Read(context.Background(), "testdata/untagged.txt", tit.Options{})
	if err != nil || len(findings) > 0 {
		log.Fatal(err, findings)
	}
	for i, action := range trace.Actions(0) {
		fmt.Printf("%v: %v, %d bytes\n", trace.Position(0, i), action.Kind, action.SendBytes())
	}
	// Output:
	// testdata/untagged.txt:1: isend, 8000 bytes
	// testdata/untagged.txt:2: wait, 0 bytes
}

// Bring a trace of SimGrid 3.19 up to date.
func ExampleWrite() {
	ctx := context.Background()
	trace, _, err := retrace.Load(ctx, "testdata/untagged.txt", retrace.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "converted")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if _, err := tit.Write(ctx, trace, dir, tit.WriteOptions{}); err != nil {
		log.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "trace.txt"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(text))
	// Output:
	// 0 isend 1 0 1000 0
	// 0 wait 0 1 0
	// 1 recv 0 0 1000 0
}
