package exporttest

import "testing"

// threadsText has a thread that completes the receive of the main one, at 2 s, and computes until 3 s. The main one is idle from 1 s on.
const threadsText = `0 init
0 irecv 1 0 8 6 req=1
0 thread 1
0 wait req=1
0 compute 1s
0 thread 0
0 compute 1s
0 follow 1
0 send 1 0 8 6
0 finalize
1 init
1 compute 2s
1 send 0 0 8 6
1 recv 0 0 8 6
1 finalize
`

// Threads returns a replay in which rank 0 has two threads.
func Threads(t testing.TB) Scenario {
	t.Helper()
	return Of(Typed(t, threadsText))
}
