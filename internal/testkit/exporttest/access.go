package exporttest

import "testing"

// accessText has a window in which the ranks are the other way round. Rank 0
// computes while rank 1 first comes to it, and has ended when that comes again.
const accessText = `0 recording 1 ranks=2 library=openmpi
1 recording 1 ranks=2 library=openmpi
0 comm w"1 1,0
0 comm out.h5 0,1
0 init
1 init
0 file_open comm=out.h5
1 file_open comm=out.h5
0 file_write_all 3000 comm=out.h5 took=0.001
1 file_write_all 3000 comm=out.h5 took=0.001
1 file_read 500 comm=out.h5 took=0.001
0 file_close comm=out.h5
1 file_close comm=out.h5
0 win_create comm=w"1
1 win_create comm=w"1
0 compute 0.01s
0 finalize
1 win_lock 1 exclusive=1 comm=w"1
1 put 1 1000 comm=w"1
1 fetch_and_op 1 8 4 comm=w"1
1 win_flush 1 comm=w"1
1 compute 0.02s
1 get 1 2000 comm=w"1
1 win_unlock 1 comm=w"1
1 finalize
`

// Access returns a replay with a file and a window, whose data are 1000 and 8 bytes to rank 0, and 4 and 2000 from it.
func Access(t testing.TB) Scenario {
	t.Helper()
	return Of(Typed(t, accessText))
}
