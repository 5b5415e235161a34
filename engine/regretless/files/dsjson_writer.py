"""Writes bandit feedback as DSJSON, for Vowpal Wabbit's `--dsjson`.

Its parser gives a meaning to leading underscores and refuses lists of strings, so features are
flattened, into the namespaces `Context` and `Action`.
"""

from datetime import UTC, datetime
from typing import Any

import msgspec

from regretless.inputs.requests import id_of

Flat = dict[str, float]


def event_of(row: dict[str, Any]) -> bytes:
    """The line for a row of an exported log that has a reward. A slot is an event of its own."""
    facts, taken = row["log"], str(row["action"])
    context = _flat(row.get("features"))
    barred = [*(row.get("exclude") or ()), *(row.get("earlier") or ())]
    if (slot := row.get("slot")) is not None:
        context[f"slot={slot}"] = 1
        for each in row["slots"] if isinstance(row["slots"], list) else ():
            if str(each["id"]) == str(slot):
                _flatten("slot", each.get("features"), context)
                barred += each.get("exclude") or ()
    offered = (each if isinstance(each, dict) else {"id": each} for each in row["actions"])
    actions = {str(each["id"]): each.get("features") for each in offered}
    for action in barred:
        actions.pop(id_of(action), None)
    ids = list(actions)
    index = ids.index(taken)
    others = [position for position in range(len(ids)) if position != index]
    rest = (1 - row["probability"]) / max(len(others), 1)
    chances = facts.get("distribution") or dict.fromkeys(ids, rest)
    event_id = facts.get("event_id") or f"entry-{facts['sequence']}"
    event = {
        "_label_cost": 0 - row["reward"],
        "_label_probability": row["probability"],
        "_label_Action": index + 1,
        "_labelIndex": index,
        "Timestamp": f"{datetime.fromtimestamp(facts['time'] / 1000, UTC):%Y-%m-%dT%H:%M:%S.%f}Z",
        "Version": "1",
        "EventId": event_id if slot is None else f"{event_id}/{slot}",
        "a": [position + 1 for position in (index, *others)],
        "c": {
            "Context": context,
            "_multi": [
                {"_tag": action, "Action": {f"id={action}": 1} | _flat(features)}
                for action, features in actions.items()
            ],
        },
        "p": [row["probability"], *(chances.get(ids[position], 0.0) for position in others)],
    }
    return msgspec.json.encode(event)


def _flat(features: dict[str, Any] | None) -> Flat:
    flat: Flat = {}
    for name, value in (features or {}).items():
        _flatten(name if name[:1].isalnum() else f".{name}", value, flat)
    return flat


def _flatten(name: str, value: Any, flat: Flat) -> None:
    if isinstance(value, dict):
        for key, inner in value.items():
            _flatten(f"{name}.{key}", inner, flat)
    elif isinstance(value, list):
        for position, inner in enumerate(value):
            in_bag = isinstance(inner, str | dict)
            _flatten(name if in_bag else f"{name}.{position}", inner, flat)
    elif isinstance(value, bool):
        flat[f"{name}={str(value).lower()}"] = 1
    elif isinstance(value, str):
        flat.update((f"{name}={word}", 1) for word in (value, *value.split()))
    elif value is not None:
        flat[name] = float(value)
