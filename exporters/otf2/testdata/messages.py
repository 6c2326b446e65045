"""Prints both ends of each message of an archive whose peers are ranks of the world: source, destination, tag, bytes, end, tick."""

import functools
import sys

import _otf2
import otf2


def on_send(location, time, _data, _attributes, peer, _comm, tag, size, *_request):
    print(ranks[location], peer, tag, size, "sent", f"{time:020}")


def on_receive(location, time, _data, _attributes, peer, _comm, tag, size, *_request):
    print(peer, ranks[location], tag, size, "received", f"{time:020}")


# The library's event objects are slow to make, so only messages get a callback.
with otf2.reader.open(sys.argv[1]) as trace:
    world, = (g for g in trace.definitions.groups if g.group_type == otf2.GroupType.COMM_LOCATIONS)
    ranks = {location._ref: rank for rank, location in enumerate(world.members)}
    events = trace._get_global_evt_reader_handle(None)
    callbacks = _otf2.GlobalEvtReaderCallbacks_New()
    # The library keeps its C wrapper on the function object, so each event needs one of its own.
    handlers = {event: functools.partial(handler) for event, handler in
                (("Send", on_send), ("Isend", on_send), ("Recv", on_receive), ("Irecv", on_receive))}
    for event, handler in handlers.items():
        getattr(_otf2, f"GlobalEvtReaderCallbacks_SetMpi{event}Callback")(callbacks, handler)
    _otf2.GlobalEvtReader_SetCallbacks(events, callbacks, None)
    _otf2.GlobalEvtReader_ReadEvents(events, 1 << 62)
