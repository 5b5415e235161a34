"""DSJSON, the log format of Azure Personalizer and of Vowpal Wabbit's `--dsjson`.

The context `c` becomes the features and `c._multi` the actions; the cost, negated, is the reward.
Keys that start with an underscore are not features, except `_text`.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from regretless.files.rows import Rows
from regretless.files.slots import Slot, slot_examples
from regretless.files.source import Source

_OF_A_LOG = ('"_label_cost"', '"_label_ca"', '"_multi"', '"_outcomes"')


def recognises(lines: list[str]) -> bool:
    return any(
        line.lstrip().startswith("{") and '"c"' in line and any(key in line for key in _OF_A_LOG)
        for line in lines
    )


def read(source: Source) -> Iterator[Rows]:
    if source.task != "bandit":
        raise source.error(f"DSJSON logs a bandit's decisions, and the task is {source.task}")

    def body_of(line: bytes) -> list[bytes] | None:
        if not line.strip():
            return None
        try:
            event = msgspec.json.decode(line, type=dict) if line.lstrip()[:1] == b"{" else {}
            rows = _examples(event)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"not a JSON object: {error}") from None
        source.report.skipped_lines += not rows
        return list(map(msgspec.json.encode, rows))

    return source.transcode(source.lines(), body_of)


def _examples(event: dict[str, Any]) -> list[dict[str, Any]]:
    """None for what is no decision: a checkpoint, a reward by itself, an event with no actions."""
    if "_label_ca" in event:
        raise ValueError("continuous actions (_label_ca) are not supported")
    context = event.get("c") or {}
    if not isinstance(context, dict):
        raise ValueError("the context `c` must be an object")
    if not (actions := context.get("_multi")):
        return []
    if not _are_objects(actions):
        raise ValueError("`c._multi` must list the actions, as objects")

    ids = [action.get("_tag") for action in actions]
    if not all(tag and isinstance(tag, str) for tag in ids) or len(set(ids)) < len(ids):
        ids = [str(position) for position in range(len(actions))]
    example = {
        "features": _features(context),
        "actions": [{"id": id_, "features": _features(one)} for id_, one in zip(ids, actions)],
    }
    if isinstance(event_id := event.get("EventId"), str) and event_id:
        example["event_id"] = event_id
    event = {key.lower(): value for key, value in event.items()}
    weight = _weight(event)
    if "_slots" in context or "_outcomes" in event:
        return slot_examples(example | weight, _slots(event, context.get("_slots"), ids))
    outcome = _outcome(event, ids)
    return [example | outcome | (weight if outcome else {})]


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _number(fields: dict[str, Any], key: str) -> float:
    value = fields.get(key.lower())
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"`{key}` must be a number")
    return value


def _action(position: Any, ids: list[str]) -> str:
    if position not in range(len(ids)):
        raise ValueError(f"the action at {position!r} is not one of the {len(ids)} in `c._multi`")
    return ids[int(position)]


def _outcome(event: dict[str, Any], ids: list[str]) -> dict[str, Any]:
    if event.get("_skiplearn") or "_label_cost" not in event:
        return {}
    has_index = "_labelindex" in event
    position = _number(event, "_labelIndex") if has_index else _number(event, "_label_Action") - 1
    return {
        "action": _action(position, ids),
        "probability": _number(event, "_label_probability"),
        "reward": 0 - _number(event, "_label_cost"),
    }


def _weight(event: dict[str, Any]) -> dict[str, float]:
    if not event.get("pdrop") or event.get("_skiplearn"):
        return {}
    if not 0 <= (dropped := _number(event, "pdrop")) < 1:
        raise ValueError("`pdrop` must be at least 0 and less than 1")
    return {"weight": 1 / (1 - dropped)}


def _slots(event: dict[str, Any], listed: Any, ids: list[str]) -> list[Slot]:
    """Each of `_outcomes` has the actions `_a`, from 0 and the chosen first, and chances `_p`."""
    outcomes = [] if event.get("_skiplearn") else event.get("_outcomes", [])
    if not (_are_objects(listed) and _are_objects(outcomes)) or len(outcomes) > len(listed):
        raise ValueError("`c._slots` must list the slots, and `_outcomes` at most one for each")
    if outcomes and "_label_cost" in event:
        raise ValueError("slates, with one cost for all slots, are not supported")
    slots = [
        Slot(_features(each), [_action(at, ids) for at in _listed(each.get("_inc", []))])
        for each in listed
    ]
    for position, outcome in enumerate(outcomes):
        chosen = {key: next(iter(_listed(outcome.get(key))), None) for key in ("_a", "_p")}
        slots[position] = slots[position]._replace(
            action=_action(chosen["_a"], ids),
            probability=_number(chosen, "_p"),
            reward=0 - _number(outcome, "_label_cost") if "_label_cost" in outcome else None,
        )
    return slots


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _features(value: Any) -> Any:
    if isinstance(value, list):
        return [_features(item) for item in value]
    if isinstance(value, dict):
        kept = (key for key in value if key == "_text" or not key.startswith("_"))
        return {key: _features(value[key]) for key in kept}
    return value
