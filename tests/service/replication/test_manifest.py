"""Automatic snapshots thin out with age, within their size."""

from itertools import pairwise

from regretless_service.log.changes import Snapshot
from regretless_service.replication.manifest import MOST_SNAPSHOTS, thinned
from regretless_service.store.blobs import Blob

MINUTE, DAY = 60_000, 86_400_000


def kept_after(minutes, size, most_bytes):
    kept = []
    for now in range(0, minutes * MINUTE, MINUTE):
        newest = Snapshot(Blob(str(now), 1, ""), None, now, 0, size)
        kept = thinned([*kept, newest], now, now - 3 * DAY, most_bytes)
    return [now - snapshot.time for snapshot in kept]


def test_the_gaps_grow_in_proportion_to_age():
    ages = kept_after(6 * 24 * 60, size=1, most_bytes=1000)
    assert (len(ages), ages[-1]) == (MOST_SNAPSHOTS, 0)
    assert DAY < ages[0] <= 3 * DAY
    assert all(older < 3 * (newer + MINUTE) for older, newer in pairwise(ages))


def test_they_stay_within_their_bytes():
    assert len(kept_after(100, size=30, most_bytes=100)) == 3
    assert kept_after(100, size=100, most_bytes=100) == [0]
    assert kept_after(100, size=101, most_bytes=100) == []
