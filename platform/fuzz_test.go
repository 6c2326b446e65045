package platform

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/platformgen"
)

func FuzzPlatform(f *testing.F) {
	for seed, kind := range platformgen.Kinds {
		f.Add(platformgen.OfKind(rand.New(rand.NewPCG(uint64(seed), 0)), kind).XML)
	}
	for _, text := range faultyPlatforms {
		f.Add(text)
	}
	f.Add(traced("0 1\n1 2", "SPEED n1", "LATENCY c_link_0"))
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Read(strings.NewReader(text), "p.xml")
		if err != nil {
			wantError(t, err, "")
			return
		}
		if err := checkNames(p); err != nil {
			t.Fatal(err)
		}
		last := HostID(p.NumHosts() - 1)
		sample := []HostID{0, last / 3, last / 2, last}
		for _, src := range sample {
			if host := p.Host(src); host.Unsupported == nil && host.Speed <= 0 {
				t.Fatalf("host %d is %+v", src, host)
			}
			for _, dst := range sample {
				links, _, _ := p.AppendRoute(nil, src, dst)
				for _, id := range links {
					if link := p.Link(id); id < 0 || int(id) >= p.NumLinks() || link.Unsupported == nil && (link.Bandwidth <= 0 || link.Latency < 0) {
						t.Fatalf("link %d is %+v", id, link)
					}
				}
			}
		}
	})
}

func FuzzProfile(f *testing.F) {
	f.Add("# load\n0 1\n2 0.5\nLOOPAFTER 1\n")
	f.Add("STOCHASTIC\n")
	for text := range faultyProfiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parseProfile(strings.NewReader(text), position{"f", 1}, 0)
		if err != nil {
			wantError(t, err, "")
			return
		}
		if p.unsupported != nil || len(p.Events) == 0 {
			return
		}
		sorted := slices.IsSortedFunc(p.Events, func(a, b ProfileEvent) int { return cmp.Compare(a.Date, b.Date) })
		if !sorted || p.Period != 0 && p.Period < max(minPeriod, p.Events[len(p.Events)-1].Date) {
			t.Fatalf("got %+v", p.Profile)
		}
	})
}

func FuzzHostfile(f *testing.F) {
	for _, texts := range []map[string]string{hostfiles, faultyHostfiles} {
		for text := range texts {
			f.Add(text)
		}
	}
	p := Default(12)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := p.readHostfile(strings.NewReader(text), "h")
		if err != nil {
			wantError(t, err, "h")
		} else if len(list) == 0 || slices.Min(list) < 0 || slices.Max(list) >= 12 {
			t.Fatalf("got %v", list)
		}
	})
}
