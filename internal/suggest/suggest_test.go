package suggest

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"send", "sendRecv", "recv", "a", "node-1", "node-2", strings.Repeat("x", 1<<20)}
	for word, want := range map[string]string{
		"SENDRECV": "sendRecv",
		"sned":     "send",
		"recvv":    "recv",
		"node-3":   "node-1",
		"A":        "a",
		"b":        "",
		"barrier":  "",
		"":         "",

		strings.Repeat("y", 1<<20): "",
	} {
		got, ok := Nearest(word, slices.Values(names))
		if got != want || ok != (want != "") {
			t.Errorf("Nearest(%.20q) = %.20q, %v; want %q", word, got, ok, want)
		}
	}
}
