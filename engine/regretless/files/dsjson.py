"""DSJSON, the log format of Azure Personalizer and of Vowpal Wabbit's `--dsjson`.

The context `c` becomes the features and `c._multi` the actions; the cost, negated, is the reward.
Keys that start with an underscore are not features, except `_text`.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from regretless.files.rows import Rows
from regretless.files.source import Source

_UNSUPPORTED = {
    "_outcomes": "events with slots (_outcomes)",
    "_slots": "events with slots (_slots)",
    "_label_ca": "continuous actions (_label_ca)",
}


def recognises(lines: list[str]) -> bool:
    return any(
        line.lstrip().startswith("{") and '"_multi"' in line and '"c"' in line
        for line in lines[:20]
    )


def read(source: Source) -> Iterator[Rows]:
    if source.task != "bandit":
        raise source.error(f"DSJSON logs a bandit's decisions, and the task is {source.task}")

    def body_of(line: bytes) -> bytes | None:
        if not line.strip():
            return None
        try:
            return msgspec.json.encode(_example(msgspec.json.decode(line, type=dict)))
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"not a JSON object: {error}") from None

    return source.transcode(source.lines(), body_of)


def _example(event: dict[str, Any]) -> dict[str, Any]:
    context = event.get("c")
    if not isinstance(context, dict):
        raise ValueError("the event has no context `c`")
    for key, what in _UNSUPPORTED.items():
        if key in event or key in context:
            raise ValueError(f"{what} are not supported")
    actions = context.get("_multi")
    if not (actions and isinstance(actions, list) and all(isinstance(a, dict) for a in actions)):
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
    return example | _outcome({key.lower(): value for key, value in event.items()}, ids)


def _outcome(event: dict[str, Any], ids: list[str]) -> dict[str, Any]:
    if event.get("_skiplearn") or "_label_cost" not in event:
        return {}

    def number(key: str) -> float:
        value = event.get(key.lower())
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"`{key}` must be a number")
        return value

    position = number("_labelIndex") if "_labelindex" in event else number("_label_Action") - 1
    if position not in range(len(ids)):
        raise ValueError(f"the labelled action is not one of the {len(ids)} in `c._multi`")
    outcome = {
        "action": ids[int(position)],
        "probability": number("_label_probability"),
        "reward": 0 - number("_label_cost"),
    }
    if event.get("pdrop"):
        if not 0 <= (dropped := number("pdrop")) < 1:
            raise ValueError("`pdrop` must be at least 0 and less than 1")
        outcome["weight"] = 1 / (1 - dropped)
    return outcome


def _features(value: Any) -> Any:
    if isinstance(value, list):
        return [_features(item) for item in value]
    if isinstance(value, dict):
        kept = (key for key in value if key == "_text" or not key.startswith("_"))
        return {key: _features(value[key]) for key in kept}
    return value
