"""What a learner publishes: the way from one state of a replica to a later one.

Its blob has the pipeline's delta, and the replica's `State` compressed against the earlier one.
Publications last a few seconds, and nothing is lost without them: the log leads to the same state.
"""

from typing import NamedTuple

import msgspec
import xxhash
import zstandard
from msgspec import Struct

from regretless import host
from regretless_service.log.versions import encode, load
from regretless_service.replication.replica import Replica, State
from regretless_service.store.blobs import Blob

_PATCHING = zstandard.ZstdCompressionParameters.from_level(1, window_log=25, enable_ldm=True)


class Point(Struct, frozen=True):
    """A replica as of one log entry."""

    sequence: int
    chain: str
    digest: str
    """Of all its state. Another release, or code for another processor, may differ in it."""


class Publication(Struct):
    start: Point
    end: Point
    blob: Blob | None
    """None if the model was changed on the way, by other than learning. Then follow the log."""


class Known(NamedTuple):
    """A point, with the encoded `State` of the replica there."""

    point: Point
    state: bytes


def known_of(replica: Replica, model: host.Snapshot) -> Known:
    """`model` is a copy of the replica's pipeline."""
    state = encode(replica.state())
    digest = model.digest() + xxhash.xxh3_128_hexdigest(state)
    return Known(Point(replica.sequence, replica.chain.decode(), digest), state)


class Publisher:
    """Keeps a copy of the replica as it was last published. Call it while nothing is applied."""

    def __init__(self, replica: Replica) -> None:
        self._model = replica.pipeline.snapshot()
        self._replica, self.known = replica, known_of(replica, self._model)

    def advance(self, replica: Replica) -> bytes | None:
        """Move `known` to where the replica is now, and give the content of the blob, if any."""
        before = self.known
        if replica is not self._replica or replica.changed_at > before.point.sequence:
            self._replica, self._model = replica, replica.pipeline.snapshot()
            self.known = known_of(replica, self._model)
            return None
        delta = replica.pipeline.delta_since(self._model)
        self.known = known_of(replica, self._model)
        compressor = zstandard.ZstdCompressor(
            dict_data=_as_dictionary(before.state), compression_params=_PATCHING
        )
        return msgspec.msgpack.encode((delta, compressor.compress(self.known.state)))


def take_up(replica: Replica, start: Known, end: Point, content: bytes) -> Known:
    """Bring a replica from `start` to `end`, while nothing else uses it."""
    delta, patch = msgspec.msgpack.decode(content, type=tuple[memoryview, memoryview])
    state = zstandard.ZstdDecompressor(_as_dictionary(start.state)).decompress(patch)
    replica.take_state(load(State, state), end.sequence, end.chain.encode())
    replica.pipeline.apply_delta(delta)
    return Known(end, state)


def _as_dictionary(earlier: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(earlier, zstandard.DICT_TYPE_RAWCONTENT)
