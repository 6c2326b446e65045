package retrace

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// The sizes of the messages that [Describe] tries, in bytes.
const (
	SmallMessage = 8
	LargeMessage = 16 << 20
)

// A Reach says what a lone message gets between two hosts.
type Reach struct {
	// Name is "inside a host", "between neighbours" or "across the machine".
	Name     string
	From, To platform.HostID
	// Small and Large are the seconds from the send to the end of the receive, unless Err says why there are none.
	Small, Large float64
	Err          error
}

// Describe replays a small and a large message inside the first host of a platform, and from
// there to the nearest and the farthest of a sample of the others. The config is that of a replay.
func Describe(ctx context.Context, p *platform.Platform, config []string) []Reach {
	reaches := []Reach{{Name: "inside a host"}}
	if near, far, ok := nearAndFar(p); ok {
		reaches = append(reaches, Reach{Name: "between neighbours", To: near}, Reach{Name: "across the machine", To: far})
	}
	for i := range reaches {
		r := &reaches[i]
		options := replay.Options{Platform: p, Hosts: []platform.HostID{r.From, r.To}, Config: config}
		if r.Small, r.Err = timeMessage(ctx, SmallMessage, options); r.Err == nil {
			r.Large, r.Err = timeMessage(ctx, LargeMessage, options)
		}
	}
	return reaches
}

// FitLatency gives the links of a machine the latency with which a small message between neighbours takes
// so many seconds in all, overheads included. That is the figure which vendors quote and ping-pongs measure.
func FitLatency(ctx context.Context, m *platform.Machine, endToEnd float64) error {
	// The time rises in a line with the latency of the links, so two replays give it.
	const step = 1e-6
	var times [2]float64
	trial := *m
	trial.Nodes = max(m.Nodes, 2)
	for i := range times {
		trial.Latency = float64(i+1) * step
		p, err := trial.Platform("the platform")
		if err != nil {
			return err
		}
		near, _, _ := nearAndFar(p)
		if times[i], err = timeMessage(ctx, SmallMessage, replay.Options{Platform: p, Hosts: []platform.HostID{0, near}}); err != nil {
			return err
		}
	}
	perStep := times[1] - times[0]
	fixed := times[0] - perStep
	if endToEnd < fixed || perStep <= 0 {
		return fmt.Errorf("no latency of the links makes a message take %s: its overheads alone take %s\n  choose a faster --network, or lower the overheads in the file",
			human.Seconds(endToEnd), human.Seconds(fixed))
	}
	const picosecond = 1e-12
	m.Latency = math.Round((endToEnd-fixed)/perStep*step/picosecond) * picosecond
	return nil
}

// nearAndFar judges by latency, and then by the number of links.
func nearAndFar(p *platform.Platform) (near, far platform.HostID, ok bool) {
	const samples = 1 << 10
	var least, most []float64
	others := p.NumHosts() - 1
	for i := range min(others, samples) {
		host := platform.HostID(1 + i*(others-1)/max(1, min(others, samples)-1))
		links, latency, err := p.AppendRoute(nil, 0, host)
		if err != nil {
			continue
		}
		for _, link := range links {
			latency += p.Link(link).Latency
		}
		distance := []float64{latency, float64(len(links))}
		if !ok || slices.Compare(distance, least) < 0 {
			near, least = host, distance
		}
		if slices.Compare(distance, most) >= 0 {
			far, most = host, distance
		}
		ok = true
	}
	return near, far, ok
}

func timeMessage(ctx context.Context, bytes int64, options replay.Options) (float64, error) {
	send, recv := tracing.NewAction(tracing.Send), tracing.NewAction(tracing.Recv)
	send.Dst, send.Tag = 1, 0
	send.SendCount, send.SendType = bytes, tracing.Byte
	recv.Src, recv.Tag = 0, 0
	trace, err := tracing.FromActions("a message", [][]tracing.Action{{send}, {recv}})
	if err != nil {
		return 0, err
	}
	options.Config = append(slices.Clip(options.Config), "smpi/init:0", "smpi/finalization-barrier:no")
	result, err := replay.Run(ctx, trace, options)
	if err != nil {
		return 0, err
	}
	return result.Jobs[0].Ranks[1].End, nil
}
