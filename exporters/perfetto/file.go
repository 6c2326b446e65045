package perfetto

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
)

// A file spells events, one a line. Reflection would take longer than the replay.
type file struct {
	roster export.Roster
	text   *export.Text
	zip    *gzip.Writer // nil for plain text

	// threads is indexed by slot.
	threads []thread
	// network is the process that holds the counters, and links their names as JSON.
	network int64
	links   map[tracing.LinkID][]byte
	names   map[string][]byte
}

// A thread is a rank's track. Its tid is the rank's pid, and its process is the job. A rank's other threads have tids above all those.
type thread struct{ process, tid int64 }

func newFile(out io.Writer, options Options, roster export.Roster) *file {
	f := &file{roster: roster, links: map[tracing.LinkID][]byte{}, names: map[string][]byte{}}
	if options.Gzip {
		f.zip, _ = gzip.NewWriterLevel(out, gzip.BestSpeed) // only a wrong level fails
		out = f.zip
	}
	f.text = export.NewText(out)
	return f
}

// begin names the processes and the tracks, the first time that it is called.
func (f *file) begin() {
	if f.threads != nil {
		return
	}
	// Perfetto takes a thread that has its process's number for the main one, so the two never meet.
	firstJob := int64(0)
	for _, p := range f.roster.All() {
		firstJob = max(firstJob, int64(p.PID)+1)
	}
	f.network = firstJob + int64(len(f.roster.Jobs))
	f.printf(`{"displayTimeUnit":"ns",`)
	if caveats := f.roster.Caveats(); len(caveats.Warnings) > 0 {
		metadata, _ := json.Marshal(caveats) // texts and integers always encode
		f.printf(`"metadata":%s,`, metadata)
	}
	f.printf(`"traceEvents":[`+"\n"+`{"ph":"M","name":"process_name","pid":%d,"args":{"name":"links"}}`, f.network)
	for _, note := range export.Notes(f.roster.Run) {
		f.printf(next+`"i","s":"g","name":%s,"ts":0,"args":{"text":%s}}`, quote(note.Topic), quote(note.Text))
	}
	for id, label := range f.roster.Labels {
		if f.roster.Jobs[id].Trace.Partial() {
			label += " (" + export.PartialLabel + ")"
		}
		f.printf(next+`"M","name":"process_name","pid":%d,"args":{"name":%s}}`, firstJob+int64(id), quote(label))
	}
	f.threads = make([]thread, f.roster.Len())
	for slot, p := range f.roster.All() {
		t := thread{firstJob + int64(p.Job), int64(p.PID)}
		label := fmt.Sprintf("rank %d", p.Rank)
		if p.Thread > 0 {
			t.tid = f.network + int64(slot)
			label += fmt.Sprintf(", thread %d", p.Thread)
		}
		f.threads[slot] = t
		name := quote(fmt.Sprintf("%s (%s)", label, f.roster.Host(p)))
		f.printf(next+`"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":%s}}`, t.process, t.tid, name)
		f.printf(next+`"M","name":"thread_sort_index","pid":%d,"tid":%d,"args":{"sort_index":%d}}`, t.process, t.tid, p.Rank)
	}
}

// next starts each event but the first.
const next = ",\n" + `{"ph":`

func (f *file) printf(format string, arguments ...any) {
	f.text.Commit(fmt.Appendf(f.text.Buffer(), format, arguments...))
}

func (f *file) slice(action *record, start, end tick) {
	b := append(append(f.text.Buffer(), next+`"X","name":"`...), action.kind.String()...)
	b = f.appendPoint(append(b, '"'), point{start, action.slot})
	b = append(appendTicks(append(b, `,"dur":`...), end-start), `,"args":{`...)
	if action.id > 0 {
		b = appendArgument(b, `"line":`, action.id)
	}
	s := &action.summary
	if action.kind.IsOnWindow() {
		b = f.appendCommName(b, `"window":`, action)
		b = appendArgument(b, `"target":`, int64(s.Peer))
	} else {
		b = appendArgument(b, `"peer":`, int64(s.Peer))
	}
	if action.kind.IsOnFile() {
		b = f.appendCommName(b, `"file":`, action)
	}
	b = appendArgument(b, `"root":`, int64(s.Root))
	b = appendArgument(b, `"tag":`, int64(s.Tag))
	b = appendArgument(b, `"bytes":`, s.Bytes)
	b = appendArgument(b, `"recv_peer":`, int64(s.RecvPeer))
	b = appendArgument(b, `"recv_tag":`, int64(s.RecvTag))
	b = appendArgument(b, `"recv_bytes":`, s.RecvBytes)
	if s.Comm > tracing.World {
		b = appendArgument(b, `"comm":`, int64(s.Comm))
	}
	if action.site != tracing.NoSite {
		if site := f.roster.Jobs[f.roster.Job(action.slot)].Trace.Contents().Sites[action.site]; site.Function != "" {
			b = append(append(append(b, `"function":`...), f.quoted(site.Function)...), ',')
		}
	}
	if action.algorithm != "" { // a name of ours, which needs no escapes
		b = append(append(append(b, `"algorithm":"`...), action.algorithm...), `",`...)
	}
	if action.inSeconds {
		b = append(export.AppendFloat(append(b, `"seconds":`...), action.amount), ',')
	} else if export.HasFlops(action.kind) || action.kind == tracing.Poll {
		b = append(export.AppendFloat(append(b, `"flops":`...), action.amount), ',')
	}
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	f.text.Commit(append(b, "}}"...))
}

// appendCommName appends the name of the window or the file of an action, if it has one.
func (f *file) appendCommName(b []byte, key string, action *record) []byte {
	if action.summary.Comm <= tracing.World {
		return b
	}
	name := f.roster.Jobs[f.roster.Job(action.slot)].Trace.Contents().Comms[action.summary.Comm].Name
	return append(append(append(b, key...), f.quoted(name)...), ',')
}

func (f *file) region(id tracing.RegionID, start point, end tick) {
	name := f.quoted(f.roster.RegionName(f.roster.Job(start.slot), id))
	b := f.appendPoint(append(append(f.text.Buffer(), next+`"X","cat":"region","name":`...), name...), start)
	f.text.Commit(append(appendTicks(append(b, `,"dur":`...), end-start.at), '}'))
}

// quoted is like quote, for the names of a trace, which come again and again.
func (f *file) quoted(name string) []byte {
	if f.names[name] == nil {
		f.names[name] = quote(name)
	}
	return f.names[name]
}

// receipt draws the slice, two ticks long, that holds the end of an arrow.
func (f *file) receipt(start point) {
	b := f.appendPoint(append(f.text.Buffer(), next+`"X","cat":"receipt","name":"received"`...), start)
	f.text.Commit(append(b, `,"dur":0.002}`...))
}

// service draws a slice in which a window takes or sends a message, while its rank is in no action.
func (f *file) service(start point, end tick) {
	b := f.appendPoint(append(f.text.Buffer(), next+`"X","cat":"service","name":"window"`...), start)
	f.text.Commit(append(appendTicks(append(b, `,"dur":`...), end-start.at), '}'))
}

// appendArgument appends a key, its value and a comma, unless the value does not apply.
func appendArgument(b []byte, key string, value int64) []byte {
	if value < 0 {
		return b
	}
	return append(export.AppendInt(append(b, key...), value), ',')
}

func (f *file) arrow(message *record, from, to point) {
	category, name := "collective", message.kind.String()
	switch {
	case message.kind == 0:
		category = "p2p"
		name = "message"
	case message.role.IsData():
		category = "one-sided"
	case message.role != 0:
		category = "synchronisation"
	}
	end := func(b []byte, phase string, p point) []byte {
		b = append(append(append(b, phase...), `,"cat":"`...), category...)
		b = append(append(b, `","name":"`...), name...)
		b = export.AppendInt(append(b, `","id":`...), message.id)
		return append(f.appendPoint(b, p), '}')
	}
	f.text.Commit(end(end(f.text.Buffer(), next+`"s"`, from), next+`"f","bp":"e"`, to))
}

func (f *file) counter(link tracing.LinkID, at tick, load float64) {
	name, ok := f.links[link]
	if !ok {
		name = quote(f.roster.Link(link).Name)
		f.links[link] = name
	}
	b := append(append(f.text.Buffer(), next+`"C","name":`...), name...)
	b = export.AppendInt(append(b, `,"pid":`...), f.network)
	b = appendTicks(append(b, `,"ts":`...), at)
	b = export.AppendFloat(append(b, `,"args":{"bytes/s":`...), load)
	f.text.Commit(append(b, "}}"...))
}

func (f *file) appendPoint(b []byte, p point) []byte {
	t := &f.threads[p.slot]
	b = export.AppendInt(append(b, `,"pid":`...), t.process)
	b = export.AppendInt(append(b, `,"tid":`...), t.tid)
	return appendTicks(append(b, `,"ts":`...), p.at)
}

// appendTicks appends microseconds, the unit of the format.
func appendTicks(b []byte, t tick) []byte {
	return export.AppendDigits(append(export.AppendInt(b, int64(t/1000)), '.'), uint32(t%1000), 3)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func (f *file) close() error {
	f.printf("\n]}\n")
	if err := f.text.Flush(); err != nil || f.zip == nil {
		return err
	}
	return f.zip.Close()
}
