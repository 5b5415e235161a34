"""What an export knows of a row besides its `/learn` body."""

from typing import Any

from msgspec import Struct

from regretless.inputs.requests import Probability

Place = tuple[str | None, int, str | None]


class Facts(Struct, kw_only=True, omit_defaults=True):
    """The field `log`. Those after `time` are a decision's, or one slot's."""

    kind: str
    """`decision`, `example` (of `/learn`), `outcome`, or `report` (a reward by subject)."""
    sequence: int
    time: int
    """When it was decided or taught, in milliseconds since 1970."""
    erased: bool = False
    forgotten: bool = False
    event_id: str | None = None
    mode: str | None = None
    group: str | None = None
    model_version: int | None = None
    slot: str | None = None
    earlier: list[str] | None = None
    action: str | None = None
    probability: Probability | None = None
    baseline: str | None = None
    distribution: dict[str, float] | None = None
    seen: bool | None = None
    reward: float | None = None
    outcomes: dict[str, float] | None = None
    rewards: list[dict[str, Any]] | None = None
    window_seconds: float | None = None
    closed_by: str | None = None
    settled: bool | None = None
    """Whether the log would have had this decision whatever its reward."""
    embeddings: dict[str, str] | None = None
    """Those that the decision was made with, so that a replay needs no encoder."""
    has_outcomes: bool = False
    """Whether what came of this decision follows in `outcome` rows. The last has `closed_by`."""
    actions_above: bool = False
    """Whether the row leaves out its `actions`, which are those of its decision's first row."""

    @property
    def place(self) -> Place:
        """What the rows of one slot of one decision share."""
        return self.event_id, self.time, self.slot
