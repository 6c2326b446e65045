package html

import (
	"bytes"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestAStreamWritesListsAsPackageJSONDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := append([]int64{}, rapid.SliceOf(rapid.OneOf(rapid.Int64Range(-2, 12), rapid.Int64())).Draw(t, "list")...)
		lists := [][]int64{list}
		var got bytes.Buffer
		s := newJSONStream(&got)
		writeList(s, "[", list)
		for range rapid.SampledFrom([]int{0, 1, 2000}).Draw(t, "more") {
			writeList(s, ",", list)
			lists = append(lists, list)
		}
		s.text("]")
		if err := s.close(); err != nil {
			t.Fatal(err)
		}
		if want, _ := json.Marshal(lists); !bytes.Equal(got.Bytes(), want) {
			t.Fatalf("got %.200s, want %.200s", got.Bytes(), want)
		}
	})
}
