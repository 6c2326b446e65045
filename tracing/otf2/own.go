package otf2

import (
	"encoding/json"
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// amount returns the value of an attribute that retrace has added to the current event, or 0.
func (r *rankReader) amount(attribute wire.Ref) float64 {
	for _, v := range r.event.Values {
		if r.recorder == retrace && r.attributes.get(v.Attribute) == wire.Attributes[attribute].Name {
			return v.Value
		}
	}
	return 0
}

// addOwnCall appends the action that the attributes of a Leave describe, in an archive of retrace.
func (r *rankReader) addOwnCall() {
	r.sleep(r.amount(wire.SleepAttribute))
	if tests := r.amount(wire.PollsAttribute); tests != 0 {
		a := tracing.NewAction(tracing.Poll)
		a.Number = int64(tests)
		a.Amount = r.amount(wire.PollFlopsAttribute)
		if seconds := r.amount(wire.SecondsAttribute); seconds != 0 {
			a.Amount, a.InSeconds = seconds, true
		}
		r.add(&a)
	}
	if r.call.kind != tracing.Probe {
		return
	}
	c, _, ok := r.communicator(wire.Ref(r.amount(wire.ProbeCommAttribute)))
	if !ok {
		return
	}
	a := tracing.NewAction(tracing.Probe)
	a.Comm = c.id
	a.Src = tracing.Rank(r.amount(wire.ProbeSourceAttribute))
	a.Tag = tracing.Tag(r.amount(wire.ProbeTagAttribute))
	if a.Src != tracing.AnySource && a.Src != tracing.ProcNull {
		a.Src = r.peerIn(c, uint32(a.Src))
	}
	r.add(&a)
}

// ownLibrary returns the library whose collectives ran in the replay that an archive of retrace holds, or "".
func (a *archive) ownLibrary() string {
	if library := a.anchor.Properties[wire.LibraryProperty]; library == "openmpi" || library == "mpich" {
		return library
	}
	return ""
}

// inheritedFindings returns the caveats of the trace that an archive of retrace was written from.
func (a *archive) inheritedFindings() ([]tracing.Finding, error) {
	at := tracing.Position{File: a.path}
	var findings []tracing.Finding
	if text, ok := a.anchor.Properties[wire.WarningsProperty]; ok {
		if err := json.Unmarshal([]byte(text), &findings); err != nil {
			return nil, damaged(at, "the property %s is not a list of findings", wire.WarningsProperty)
		}
	}
	partial := false
	for i := range findings {
		f := &findings[i]
		if f.Severity != tracing.Warning {
			f.Severity = tracing.Partial
			partial = true
		}
		f.Cause = printable(fmt.Sprintf("the archive was written from a replay of %v: %s", f.Position, f.Cause))
		f.Code = tracing.Code(printable(string(f.Code)))
		f.Remedy = printable(f.Remedy)
		f.Position = at
		f.Text = ""
	}
	if a.anchor.Properties[wire.PartialProperty] == "true" && !partial {
		findings = append(findings, tracing.Finding{Code: "partial-archive", Severity: tracing.Partial, Position: at,
			Cause: "the archive was written from a replay of a partial trace", Remedy: recordWhole})
	}
	return findings, nil
}
