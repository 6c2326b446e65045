package tit_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing/tit"
)

// BenchmarkRead reads a halo exchange with a computation before every call: with one size, with sizes that
// differ, and as a recording.
func BenchmarkRead(b *testing.B) {
	plain := []string{"irecv 1 0 SIZE 0", "send 1 0 SIZE 0", "wait 1 0 0"}
	recorded := []string{"irecv 1 0 SIZE 0 req=1 site=1", "send 1 0 SIZE 0 site=2", "wait req=1 site=3"}
	for _, name := range []string{"plain", "sizes", "recording"} {
		rng := rand.New(rand.NewPCG(1, 0))
		var text strings.Builder
		text.WriteString("1 init\n0 site 1 f\n0 site 2 g\n0 site 3 h\n")
		const calls = 500_000
		for i := range calls {
			size := fmt.Sprint(1000 + rng.IntN(400))
			switch name {
			case "recording":
				fmt.Fprintf(&text, "0 compute %gs\n0 %s took=%g\n", float64(rng.IntN(1e5))/1e9, strings.Replace(recorded[i%3], "SIZE", size, 1), float64(rng.IntN(1e5))/1e9)
			case "plain":
				size = "1000"
				fallthrough
			default:
				fmt.Fprintf(&text, "0 compute %d\n0 %s\n", rng.IntN(1e6), strings.Replace(plain[i%3], "SIZE", size, 1))
			}
		}
		path := filepath.Join(b.TempDir(), name)
		if err := os.WriteFile(path, []byte(text.String()), 0o666); err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, findings, err := tit.Read(b.Context(), path, tit.Options{}); err != nil || len(findings) > 0 {
					b.Fatal(findings, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(2*calls*b.N), "ns/line")
		})
	}
}
