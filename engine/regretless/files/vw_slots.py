"""Vowpal Wabbit's `ccb` examples: a shared line, a line for each action, then one for each slot.

A slot's label is `action:cost:probability`, perhaps followed by the chances of other actions, and
then perhaps by the only actions that it allows. Actions count from 0.
"""

from collections.abc import Sequence
from typing import Any

import msgspec

from regretless.files.slots import Slot, slot_examples
from regretless.files.source import LineError
from regretless.files.sparse import Line, checked
from regretless.files.values import number, shown


def examples(group: Sequence[Line]) -> list[bytes]:
    """An example for each slot that has a cost."""
    shared: dict[str, Any] = {}
    actions: list[dict[str, Any]] = []
    slots: list[Slot] = []
    for line in group:
        try:
            features = msgspec.json.decode(checked(line.features)[:-1])
            match line.head.decode().split():
                case ["ccb", "shared"] if line is group[0]:
                    shared = features
                case ["ccb", "action"] if not slots:
                    actions.append({"id": str(len(actions)), "features": features})
                case ["ccb", "slot", *words] if actions:
                    slots.append(_slot(words, features))
                case _:
                    raise ValueError("expected `ccb shared`, `ccb action` lines, then `ccb slot`")
        except ValueError as error:
            raise LineError(error, line.number) from None
    rows = slot_examples({"features": shared, "actions": actions}, slots)
    return list(map(msgspec.json.encode, rows))


def _slot(words: list[str], features: dict[str, Any]) -> Slot:
    slot = Slot(features)
    for word in words:
        parts = word.partition(",")[0].split(":")
        if len(parts) == 1:
            slot = slot._replace(allowed=word.split(","))
        elif len(parts) == 3:
            chance, cost = number(parts[2], "probability"), number(parts[1], "cost")
            slot = slot._replace(action=parts[0], probability=chance, reward=0.0 - cost)
        else:
            raise ValueError(f"expected action:cost:probability, not {shown(word)}")
    return slot
