"""What a model's state has gained since an earlier copy, so that another copy can take it over.

Arrays are compared in blocks of 64 bytes, and only those that differ are given. An array that is
small, or has a new shape, is given whole.
"""

from typing import Any

import msgspec
import numpy as np

from regretless.native import Bytes, Struct
from regretless.native.state import stored_fields

BLOCK = 64
_SMALL = 1024


class _Array(msgspec.Struct, array_like=True):
    shape: tuple[int, ...]
    blocks: memoryview | None
    """Their numbers, as 32-bit integers; None for the whole array."""
    content: memoryview
    """Those blocks, and then what is left at the end."""


_decode = msgspec.msgpack.Decoder(dict[str, bool | int | float | _Array]).decode


def delta_since(earlier: dict[str, Any], struct: Struct) -> bytes:
    """`earlier`, which came from `read_state`, is brought up to date."""
    changes: dict[str, object] = {}
    for name, holder, field in stored_fields(struct):
        now, then = getattr(holder, field.name), earlier.get(name)
        if not field.is_array:
            changes[name] = earlier[name] = now
        elif then is not None and now.shape == then.shape and now.nbytes > _SMALL:
            changes[name] = _changed_blocks(now, then)
        else:
            earlier[name] = now.copy()
            changes[name] = _Array(now.shape, None, _bytes_of(now).data)
    return msgspec.msgpack.encode(changes)


def apply_delta(struct: Struct, delta: bytes | memoryview) -> None:
    """The struct must be in the very state that the delta starts from."""
    changes = _decode(delta)
    for name, holder, field in stored_fields(struct):
        change = changes[name]
        if not isinstance(change, _Array):
            setattr(holder, field.name, change)
        elif change.blocks is None:
            whole = np.frombuffer(change.content, field.dtype).reshape(change.shape)
            setattr(holder, field.name, whole.copy())
        else:
            blocks, rest = _split(_bytes_of(getattr(holder, field.name)))
            new_blocks, rest[:] = _split(np.frombuffer(change.content, np.uint8))
            blocks[np.frombuffer(change.blocks, "<u4")] = new_blocks


def _changed_blocks(now: Any, then: Any) -> _Array:
    (blocks, rest), (old_blocks, old_rest) = _split(_bytes_of(now)), _split(_bytes_of(then))
    # Eight flags, one for each word of a block, are read as one word.
    differs = (blocks.view(np.uint64) != old_blocks.view(np.uint64)).view(np.uint64)
    numbers = np.flatnonzero(differs)
    old_blocks[numbers] = changed = blocks[numbers]
    old_rest[:] = rest
    content = np.concatenate([changed.view(np.uint8), rest])
    return _Array(now.shape, numbers.astype("<u4").data.cast("B"), content.data)


def _bytes_of(array: Any) -> Bytes:
    return array.reshape(-1).view(np.uint8)


def _split(content: Bytes) -> tuple[Any, Bytes]:
    end = len(content) - len(content) % BLOCK
    return content[:end].view(f"V{BLOCK}"), content[end:]
