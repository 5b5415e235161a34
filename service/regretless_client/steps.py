"""A call is a generator of steps, which a client carries out, so its logic is written once.

This module has the steps, and the retries that every call is made of.
"""

import json
import random
import time
from collections.abc import Callable, Generator, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

import httpx

from regretless_client.errors import RefusedError, UnavailableError
from regretless_client.transfers import Sink, Source

RETRIED = frozenset({408, 429, 502, 503, 504})
FIRST_PAUSE = 0.05
LONGEST_PAUSE = 5.0

_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_jitter = random.SystemRandom()

T = TypeVar("T")


class Send(NamedTuple):
    """Make a request, and resume with the response, or with the error that took its place."""

    method: str
    path: str
    body: bytes | Source | None
    seconds: float
    sink: Sink | None = None
    """Takes the body of a successful answer."""


class Pause(NamedTuple):
    """Wait."""

    seconds: float


class Detach(NamedTuple):
    """Carry out other steps in the background."""

    steps: "Steps[object]"


Steps: TypeAlias = Generator[Send | Pause | Detach, Any, T]


class Patience(NamedTuple):
    """How long to try."""

    timeout: float
    """Seconds, for each attempt."""
    retries: int
    total: float = float("inf")
    """Seconds, for all attempts and the pauses between them."""
    may_retry: Callable[[], bool] | None = None
    """Is asked just before each further attempt."""

    def at_least(self, seconds: float) -> "Patience":
        """For a call that the server may need so long to answer."""
        return self._replace(timeout=max(self.timeout, seconds))


def exchange(
    method: str,
    path: str,
    content: Mapping[str, Any] | bytes | Source | None,
    patience: Patience,
    sink: Sink | None = None,
) -> Steps[Any]:
    """The JSON of a successful answer, unless that goes to `sink`.

    Every attempt sends the same bytes, ids included.
    """
    body = _encode(content) if isinstance(content, Mapping) else content
    deadline = time.monotonic() + patience.total
    may_have_arrived, left = False, patience.total
    for attempt in range(patience.retries + 1):
        answer = yield Send(method, path, body, min(patience.timeout, left), sink)
        pause = min(FIRST_PAUSE * 2 ** min(attempt, 10), LONGEST_PAUSE) * _jitter.uniform(0.5, 1)
        may_have_arrived |= not isinstance(answer, _NOT_SENT)
        if isinstance(answer, httpx.Response):
            if answer.is_success:
                return None if sink else _decode(answer)
            cause: Exception = _refusal(answer)
            if answer.status_code not in RETRIED:
                raise cause
            if (asked := answer.headers.get("Retry-After", "")).isdecimal():
                pause += min(int(asked), LONGEST_PAUSE)
        else:
            cause = answer
        left = deadline - time.monotonic() - pause
        if attempt == patience.retries or left <= 0:
            break
        yield Pause(pause)
        if patience.may_retry and not patience.may_retry():
            break
    detail = f"{method} {path} failed: {str(cause) or type(cause).__name__}"
    raise UnavailableError(detail, may_have_arrived) from cause


def _encode(fields: Mapping[str, Any]) -> bytes:
    """NaN is an error here: msgspec would write it as null, which means absent."""
    return json.dumps(fields, allow_nan=False, separators=(",", ":"), default=_plain).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def _decode(response: httpx.Response) -> Any:
    try:
        return None if response.status_code == 204 else response.json()
    except ValueError:
        detail = "the answer is not JSON; is this the URL of a Regretless server?"
        raise RefusedError(response.status_code, "", detail) from None


def _refusal(response: httpx.Response) -> RefusedError:
    try:
        problem = response.json()
        pointer = problem["errors"][0]["pointer"]
        return RefusedError(response.status_code, problem["code"], problem["detail"], pointer)
    except (ValueError, LookupError, TypeError):
        return RefusedError(response.status_code, "", response.reason_phrase)
