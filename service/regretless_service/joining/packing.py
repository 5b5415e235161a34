"""A waiting decision as the value of a cell, in as few bytes as it takes.

| First byte | Then |
|---|---|
| 0 | MessagePack: the slots that were cancelled before the decision arrived |
| 1 | a dictionary's id, and a Zstandard frame of MessagePack: the `Waiting` and its short request |

Most of a request is the names of its fields, and most of a `Waiting` its terms. A *dictionary* has
those and no value, and lies in a cell of its own. The id of none is zeros. A request is cut into
its form and its values, so that the form matches the dictionary's in one piece.
"""

import hashlib
import itertools
import re
import uuid
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
import zstandard
from msgspec import Raw, Struct
from msgspec.structs import replace

from regretless.inputs.requests import Id
from regretless_service.errors import NewerStateError
from regretless_service.joining.rules import Joining, next_age
from regretless_service.log.outcomes import Odds, Shown, Tally, Waiting
from regretless_service.store.cells import Cell

WAITING, DICTIONARY = b"w", b"z"
"""What their keys begin with."""

_EARLY, _PACKED = 0, 1
_ID_BYTES, _LARGEST_DICTIONARY = 4, 4096
_NOT_LEARNED = {"exclude", "event_id", "model", "min_model_version", "defer", "filter", "baseline"}
_VALUES = re.compile(rb'("(?:[^"\\]|\\.)*"):|("(?:[^"\\]|\\.)*")|[-+.0-9eE]+|true|false|null')
_cut_at_values = re.compile(rb'(":"?)([^",{}\[]*)').split
_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}").fullmatch
_FRAMES = zstandard.ZstdCompressionParameters(
    format=zstandard.FORMAT_ZSTD1_MAGICLESS,
    compression_level=3,
    min_match=4,
    write_dict_id=False,
    write_content_size=False,
)


class _Named(Struct, gc=False):
    id: Id


_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_raw = msgspec.json.Decoder(list[Raw]).decode
_decode_ids = msgspec.json.Decoder(list[Id | _Named]).decode
_decode_packed = msgspec.msgpack.Decoder(tuple[bytes, Waiting, bytes, bytes]).decode


def key_for(prefix: bytes, *parts: Any) -> bytes:
    """The key of a cell. It gives away none of its parts, and no client can make two agree."""
    return prefix + hashlib.blake2b(msgspec.json.encode(parts), digest_size=11).digest()


def short_request(request: bytes, shown: Collection[str]) -> bytes:
    """What learning needs of a request: all but the actions that were not shown."""
    fields: dict[str, Any] = {
        name: value for name, value in _decode_fields(request).items() if name not in _NOT_LEARNED
    }
    actions = zip(_decode_ids(fields["actions"]), _decode_raw(fields["actions"]))
    fields["actions"] = [
        raw for each, raw in actions if str(each.id if type(each) is _Named else each) in shown
    ]
    return msgspec.json.format(msgspec.json.encode(fields), indent=-1)


def _packed(waiting: Waiting, request: bytes) -> bytes:
    """An event id of hexadecimal digits goes first, as bytes, and leaves only its dashes behind."""
    digits = b""
    if _UUID(event_id := waiting.event_id):
        digits = bytes.fromhex(event_id.replace("-", ""))
        waiting = replace(waiting, event_id="-" * (len(event_id) > 32))
    pieces = _cut_at_values(request)
    values, pieces[2::3] = b"\0".join(pieces[2::3]), [b"\0"] * (len(pieces) // 3)
    return msgspec.msgpack.encode((digits, waiting, b"".join(pieces), values))


def _unpacked(packed: bytes) -> tuple[Waiting, bytes]:
    digits, waiting, form, values = _decode_packed(packed)
    if digits:
        waiting.event_id = str(uuid.UUID(bytes=digits)) if waiting.event_id else digits.hex()
    pairs = itertools.zip_longest(form.split(b"\0"), values.split(b"\0"), fillvalue=b"")
    return waiting, b"".join(itertools.chain.from_iterable(pairs))


class Dictionary(NamedTuple):
    id: bytes
    content: bytes
    compressor: zstandard.ZstdCompressor
    decompressor: zstandard.ZstdDecompressor

    @classmethod
    def of(cls, content: bytes) -> "Dictionary":
        identity = hashlib.blake2b(content, digest_size=_ID_BYTES).digest()
        raw = zstandard.ZstdCompressionDict(content, zstandard.DICT_TYPE_RAWCONTENT)
        compressor = zstandard.ZstdCompressor(dict_data=raw, compression_params=_FRAMES)
        decompressor = zstandard.ZstdDecompressor(raw, format=_FRAMES.format)
        return cls(identity if content else bytes(_ID_BYTES), content, compressor, decompressor)

    @classmethod
    def like(cls, waiting: Waiting, request: bytes) -> "Dictionary":
        """One for decisions of this shape."""
        request = request.partition(b',"embeddings":')[0]  # Their names are hashes of texts.
        names = _VALUES.sub(lambda at: at[0] if at[1] else b'""' if at[2] else b"", request)
        tallies = [Tally(terms.window) for terms in waiting.terms]
        slots = [Shown("", 0.0, "", None, tallies, is_seen=True)]
        blank = replace(
            waiting,
            event_id="",
            fingerprint=b"",
            time=0,
            model_version=0,
            slots=slots,
            odds=_NO_ODDS,
            group=None,
        )
        return cls.of(_packed(blank, names[:_LARGEST_DICTIONARY]))

    @property
    def cell(self) -> Cell:
        return Cell(DICTIONARY + self.id, self.content)


_NO_ODDS = Odds(0.0, 0, 0, 0.0)
NO_DICTIONARY = Dictionary.of(b"")


def cell_of(joining: Joining, dictionary: Dictionary) -> Cell:
    """A closed decision keeps no request, and is only remembered."""
    waiting = joining.waiting
    is_open = not waiting.closed_by
    packed = _packed(waiting, joining.request if is_open else b"")
    value = b"%c%b%b" % (_PACKED, dictionary.id, dictionary.compressor.compress(packed))
    key, due = key_for(WAITING, waiting.event_id), joining.uptime + next_age(waiting)
    return Cell(key, value, due, is_open, joining.owner if is_open else "", joining.sequence)


def dictionary_id_of(cell: Cell) -> bytes | None:
    """None if the cell holds no decision."""
    if not cell.value or cell.value[0] == _EARLY:
        return None
    if cell.value[0] != _PACKED:
        raise NewerStateError("a pending decision")
    return cell.value[1 : 1 + _ID_BYTES]


def joining_of(cell: Cell, dictionary: Dictionary, uptime: int) -> Joining:
    """Its age follows from when it is due, so a restore that moves the one moves the other."""
    frame = cell.value[1 + _ID_BYTES :]
    waiting, request = _unpacked(dictionary.decompressor.decompressobj().decompress(frame))
    made = cell.due - next_age(waiting)
    return Joining(waiting, made, uptime - made, cell.sequence, request, cell.owner)


def early_cancels_in(cell: Cell) -> list[str | None]:
    """The ids of slots, or None for the whole decision."""
    return msgspec.msgpack.decode(cell.value[1:]) if cell.value else []


def early_cell(key: bytes, slots: list[str | None], due: int) -> Cell:
    return Cell(key, b"%c%b" % (_EARLY, msgspec.msgpack.encode(slots)), due)
