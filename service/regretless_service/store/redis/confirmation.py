"""The commands that wait until a write is on disk or on replicas, as a URL may ask."""

from collections.abc import Sequence
from typing import Any

from regretless_service.errors import StoreUnavailableError
from regretless_service.store.redis.url import RedisUrl

WAIT_MILLISECONDS = 2000
WHEN_FULL = "#!lua flags=allow-oom\n"
"""Starts a script that Redis runs even past its `maxmemory`."""

_FENCE = WHEN_FULL + "return redis.call('SET', KEYS[1], '', 'EX', 1)"


def waits_for(url: RedisUrl, key: bytes) -> list[Sequence[bytes | str | int]]:
    """What to send after a write to `key`, on the same connection.

    A repeated command may write nothing, and Redis waits only for a connection's own writes. So a
    fence is written first, in the key's slot, and under our prefix, as an ACL may demand.
    """
    if not (url.wait_disk or url.wait_replicas):
        return []
    fence = ("EVAL", _FENCE, 1, key + b":fence" if b"{" in key else b"regretless:fence:{%b}" % key)
    if url.wait_disk:
        return [fence, ("WAITAOF", 1, url.wait_replicas, WAIT_MILLISECONDS)]
    return [fence, ("WAIT", url.wait_replicas, WAIT_MILLISECONDS)]


def require_copies(url: RedisUrl, reply: Any) -> None:
    """Raise unless the reply to the wait confirms all that the URL asks for."""
    on_disk, replicas = reply if url.wait_disk else (True, reply)
    if not on_disk:
        raise StoreUnavailableError("Redis did not confirm that the write is on its disk")
    if replicas < url.wait_replicas:
        raise StoreUnavailableError(
            f"{replicas} of {url.wait_replicas} Redis replicas have the write"
        )
