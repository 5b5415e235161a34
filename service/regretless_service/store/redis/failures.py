"""What a failure of Redis, or of the way to it, means to a caller."""

from redis import exceptions

from regretless_service.errors import (
    NewerStateError,
    StoreFullError,
    StoreSetupError,
    StoreUnavailableError,
)
from regretless_service.store.interface import GoneError
from regretless_service.store.redis.url import RedisUrl

FAILURES = (exceptions.RedisError, exceptions.RedisClusterException, OSError)

_STRICT = ("key usage extension", "Key Identifier", "not marked critical")
"""In OpenSSL's words for what only its strict checks refuse."""


def meaning_of(error: Exception, url: RedisUrl) -> Exception:
    """The error to raise in its place."""
    message = str(error)
    if message.startswith("GONE"):
        return GoneError()
    if message.startswith("NEWER"):
        return NewerStateError("this model")
    if isinstance(error, exceptions.OutOfMemoryError):
        return StoreFullError(
            "Redis is past its `maxmemory`: raise that, delete a model or a snapshot, or lower "
            "--retention-bytes"
        )
    if isinstance(error, exceptions.MovedError) and url.topology != "cluster":
        return StoreSetupError("Redis is a cluster; use redis+cluster://")
    if "CERTIFICATE_VERIFY_FAILED" in message and any(each in message for each in _STRICT):
        return StoreSetupError(
            "Redis's certificate fails the strict checks that Python makes from 3.13 on. Make its "
            "authority with `openssl req -x509 -addext keyUsage=critical,keyCertSign`, or add "
            f"ssl_strict=false to the URL ({message})"
        )
    return StoreUnavailableError(f"Redis: {message}")
