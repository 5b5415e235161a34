"""The state of one event's join, and the rules that need nothing else."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from regretless_service.store.operations import MOST_REWARDS, Event, JoinSettings, Signal


class Join(Struct, gc=False):
    """What is known under an event id, with the same JSON in both stores. Times are uptimes."""

    fingerprint: str
    """Empty while only cancellations have arrived."""
    digest: str
    forgets: int
    open: bool = False
    closes: int = 0
    once: bool = False
    eager: bool = False
    size: int = 0
    sequence: int = 0
    """Of the decision's `made` entry."""
    rewards: int = 0
    signals: str = ""
    """JSON objects, joined by commas."""
    seen: dict[str, bool] = msgspec.field(default_factory=dict)
    """The ids of the signals."""
    slots: dict[str, dict[str, bool]] = msgspec.field(default_factory=dict)
    """For each slot, the kinds of signal that it has had."""
    owner: str = ""

    @classmethod
    def opened(cls, event: Event, settings: JoinSettings, uptime: int, sequence: int) -> "Join":
        """That of a decision which has just been made."""
        closes = uptime + settings.window
        return cls(
            event.fingerprint.decode(),
            event.digest.decode(),
            forgets=closes + settings.remember,
            open=True,
            closes=closes,
            once=settings.once,
            eager=settings.eager,
            size=len(event.payload),
            sequence=sequence,
            slots={slot: {} for slot in event.slots or ("",)},
            owner=event.owner,
        )

    def note(self, signal: Signal, slots: Iterable[dict[str, bool]]) -> None:
        """Add a signal that was accepted for `slots`."""
        self.signals += ("," if self.signals else "") + msgspec.json.encode(signal).decode()
        for kinds in slots:
            kinds[signal.kind] = True

    def reason_to_close(self) -> str | None:
        """Why the decision need not wait for its window, if so."""
        shown = [kinds for kinds in self.slots.values() if "cancel" not in kinds]
        if not shown:
            return "cancel"
        if self.eager and all("reward" in kinds for kinds in shown):
            return "reward"
        return "limit" if self.rewards >= MOST_REWARDS else None


def is_repeat(
    signal: Signal, join: Join, addressed: list[dict[str, bool]], shown: list[dict[str, bool]]
) -> bool:
    """Whether `signal` says nothing new of the slots `addressed`, of which `shown` still count."""
    if signal.kind == "reward":
        return (join.once and "reward" in addressed[0]) or signal.repeat_key.decode() in join.seen
    if signal.kind == "cancel":
        return not shown
    # A reward that closed the decision may have overtaken its activation.
    return bool(shown) and all(
        "activate" in kinds or ("reward" in kinds and not join.open) for kinds in shown
    )
