package platform

import (
	"slices"
	"strings"
	"testing"
)

func TestRankfiles(t *testing.T) {
	p := BuiltIn(4, 8, false)
	hosts, err := p.readHostfile(strings.NewReader("# mine\r\nrank 1=n3 slot=0:1\r\n\r\nRANK 0 = n2.site.example slot=1:0-2,4\r\nrank 3=+n1\r\nrank 2=n3\tslot=2 # last\r\n"), "r")
	if err != nil || !slices.Equal(hosts, []HostID{2, 3, 3, 1}) {
		t.Errorf("got %v, %v", hosts, err)
	}
	for text, want := range map[string]string{
		"rank 0=n0 slot=0\nrank 2=n1 slot=0": "r:2: rank 2 is placed, but rank 1 is not",
		"rank 0=n0 slot=0\nrank 0=n1 slot=0": "r:2: rank 0 is placed twice",
		"rank 0=n0 slot=3\nrank 1=n0 slot=3": "r:2: ranks 0 and 1 are bound to one core",
		"n1\nrank 0=n0 slot=0":               "r:2: the file mixes",
		"rank 0=+n4 slot=0":                  "has no host +n4",
		"rank 0=n9 slot=0":                   `has no host named "n9"`,
		"rank 99999999999=n0 slot=0":         "limit",
	} {
		if _, err := p.readHostfile(strings.NewReader(text), "r"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
