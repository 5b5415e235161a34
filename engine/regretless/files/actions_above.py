"""An export has a catalogue's candidates only in the first row of each slate."""

from typing import Any

import msgspec
from msgspec import Raw, Struct


class _Log(Struct, gc=False):
    sequence: int = 0
    actions_above: bool = False


_decode = msgspec.json.Decoder(_Log).decode


class ActionsAbove:
    """Give it each row that has a `log`, in order."""

    def __init__(self) -> None:
        self._log = self._actions = Raw(b"{}")

    def restore(self, fields: dict[str, Any]) -> bool:
        """Whether the row lacked its `actions`. A `ValueError` if they are not to be had."""
        if "actions" in fields:
            self._log, self._actions = fields["log"], fields["actions"]
            return False
        if b"actions_above" not in bytes(fields["log"]):
            return False
        if not (own := _decode(fields["log"])).actions_above:
            return False
        if own.sequence != _decode(self._log).sequence:
            raise ValueError("its `actions` are in the first row of its decision, which is missing")
        fields["actions"] = self._actions
        return True
