"""Rewards that joined no decision. They are no part of `stats`, which a 4xx never changes."""

from collections.abc import Mapping
from typing import Any

from regretless_service.stats.hints.wording import hint
from regretless_service.store.interface import RUN_PAUSE

LEAD = 10
"""By how many the recent refusals must outnumber the rewards that were joined."""

ADVICE = {
    "late": (
        "Most rewards come after their window has closed",
        "Raise `rewards.window_seconds`, and keep it no shorter than any `sticky_seconds`.",
    ),
    "unknown": (
        "Most rewards have an id that matches no decision",
        "Send the `event_id` that `/predict` answered, to the same `model`.",
    ),
}


def refused_rewards(counters: Mapping[str, int], now: int) -> dict[str, Any]:
    """The counts of a lifetime, and hints of the recent past."""
    hints = [
        hint(f"{kind}_rewards", cause, remedy, counters[f"{kind}_since"])
        for kind, (cause, remedy) in ADVICE.items()
        if counters[f"{kind}_level"] - counters["rewarded"] >= LEAD
        and now - counters[f"{kind}_last"] <= RUN_PAUSE
    ]
    return {kind: counters[f"{kind}_rewards"] for kind in ADVICE} | {"hints": hints}
