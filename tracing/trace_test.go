package tracing

import (
	"math"
	"strings"
	"testing"
)

func TestDatatypeSizes(t *testing.T) {
	for size, ids := range map[int64][]int{
		0:  {-1, 55, 56},
		1:  {2, 6, 8, 9, 16, 17, 21, 51, 57},
		2:  {3, 10, 18, 22, 46},
		4:  {1, 5, 11, 15, 19, 23, 38, 39, 45, 47},
		8:  {0, 4, 7, 12, 13, 20, 24, 25, 28, 29, 30, 33, 34, 35, 40, 42, 48, 52, 58, 59},
		16: {14, 26, 31, 32, 36, 37, 41, 43, 44, 49, 53},
		32: {27, 50, 54},
	} {
		for _, id := range ids {
			if d, ok := DatatypeByID(id); !ok || d.Size() != size || d.ID() != id {
				t.Errorf("datatype %d has id %d and size %d, not %d", id, d.ID(), d.Size(), size)
			}
		}
	}
	if _, ok := DatatypeByID(60); ok {
		t.Error("there is a datatype 60")
	}
}

func TestNewRefusesPartsThatDoNotFit(t *testing.T) {
	for cause, spoil := range map[string]func(*Action){
		"not a number of flops": func(a *Action) { a.Amount = math.NaN() },
		"is not finite":         func(a *Action) { a.Kind, a.Amount = Compute, math.Inf(1) },
		"no communicator 3":     func(a *Action) { a.Comm = 3 },
		"2 counts for 1 ranks":  func(a *Action) { a.Extra = &Extra{SendCounts: []int64{1, 2}} },
		"negative count":        func(a *Action) { a.SendCount = -1 },
		"more than the limit":   func(a *Action) { a.SendCount, a.SendType = MaxBytes, Double },
	} {
		a := NewAction(Alltoallv)
		spoil(&a)
		_, err := FromActions("t", [][]Action{{NewAction(Init), a}})
		if err == nil || !strings.HasPrefix(err.Error(), "t:2: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestNonBlockingCollectivesHaveTheirBlockingForm(t *testing.T) {
	for _, k := range Kinds() {
		if k.IsCollective() && k.IsNonBlocking() && strings.TrimPrefix(k.String(), "file_") != "i"+strings.TrimPrefix(k.Blocking().String(), "file_") {
			t.Errorf("%v blocks as %v", k, k.Blocking())
		}
	}
}
