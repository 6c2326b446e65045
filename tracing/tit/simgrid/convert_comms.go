package simgrid

import (
	"context"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// separateCommunicators gives new tags to a communicator where an earlier one has sent the same to the same rank.
func (c *Converter) separateCommunicators(ctx context.Context) error {
	if first := slices.Index(c.survey.carriesMessages, true); first < 0 || !slices.Contains(c.survey.carriesMessages[first+1:], true) {
		return nil
	}
	if err := c.checkAnyTags(ctx); err != nil {
		return err
	}
	owners := map[Inbox]tracing.CommID{}
	byComm := map[commTag]tracing.Tag{}
	for a, m := range c.messages(ctx) {
		if m.tag == tracing.AnyTag {
			continue
		}
		owner, known := owners[Inbox{m.dst, m.tag}]
		if !known {
			owners[Inbox{m.dst, m.tag}] = a.Comm
			continue
		}
		if _, done := byComm[commTag{a.Comm, m.tag}]; done || owner == a.Comm {
			continue
		}
		fresh, ok := c.tags.pool.take(1)
		if !ok {
			return c.refuseComm(m.at, a, "this %v shares its tag on communicator %q with another, and no tag is left to tell them apart")
		}
		byComm[commTag{a.Comm, m.tag}] = fresh
	}
	c.tags.byComm = byComm
	return ctx.Err()
}

// checkAnyTags refuses a receive of any tag that could take the message of another communicator.
func (c *Converter) checkAnyTags(ctx context.Context) error {
	const none, several tracing.CommID = -1, -2
	// incoming holds the communicator of the messages to each rank.
	incoming := slices.Repeat([]tracing.CommID{none}, c.trace.Ranks())
	anyTags := false
	for a, m := range c.messages(ctx) {
		switch comm := &incoming[m.dst]; {
		case m.receive:
			anyTags = anyTags || m.tag == tracing.AnyTag
		case *comm == none:
			*comm = a.Comm
		case *comm != a.Comm:
			*comm = several
		}
	}
	if !anyTags {
		return nil
	}
	for a, m := range c.messages(ctx) {
		if m.tag == tracing.AnyTag && incoming[m.dst] != none && incoming[m.dst] != a.Comm {
			return c.refuseComm(m.at, a, "this %v takes any tag on communicator %q, and its rank gets messages on another too")
		}
	}
	return nil
}
