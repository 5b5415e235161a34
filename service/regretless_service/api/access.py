"""API keys. With none set, everything is allowed; with any, all but `OPEN` needs one.

A route that is not listed here needs `admin`, so a new one is closed until it is listed. A key
that is limited to some models is checked here against the path. A route that names its model
elsewhere, or covers all of them, asks the request's `Grant`.
"""

import hashlib
import hmac
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from starlette.types import ASGIApp, Receive, Scope, Send

from regretless_service.api.problems import problem_for
from regretless_service.errors import ForbiddenError, UnauthorizedError
from regretless_service.settings import Settings

Right = Literal["decide", "teach", "read", "admin"]
"""A key's scope. `admin` includes the others."""

OPEN = (
    "/(dashboard/[^/]+)?",
    "/healthz",
    "/readyz",
    "/docs",
    "/openapi.json",
    "(/loops/[^/]+)?/personalizer/.*",
    "/ofrep/.*",
)
"""Patterns of the paths that show no data, or whose routes call `Keys.require` themselves."""

NEEDS: dict[str, tuple[Right, ...]] = {
    "POST (/models/[^/]+)?/(predict|reward|cancel|activate)(/batch)?": ("decide",),
    "POST (/models/[^/]+)?/learn(/batch)?": ("teach",),
    "POST /models/[^/]+/(catalogue|interactions)": ("teach",),
    "GET /models/[^/]+(/catalogue(/.+)?)?": ("teach", "read"),
    "GET /models(/[^/]+/(decisions(/.+)?|evaluations(/[^/]+)?|snapshots|replica))?": ("read",),
    "POST /models/[^/]+/explain": ("read",),
    "GET /metrics": ("decide", "teach", "read"),
}
"""Patterns of method and path, and the scopes besides `admin` that may call them."""

_is_open = re.compile("|".join(OPEN)).fullmatch
_model_in = re.compile("/models/([^/]+)").match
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


class Grant(NamedTuple):
    """The models that a call's key reaches: names, and prefixes that end in a star."""

    patterns: tuple[str, ...]

    def reaches(self, model: str) -> bool:
        return any(fnmatchcase(model, pattern) for pattern in self.patterns)

    def require(self, model: str) -> None:
        """Raise `ForbiddenError` unless it reaches the model, whether or not there is one."""
        if not self.reaches(model):
            raise ForbiddenError(f"this API key does not reach the model {model[:80]!r}")


EVERY_MODEL = Grant(("*",))


class Keys:
    """A server's keys. Routes find them as `request.app.state.keys`."""

    def __init__(self, settings: Settings) -> None:
        self._known = [
            (hashlib.sha256(key.encode()).digest(), right, models or ["*"])
            for right, keys in settings.api_keys().items()
            for key, *models in keys
        ]

    def __bool__(self) -> bool:
        return bool(self._known)

    def admit(self, method: str, path: str, headers: Iterable[tuple[bytes, bytes]]) -> Grant:
        """What a request's key reaches, or an error. On an open path, no model."""
        if (rights := rights_for(method, path)) is None:
            return Grant(())
        grant = self.require(bearer_in(headers), *rights)
        if named := _model_in(path):
            grant.require(named[1])
        return grant

    def require(self, key: str | bytes | None, *rights: Right) -> Grant:
        """The models on which `key` has one of `rights`; or an error, if there is none.

        Digests are compared, and all of them, so the time tells nothing of a key or its length.
        """
        if not self._known:
            return EVERY_MODEL
        if not key:
            raise UnauthorizedError("this call needs an API key")
        digest = hashlib.sha256(key.encode() if isinstance(key, str) else key).digest()
        held = [
            (right, models)
            for known, right, models in self._known
            if hmac.compare_digest(known, digest)
        ]
        if not held:
            raise UnauthorizedError("this API key is not known")
        patterns = [
            each for right, models in held if right in (*rights, "admin") for each in models
        ]
        if not patterns:
            raise ForbiddenError(f"this call needs a key with the scope {' or '.join(rights)}")
        return EVERY_MODEL if "*" in patterns else Grant(tuple(patterns))


class Access:
    """Middleware that checks `Authorization: Bearer` before any of the body is read."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app = app
        self._keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            try:
                scope["grant"] = self._keys.admit(scope["method"], path, scope["headers"])
            except (UnauthorizedError, ForbiddenError) as error:
                return await problem_for(error)(scope, receive, send)
        await self._app(scope, receive, send)


def bearer_in(headers: Iterable[tuple[bytes, bytes]]) -> bytes | None:
    for name, value in headers:
        if name == b"authorization":
            scheme, _, key = value.partition(b" ")
            return bytes(key.strip()) if scheme.lower() == b"bearer" else None
    return None
