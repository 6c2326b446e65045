"""Prints both ends of each message of an archive whose peers are ranks of the world: source, destination, tag, bytes, end, tick."""

import sys

import _otf2
import otf2


def on_send(location, time, _data, _attributes, peer, _comm, tag, size, *_request):
    print(ranks[location], peer, tag, size, "sent", time)


def on_receive(location, time, _data, _attributes, peer, _comm, tag, size, *_request):
    print(peer, ranks[location], tag, size, "received", time)


# The library's event objects are slow to make, so only messages get a callback.
with otf2.reader.open(sys.argv[1]) as trace:
    world, = (g for g in trace.definitions.groups if g.group_type == otf2.GroupType.COMM_LOCATIONS)
    ranks = {location._ref: rank for rank, location in enumerate(world.members)}
    events = trace._get_global_evt_reader_handle(None)
    callbacks = _otf2.GlobalEvtReaderCallbacks_New()
    _otf2.GlobalEvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send)
    _otf2.GlobalEvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_send)
    _otf2.GlobalEvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_receive)
    _otf2.GlobalEvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_receive)
    _otf2.GlobalEvtReader_SetCallbacks(events, callbacks, None)
    _otf2.GlobalEvtReader_ReadEvents(events, 1 << 62)
