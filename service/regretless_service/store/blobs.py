"""Large values, stored in chunks so that no one call holds up the store or the event loop."""

import asyncio
import os

import xxhash
from msgspec import Struct

from regretless_service.errors import DamagedError, StoreUnavailableError
from regretless_service.store.interface import ModelKey, Store

CHUNK_BYTES = 2**17


class Blob(Struct, frozen=True):
    """Bytes that are stored in chunks."""

    id: str
    chunks: int
    checksum: str
    """XXH3, 128 bits."""


def name_blob(purpose: str, time: int) -> str:
    """A new id, which says what its blob is for and when it was begun."""
    return f"{purpose}-{time}-{os.urandom(8).hex()}"


def origin_of(blob: str) -> tuple[str, int]:
    """The purpose and the time in a blob's id."""
    purpose, time, _ = blob.split("-")
    return purpose, int(time)


async def write_blob(store: Store, key: ModelKey, blob: str, data: bytes) -> Blob:
    """Store `data` under a new id."""
    checksum = xxhash.xxh3_128()
    starts = range(0, len(data), CHUNK_BYTES)
    for index, start in enumerate(starts):
        chunk = data[start : start + CHUNK_BYTES]
        checksum.update(chunk)
        await store.put_chunk(key, blob, index, chunk)
        await asyncio.sleep(0)
    # A failover may have lost some. Redis refuses a gap, so the last part vouches for them all.
    if starts and not await store.get_chunk(key, blob, len(starts) - 1):
        raise StoreUnavailableError("the store lost a part of what it had just been sent")
    return Blob(blob, len(starts), checksum.hexdigest())


async def read_blob(store: Store, key: ModelKey, blob: Blob) -> bytes:
    """What was stored, or `DamagedError`."""
    checksum = xxhash.xxh3_128()
    chunks = []
    for index in range(blob.chunks):
        chunks.append(await store.get_chunk(key, blob.id, index))
        checksum.update(chunks[-1])
        await asyncio.sleep(0)
    if checksum.hexdigest() != blob.checksum:
        raise DamagedError(f"{blob.id} does not match its checksum")
    return await asyncio.to_thread(b"".join, chunks)
