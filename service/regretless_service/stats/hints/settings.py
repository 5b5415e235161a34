"""Hints that follow from a setting, and need no history."""

from regretless_service.stats.hints.wording import Hint, hint

CROWDED = 0.8
"""The share of --max-pending from which a hint warns of it."""


def batch_learner(since: int) -> Hint:
    """For a learner that a server does not refit."""
    cause = "Examples sent here are logged but change no answer, as this learner fits whole files"
    return hint("batch_learner", cause, "Export the log, train on it, and upload the model.", since)


def many_pending(pending: int, most: int, since: int) -> list[Hint]:
    """`since` is the earliest that a decision which still waits can have been made."""
    if pending < CROWDED * most:
        return []
    remedy = (
        f"At {most:,} new ones are refused. Shorten `rewards.window_seconds` or raise "
        "--max-pending. To make room at once, POST /models/{name}/pending/close or /pending/drop."
    )
    return [hint("many_pending", f"{pending:,} decisions await a reward", remedy, since)]
