"""What an application reports, and what comes of that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from regretless_service.log.decisions import Group
from regretless_service.store.operations import SignalKind


class Note(NamedTuple):
    """A checked reward, activation or cancellation. It has an event id or a subject."""

    kind: SignalKind
    event_id: str | None
    slot: str | None
    values: Mapping[str, float]
    reward_id: str | None = None
    subject: str | None = None
    action: str | None = None
    group: Group | None = None


@dataclass
class Joined:
    status: str
    """As for `JoinSignals`, or `unattributed`."""
    event_id: str | None = None
    slot: str | None = None
    """With `event_id`, where it went."""
    outcomes: dict[str, str] = field(default_factory=dict)
    """The status of each."""
    is_plain: bool = False
    """Whether that has no outcomes, so that the store's own join has yet to take it."""

    @classmethod
    def of(cls, statuses: dict[str, str], event_id: str, slot: str | None) -> "Joined":
        """A reward is accepted if any of its outcomes is."""
        return cls(min(statuses.values()), event_id, slot, statuses)
