package pipeline

import (
	"errors"
	"testing"
)

const perBatch = batchBytes/8 + 1

func TestRecordsArriveInOrderInRecycledBatches(t *testing.T) {
	for _, n := range []int64{0, 1, perBatch, perBatch + 1, 5 * maxBatches * perBatch} {
		next, buffers := int64(0), map[*int64]bool{}
		p := New(func(batch []int64) error {
			buffers[&batch[0]] = true
			for _, record := range batch {
				if record != next {
					return errors.New("out of order")
				}
				next++
			}
			return nil
		})
		for i := range n {
			*p.Next() = i
		}
		if err := p.Close(); err != nil || next != n {
			t.Errorf("%d of %d records arrived: %v", next, n, err)
		}
		if len(buffers) > maxBatches {
			t.Errorf("%d records took %d buffers", n, len(buffers))
		}
	}
}

func TestFirstErrorSticks(t *testing.T) {
	full, calls := errors.New("disk full"), 0
	p := New(func([]int64) error { calls++; return full })
	for i := range int64(3 * maxBatches * perBatch) {
		*p.Next() = i
	}
	if !errors.Is(p.Err(), full) {
		t.Errorf("before Close, Err is %v", p.Err())
	}
	if err := p.Close(); !errors.Is(err, full) || calls != 1 {
		t.Errorf("Close gives %v after %d calls", err, calls)
	}
}

func TestClosedPipeDropsRecords(t *testing.T) {
	got := 0
	p := New(func(batch []int64) error { got += len(batch); return nil })
	for range 3 {
		*p.Next() = 1
		*p.Next() = 2
		if err := p.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if got != 2 {
		t.Errorf("%d records were consumed, not 2", got)
	}
}
