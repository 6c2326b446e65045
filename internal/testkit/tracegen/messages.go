package tracegen

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// A message is the two actions that make it, and the wait that names either.
type message struct {
	src, dst         tracing.Rank
	send, recv, wait tracing.Action
}

// sharedTag draws from so few tags that requests often have the same name.
func (g *generator) sharedTag() tracing.Tag {
	if g.options.Untagged {
		return 0
	}
	return tracing.Tag(g.IntN(3))
}

func (g *generator) ownTag() tracing.Tag {
	g.lastTag = max(g.lastTag, 2) + 1
	return g.lastTag
}

// message returns a message of non-blocking actions.
func (g *generator) message(src, dst tracing.Rank, tag tracing.Tag) message {
	m := message{src, dst, tracing.NewAction(tracing.Isend), tracing.NewAction(tracing.Irecv), tracing.NewAction(tracing.Wait)}
	if !g.options.SimGridOnly {
		m.send.Kind = pick(g.Rand, tracing.Isend, tracing.Isend, tracing.Isend, tracing.Issend, tracing.Ibsend)
	}
	count, datatype := g.payload(1e6)
	m.send.Dst, m.send.Tag, m.send.SendCount, m.send.SendType = dst, tag, count, datatype
	m.recv.Src, m.recv.Tag, m.recv.RecvCount, m.recv.RecvType = src, tag, count, datatype
	if g.options.Untagged {
		m.wait.Target = tracing.Latest
	} else {
		m.wait.Src, m.wait.Dst, m.wait.Tag = src, dst, tag
	}
	return m
}

func (g *generator) messages(tag func() tracing.Tag) []message {
	messages := make([]message, 1+g.IntN(3*len(g.programs)))
	for i := range messages {
		src := g.rank()
		dst := (src + 1 + tracing.Rank(g.IntN(len(g.programs)-1))) % g.ranks()
		messages[i] = g.message(src, dst, tag())
	}
	return messages
}

// post adds the actions of the messages, and returns the waits of each rank in random order.
func (g *generator) post(messages []message) [][]tracing.Action {
	waits := make([][]tracing.Action, g.ranks())
	for _, m := range messages {
		g.add(m.src, m.send)
		g.add(m.dst, m.recv)
		waits[m.src] = append(waits[m.src], m.wait)
		waits[m.dst] = append(waits[m.dst], m.wait)
	}
	for _, list := range waits {
		g.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	return waits
}

func (g *generator) addEach(lists [][]tracing.Action) {
	for r, list := range lists {
		g.add(tracing.Rank(r), list...)
	}
}

// addCompletion gives each rank that has requests one action of a kind that takes many.
func (g *generator) addCompletion(kind tracing.Kind, waits [][]tracing.Action) {
	for r, list := range waits {
		if a := tracing.NewAction(kind); len(list) > 0 {
			if kind == tracing.Waitall {
				a.Number = int64(len(list))
			}
			g.add(tracing.Rank(r), a)
		}
	}
}

// blocking cannot deadlock because all ranks take its messages in one order.
func (g *generator) blocking() {
	for _, m := range g.messages(g.sharedTag) {
		m.send.Kind -= tracing.Isend - tracing.Send
		m.recv.Kind = tracing.Recv
		g.add(m.src, m.send)
		g.add(m.dst, m.recv)
	}
}

func (g *generator) waits() {
	for r, list := range g.post(g.messages(g.sharedTag)) {
		for _, wait := range list {
			// Without work in between, the order of the waits would not show in the times.
			if g.add(tracing.Rank(r), wait); !g.options.Lockstep && g.IntN(3) == 0 {
				g.add(tracing.Rank(r), g.compute())
			}
		}
	}
}

func (g *generator) waitall() { g.addCompletion(tracing.Waitall, g.post(g.messages(g.sharedTag))) }

func (g *generator) waitAny() {
	for r, list := range g.post(g.messages(g.sharedTag)) {
		a := tracing.NewAction(tracing.Waitany)
		a.Number = int64(len(list))
		for range list {
			g.add(tracing.Rank(r), a)
		}
	}
}

func (g *generator) shift() {
	by := 1 + tracing.Rank(g.IntN(len(g.programs)-1))
	a := tracing.NewAction(tracing.SendRecv)
	a.SendCount, a.SendType = g.payload(1e6)
	a.RecvCount, a.RecvType, a.Tag, a.RecvTag = a.SendCount, a.SendType, 0, 0
	for r := range g.ranks() {
		a.Dst, a.Src = (r+by)%g.ranks(), (r-by+g.ranks())%g.ranks()
		g.add(r, a)
	}
}

// polls tests requests before it waits for them.
func (g *generator) polls() {
	waits := g.post(g.messages(g.ownTag))
	if kind := pick(g.Rand, tracing.Test, tracing.Test, tracing.Testall, tracing.Testany, tracing.Testsome); kind != tracing.Test {
		g.addCompletion(kind, waits)
		g.addCompletion(tracing.Waitall, waits)
		return
	}
	for r, list := range waits {
		for _, wait := range list {
			test := wait
			test.Kind = tracing.Test
			g.add(tracing.Rank(r), test, wait)
		}
	}
}

// spared keeps requests pending across a waitall.
func (g *generator) spared() {
	waits := g.post(g.messages(g.ownTag))
	g.waitall()
	g.addEach(waits)
}

func (g *generator) persistent() {
	messages := g.messages(g.ownTag)
	for i := range messages {
		m := &messages[i]
		m.send.Kind, m.send.SendCount = tracing.Start, m.send.SendBytes()
		m.recv.Kind, m.recv.RecvCount, m.recv.Src = tracing.Start, m.recv.RecvBytes(), tracing.AnySource
	}
	if waits := g.post(messages); g.IntN(3) == 0 {
		g.addCompletion(tracing.Waitall, waits)
	} else {
		g.addEach(waits)
	}
}

// wildcards has one rank receive from all others, by source alone or by tag alone.
func (g *generator) wildcards() {
	dst, tag, anySource := g.rank(), g.ownTag(), g.IntN(2) == 0
	for src := range g.ranks() {
		if src == dst {
			continue
		}
		m := g.message(src, dst, tag)
		m.send.Kind, m.recv.Kind, m.recv.RecvCount = tracing.Send, tracing.Recv, -1
		if anySource {
			m.recv.Src = tracing.AnySource
		} else {
			m.recv.Tag = tracing.AnyTag
		}
		g.add(src, m.send)
		g.add(dst, m.recv)
	}
}

// asides are the actions that involve no other rank.
func (g *generator) asides() {
	for r := range g.ranks() {
		sleep, location := tracing.NewAction(tracing.Sleep), tracing.NewAction(tracing.Location)
		sleep.Amount = float64(g.IntN(1000)) / 1e6
		location.Extra = &tracing.Extra{Site: tracing.Position{File: fmt.Sprintf("src/part%d.c", g.IntN(3)), Line: 1 + g.IntN(500)}}
		null := g.message(tracing.ProcNull, tracing.ProcNull, g.sharedTag())
		null.send.Kind, null.recv.Kind = tracing.Send, tracing.Recv
		comm := tracing.NewAction(pick(g.Rand, tracing.CommSize, tracing.CommSplit, tracing.CommDup))
		g.add(r, pick(g.Rand, sleep, location, null.send, null.recv, comm))
	}
}
