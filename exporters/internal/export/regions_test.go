package export

import (
	"fmt"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func TestRegionsAreLeftInOrder(t *testing.T) {
	open, left := OpenRegions[string]{}, ""
	for id, name := range []string{"a", "b", "c"} {
		open.Enter(7, tracing.RegionID(id+1), name)
	}
	for _, id := range []tracing.RegionID{9, 2, 3, tracing.NoRegion} {
		interrupted := open.Leave(7, id, func(name string) { left += name })
		left += fmt.Sprint(interrupted)
	}
	if left != "[]cb[3][]a[]" {
		t.Errorf("got %s", left)
	}
}
