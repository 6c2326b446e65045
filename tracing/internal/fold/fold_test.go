package fold

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func add(f *Findings[int], code tracing.Code, variant, line int) {
	f.Add(code, variant, Order{Minor: line}, 1, func() tracing.Finding { return tracing.Finding{Position: tracing.Position{Line: line}} })
}

func brief(f *Findings[int]) string {
	var words []string
	for _, finding := range f.List() {
		words = append(words, fmt.Sprintf("%s@%d*%d", finding.Code, finding.Line, finding.Count))
	}
	return strings.Join(words, " ")
}

func TestRepeatsFoldIntoTheFirstInAnyOrder(t *testing.T) {
	var f Findings[int]
	add(&f, "a", 0, 9)
	add(&f, "b", 0, 5)
	add(&f, "a", 1, 7)
	add(&f, "a", 0, 2)
	if got, want := brief(&f), "a@2*2 b@5*0 a@7*0"; got != want || !f.Has("b") || f.Has("c") {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestManyVariantsAreCountedButNotKept(t *testing.T) {
	const variants = 5 * kept
	var f Findings[int]
	for _, line := range rand.New(rand.NewPCG(1, 0)).Perm(variants) {
		add(&f, "a", line, line+1)
	}
	if got, want := brief(&f), fmt.Sprintf("a@9*0 a@10*0 a@11*%d", variants-listed); !strings.HasSuffix(got, want) {
		t.Errorf("got %s, want it to end in %s", got, want)
	}
	if held := len(f.codes["a"].variants); held > 2*kept {
		t.Errorf("%d variants are held", held)
	}
}
