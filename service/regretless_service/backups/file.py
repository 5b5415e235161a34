"""A backup file.

"RGLSBKUP"  8 bytes
version     4 bytes, little-endian
parts       each: its size (8 bytes, little-endian), then one checksummed Zstandard frame of
            MessagePack, as in `parts.py`
end         a size of 0, then XXH3-128 of all the frames
"""

import struct
from collections.abc import AsyncIterable, AsyncIterator
from typing import BinaryIO

import msgspec
import xxhash
import zstandard

from regretless_service.backups.parts import Part
from regretless_service.errors import DamagedError, NewerStateError

VERSION = 2
"""2 added cells."""

_MAGIC = b"RGLSBKUP"
_PREFIX = struct.Struct("<8sI")
_SIZE = struct.Struct("<Q")
_PIECE_BYTES = 2**20


async def write_parts(parts: AsyncIterable[Part], file: BinaryIO) -> None:
    """Write a backup, one part at a time."""
    compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
    checksum = xxhash.xxh3_128()
    file.write(_PREFIX.pack(_MAGIC, VERSION))
    async for part in parts:
        frame = compressor.compress(msgspec.msgpack.encode(part))
        checksum.update(frame)
        file.write(_SIZE.pack(len(frame)) + frame)
    file.write(_SIZE.pack(0) + checksum.digest())


async def read_parts(file: BinaryIO) -> AsyncIterator[Part]:
    """The parts of a backup. Only one that is read to its end is known to be whole."""
    prefix = file.read(_PREFIX.size)
    if len(prefix) < _PREFIX.size or not prefix.startswith(_MAGIC):
        raise DamagedError("this is not a Regretless backup")
    if _PREFIX.unpack(prefix)[1] > VERSION:
        raise NewerStateError("this backup")
    decoder, checksum = msgspec.msgpack.Decoder(Part), xxhash.xxh3_128()
    decompressor = zstandard.ZstdDecompressor()
    while size := _SIZE.unpack(_exactly(file, _SIZE.size))[0]:
        checksum.update(frame := _exactly(file, size))
        try:
            part = decoder.decode(decompressor.decompressobj().decompress(frame))
        except (zstandard.ZstdError, msgspec.DecodeError) as error:
            raise DamagedError(f"the backup is damaged ({error})") from None
        yield part
    if _exactly(file, checksum.digest_size) != checksum.digest():
        raise DamagedError("the backup is damaged: its checksum does not match")


def _exactly(file: BinaryIO, size: int) -> bytes:
    """In pieces, since a damaged `size` may be beyond any memory."""
    content = bytearray()
    while len(content) < size:
        if not (piece := file.read(min(size - len(content), _PIECE_BYTES))):
            raise DamagedError("the backup is cut short")
        content += piece
    return bytes(content)
