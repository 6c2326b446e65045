package platform

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
)

// fataler is what the helpers need of a test, and what rapid's tests have too.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// file wraps elements in a platform, on the same line.
func file(elements string) string { return `<platform version="4.1">` + elements + `</platform>` }

// cluster returns a cluster c with hosts named n0, n1, ….
func cluster(radical, attributes string) string {
	return `<cluster id="c" prefix="n" suffix="" radical="` + radical + `" speed="1Gf" bw="1GBps" lat="1us" ` + attributes + `/>`
}

// zoneOf returns a zone. In its content, "@a" stands for a host, "~x" for a link and "+x" for a link_ctn.
func zoneOf(id, routing, content string) string {
	var text strings.Builder
	for _, word := range strings.Split(content, " ") {
		switch name := word[min(1, len(word)):]; {
		case strings.HasPrefix(word, "@"):
			word = `<host id="` + name + `" speed="1Gf"/>`
		case strings.HasPrefix(word, "~"):
			word = `<link id="` + name + `" bandwidth="1GBps" latency="1us"/>`
		case strings.HasPrefix(word, "+"):
			word = `<link_ctn id="` + name + `"/>`
		}
		text.WriteString(word + " ")
	}
	return `<zone id="` + id + `" routing="` + routing + `">` + text.String() + `</zone>`
}

func mustRead(t fataler, text string) *Platform {
	t.Helper()
	p, err := Read(strings.NewReader(text), "p.xml")
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

func mustFind(t fataler, p *Platform, name string) HostID {
	t.Helper()
	id, err := p.HostByName(name)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return id
}

// routeOf returns the names of a route's links, and its whole latency.
func routeOf(t fataler, p *Platform, from, to string) (names []string, latency float64) {
	t.Helper()
	links, latency, err := p.AppendRoute(nil, mustFind(t, p, from), mustFind(t, p, to))
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, link := range links {
		names = append(names, p.LinkName(link))
		latency += p.Link(link).Latency
	}
	return names, latency
}

func hostNames(p *Platform, ids []HostID) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = p.HostName(id)
	}
	return names
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantError checks that err is an *Error whose message holds the parts of want, which "…" separates.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*Error](err); !ok {
		t.Errorf("got %v, want an *Error with %q", err, want)
		return
	}
	for part := range strings.SplitSeq(want, "…") {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is missing from:\n%v", part, err)
		}
	}
}

// allocated returns the bytes that a function allocates.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
