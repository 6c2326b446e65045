"""Prints the number of events of an archive, and fails unless those of each location have rising times.

A metric shares the time of the event that follows it.
"""

import sys

import otf2

latest, count = {}, 0
with otf2.reader.open(sys.argv[1]) as trace:
    for location, event in trace.events:
        before = latest.get(location)
        if isinstance(before, otf2.events.Metric):
            assert event.time == before.time and isinstance(event, (otf2.events.Enter, otf2.events.Leave)), (before, event)
        elif before is not None:
            assert event.time > before.time, (before, event)
        latest[location] = event
        count += 1
print(count)
