"""API keys. With none set, everything is allowed; with any, all but `OPEN` needs one.

A route that is not listed here needs `admin`, so a new one is closed until it is listed.
"""

import hashlib
import hmac
import re
from typing import Literal

from starlette.types import ASGIApp, Receive, Scope, Send

from regretless_service.api.problems import problem_for
from regretless_service.errors import ForbiddenError, UnauthorizedError
from regretless_service.settings import Settings

Right = Literal["decide", "teach", "admin"]
"""A key's scope. `admin` includes the other two."""

OPEN = (
    "/(dashboard/[^/]+)?",
    "/healthz",
    "/readyz",
    "/docs",
    "/openapi.json",
    "(/loops/[^/]+)?/personalizer/.*",
)
"""Patterns of the paths that show no data, or whose routes call `Keys.require` themselves."""

NEEDS: dict[str, tuple[Right, ...]] = {
    "POST /(predict|reward|cancel|activate)(/batch)?": ("decide",),
    "POST /learn(/batch)?": ("teach",),
    "GET /models/[^/]+": ("teach",),
    "GET /metrics": ("decide", "teach"),
}
"""Patterns of method and path, and the scopes besides `admin` that may call them."""

_is_open = re.compile("|".join(OPEN)).fullmatch
_needs = [(re.compile(pattern).fullmatch, rights) for pattern, rights in NEEDS.items()]


def rights_for(method: str, path: str) -> tuple[Right, ...] | None:
    """The scopes of which any one allows a call; None if it needs no key."""
    if _is_open(path):
        return None
    call = f"{method} {path}"
    for matches, rights in _needs:
        if matches(call):
            return (*rights, "admin")
    return ("admin",)


class Keys:
    """A server's keys. Routes find them as `request.app.state.keys`."""

    def __init__(self, settings: Settings) -> None:
        self._known = [
            (hashlib.sha256(key.encode()).digest(), right)
            for right, keys in settings.api_keys().items()
            for key in keys
        ]

    def __bool__(self) -> bool:
        return bool(self._known)

    def require(self, key: str | bytes | None, *rights: Right) -> None:
        """Raise `UnauthorizedError` or `ForbiddenError` unless `key` has one of `rights`.

        Digests are compared, and all of them, so the time tells nothing of a key or its length.
        """
        if not self._known:
            return
        if not key:
            raise UnauthorizedError("this call needs an API key")
        digest = hashlib.sha256(key.encode() if isinstance(key, str) else key).digest()
        held = [right for known, right in self._known if hmac.compare_digest(known, digest)]
        if not held:
            raise UnauthorizedError("this API key is not known")
        if "admin" not in held and set(held).isdisjoint(rights):
            raise ForbiddenError(f"this call needs a key with the scope {' or '.join(rights)}")


class Access:
    """Middleware that checks `Authorization: Bearer` before any of the body is read."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            if rights := rights_for(scope["method"], path):
                try:
                    self._keys.require(_bearer(scope), *rights)
                except (UnauthorizedError, ForbiddenError) as error:
                    return await problem_for(error)(scope, receive, send)
        await self._app(scope, receive, send)


def _bearer(scope: Scope) -> bytes | None:
    for name, value in scope["headers"]:
        if name == b"authorization":
            scheme, _, key = value.partition(b" ")
            return bytes(key.strip()) if scheme.lower() == b"bearer" else None
    return None
