"""The one stored form of a model, for files and checkpoints alike.

    "REGRETLS"   8 bytes
    version      4 bytes, little-endian
    checksum     16 bytes: XXH3-128 of all that follows
    header size  8 bytes, little-endian
    header       JSON: `spec`, `numbers` by name, and `arrays` as [name, element type, shape]
    arrays       one Zstandard frame of their little-endian bytes, in the header's order

A name is the path of a field from the task down the stack, such as `base.base.stripes.table`.
From format 2 on, arrays that follow from the others are left out (`derived.py`).
"""

import io
import json
import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
import zstandard

from regretless.errors import ModelFileError, NewerFormatError

VERSION = 2
CATALOGUE = "catalogue."
"""What the names of a catalogue's state begin with. A pipeline passes over them."""

_MAGIC = b"REGRETLS"
_PREFIX = struct.Struct("<8sI16s")
_SIZE = struct.Struct("<Q")
_ELEMENTS = ("|u1", "<i8", "<f4", "<f8", "<i4")


@dataclass(frozen=True)
class Snapshot:
    """A spec and a copy of the state. Any thread may use it."""

    spec: dict[str, Any]
    state: dict[str, Any]
    derived: frozenset[str] = frozenset()
    """The part of the state that a file need not hold."""

    def _parts(self, omitted: frozenset[str]) -> tuple[bytes, list[Any]]:
        state = {name: each for name, each in self.state.items() if name not in omitted}
        arrays = {name: each for name, each in state.items() if isinstance(each, np.ndarray)}
        header = {
            "spec": self.spec,
            "numbers": {name: each for name, each in state.items() if name not in arrays},
            "arrays": [[name, each.dtype.str, each.shape] for name, each in arrays.items()],
        }
        content = [each.reshape(-1).view(np.uint8) for each in arrays.values()]
        return json.dumps(header, sort_keys=True).encode(), content

    def digest(self) -> str:
        """Equal for equal models."""
        header, arrays = self._parts(frozenset())
        digest = xxhash.xxh3_128(header)
        for array in arrays:
            digest.update(array)
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        header, arrays = self._parts(self.derived)
        out = io.BytesIO()
        out.write(bytes(_PREFIX.size) + _SIZE.pack(len(header)) + header)
        with zstandard.ZstdCompressor(level=1).stream_writer(out, closefd=False) as writer:
            for array in arrays:
                writer.write(array)
        with out.getbuffer() as view:
            _PREFIX.pack_into(
                view, 0, _MAGIC, VERSION, xxhash.xxh3_128_digest(view[_PREFIX.size :])
            )
        return out.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, max_bytes: int) -> "Snapshot":
        """Read a model file, unless its arrays would take more than `max_bytes`."""
        header, frame = _open(data)
        try:
            state, left = dict(header["numbers"]), max_bytes
            reader = zstandard.ZstdDecompressor().stream_reader(frame)
            for name, element, shape in header["arrays"]:
                if element not in _ELEMENTS or min(shape) < 0:
                    raise ValueError(name)
                left -= math.prod(shape) * np.dtype(element).itemsize
                if left < 0:
                    raise ModelFileError(f"the model unpacks to more than {max_bytes} bytes")
                state[name] = np.empty(shape, element)
                unread = state[name].reshape(-1).view(np.uint8).data
                while unread:
                    if not (size := reader.readinto(unread)):
                        raise ValueError(name)
                    unread = unread[size:]
        except ModelFileError:
            raise
        except (KeyError, TypeError, ValueError, zstandard.ZstdError) as error:
            raise ModelFileError(f"the model file's arrays are damaged ({error})") from None
        return cls(header["spec"], state)


def read_spec(data: bytes) -> dict[str, Any]:
    """The spec in a model file, with nothing unpacked or compiled."""
    return dict(_open(data)[0]["spec"])


def _open(data: bytes) -> tuple[dict[str, Any], memoryview]:
    view, start = memoryview(data), _PREFIX.size + _SIZE.size
    if len(view) < start or view[: len(_MAGIC)] != _MAGIC:
        raise ModelFileError("this is not a Regretless model file")
    _, version, checksum = _PREFIX.unpack_from(view)
    if version > VERSION:
        raise NewerFormatError(
            f"the model file has format {version}, and this release reads up to {VERSION}: upgrade"
        )
    if version < 1 or xxhash.xxh3_128_digest(view[_PREFIX.size :]) != checksum:
        raise ModelFileError("the model file is damaged or cut short: its checksum does not match")
    end = start + _SIZE.unpack_from(view, _PREFIX.size)[0]
    try:
        header = json.loads(bytes(view[start:end]))
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or not isinstance(header.get("spec"), dict):
        raise ModelFileError("the model file's header is damaged")
    return header, view[end:]
