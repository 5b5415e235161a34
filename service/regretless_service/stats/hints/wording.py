"""The shape of a hint, and the phrases that several share."""

from datetime import UTC, datetime
from typing import Any

Hint = dict[str, Any]

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def hint(code: str, cause: str, remedy: str, since: int, until: int | None = None) -> Hint:
    """`cause` is a sentence without its full stop."""
    if until is None:
        return {"code": code, "detail": f"{cause}, since {_utc(since)}. {remedy}", "since": since}
    detail = f"{cause}, from {_utc(since)} to {_utc(until)}. {remedy}"
    return {"code": code, "detail": detail, "since": since, "until": until}


def forgetting(since: int, until: int) -> str:
    """How to undo what a period taught."""
    return (
        "To undo what was learned, POST /models/{name}/forget with "
        f'{{"from": {since}, "to": {until}}}.'
    )


def listed(phrases: list[str]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(phrases) - 5} more" if len(phrases) > 5 else ""
    return ", ".join(phrases[:5]) + more


def _utc(time: int) -> str:
    return f"{datetime.fromtimestamp(time // 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"
