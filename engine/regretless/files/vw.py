"""Vowpal Wabbit's text format: `label 'tag |namespace:scale name:value name |other …`.

The model's task decides how a label is read. A named namespace becomes an object, and the
unnamed one's features stand at the top. Costs of bandit examples become rewards, negated.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from regretless.files.rows import Rows
from regretless.files.source import LineError, Source
from regretless.files.sparse import checked, read_lines, scanned
from regretless.files.values import number, opening, shown, single_label

_UNSUPPORTED = {
    "ccb": "conditional contextual bandit (ccb) examples",
    "slates": "slates examples",
    "ca": "continuous actions (ca)",
}


class _Line(NamedTuple):
    number: int
    head: bytes
    features: bytes


def recognises(lines: list[str]) -> bool:
    """Most lines have a bar, and it is not a table's delimiter or a part of one of its cells."""
    heads = [line.partition("|")[0] for line in lines if "|" in line]
    spaced = any(not head or head[-1].isspace() or " " in head for head in heads)
    in_a_cell = "|" not in lines[0] and any(mark in lines[0] for mark in ",;\t")
    is_table = len({line.count("|") for line in lines}) == 1 and not any(
        letter.isdigit() or letter in " :" for letter in lines[0]
    )
    return 2 * len(heads) > len(lines) and not in_a_cell and (spaced or not is_table)


def read(source: Source) -> Iterator[Rows]:
    multiline = source.options.multiline
    if multiline is None:
        multiline = _looks_multiline(source)
    if not multiline:
        return read_lines(source, scanned(source, is_vw=True), partial(_label, source=source))
    if source.task not in _MULTILINE:
        raise source.error(f"the task {source.task} has no examples of several lines")
    return source.transcode(_groups(source), _MULTILINE[source.task])


def _words(head: str) -> list[str]:
    before, _, after = head.strip().partition("\t")
    words = (after or before).split()  # VW discards what stands before a tab
    if len(words) > 1 and words[0] in _UNSUPPORTED and not words[1][0].isdigit():
        raise ValueError(f"{_UNSUPPORTED[words[0]]} are not supported")
    return words


def _label(head: str, source: Source) -> dict[str, Any]:
    words, task = _words(head), source.task
    if task == "bandit":
        return _bandit_label(words, source)
    if not words:
        return {}
    if task == "cost_sensitive":
        costs = _costs(words)
        known = {name: cost for name, cost in costs.items() if cost is not None}
        listed = {"candidates": list(costs)} if len(known) < len(costs) else {}
        return {"costs": known, **listed} if known else listed
    if task == "multilabel":
        if len(words) > 1 or ":" in head:
            raise ValueError(f"expected labels such as 0,3,7, not {shown(head)}")
        return {"labels": list(dict.fromkeys(filter(None, words[0].split(","))))}
    fields = {"label": single_label(words[0], task)}
    if len(words) > (2 if task == "multiclass" else 3):
        raise ValueError(f"{shown(head)} is too long for a label; a tag starts with '")
    if len(words) > 1:
        fields["weight"] = number(words[1], "importance")
    if len(words) > 2 and number(words[2], "initial prediction"):
        raise ValueError("an initial prediction (a label's third number) is not supported")
    return fields


def _costs(words: list[str]) -> dict[str, float | None]:
    costs: dict[str, float | None] = {}
    for word in words:
        name, _, cost = word.partition(":")
        if name in costs:
            raise ValueError(f"the class {shown(name)} is listed twice")
        costs[name] = number(cost, "cost") if cost else None
    return costs


def _outcome(words: list[str]) -> dict[str, Any]:
    """The fields for the one `action:cost:probability` among `words`, if there is one."""
    taken = [word.split(":") for word in words if ":" in word]
    if not taken:
        return {}
    if len(taken) > 1 or len(taken[0]) != 3:
        raise ValueError(f"expected one action:cost:probability, not {shown(' '.join(words))}")
    action, cost, probability = taken[0]
    return {
        "action": action,
        "probability": number(probability, "probability"),
        "reward": 0.0 - number(cost, "cost"),
    }


def _bandit_label(words: list[str], source: Source) -> dict[str, Any]:
    outcome = _outcome(words)
    if any(":" not in word for word in words):
        return {"actions": [word.partition(":")[0] for word in words], **outcome}
    if not source.options.actions:
        raise ValueError("the line does not list the actions; give them with --actions")
    return {"actions": list(source.options.actions), **outcome}


def _looks_multiline(source: Source) -> bool:
    if source.task not in ("bandit", "cost_sensitive"):
        return source.task == "sequence"
    groups = [
        [line.partition("|")[0].split() for line in lines]
        for filled, lines in groupby(source.sample, lambda line: bool(line.strip()))
        if filled
    ]
    if any(head[:1] == ["shared"] for group in groups for head in group):
        return True
    labels = [[sum(":" in word for word in head) for head in group] for group in groups]
    if source.task == "bandit":
        return (
            not source.options.actions
            and all(sum(group) <= 1 for group in labels)
            and any(len(group) > 1 for group in labels)
        )
    # One cost a line teaches nothing unless the lines are alternatives.
    return all(max(group) <= 1 for group in labels) and sum(len(g) > 1 for g in labels) > (
        0 if len(source.sample) < 100 else 1
    )


def _groups(source: Source) -> Iterator[tuple[int, list[_Line]]]:
    lines = (
        _Line(line, head, features)
        for block in scanned(source, is_vw=True)
        for line, (head, features) in enumerate(zip(block.heads, block.features), block.line)
    )
    for filled, members in groupby(lines, lambda line: bool(line.features)):
        if filled:
            group = list(members)
            yield group[0].number, group


def _with_actions(
    group: list[_Line], read_action: Callable[[list[str], int, dict[str, Any]], str]
) -> bytes:
    """An example of one line an action. `read_action` gives its id and adds to the fields."""
    shared = b"{}}"
    actions: list[bytes] = []
    fields: dict[str, Any] = {}
    for line in group:
        try:
            features, words = checked(line.features), _words(line.head.decode())
            if words[:1] != ["shared"]:
                name = read_action(words, len(actions), fields)
                actions.append(opening({"id": name}) + features)
            elif line is group[0]:
                shared = features
            else:
                raise ValueError("a shared line must come first; is a blank line missing?")
        except ValueError as error:
            raise LineError(error, line.number) from None
    if not actions:
        raise ValueError("a shared line has no actions after it")
    return opening({"actions": msgspec.Raw(b"[%b]" % b",".join(actions)), **fields}) + shared


def _bandit_action(words: list[str], position: int, fields: dict[str, Any]) -> str:
    if outcome := _outcome(words):
        if fields:
            raise ValueError("a second action has a cost; is a blank line missing?")
        fields.update(outcome, action=str(position))
    return str(position)


def _costed_action(words: list[str], position: int, fields: dict[str, Any]) -> str:
    if words and words[0].partition(":")[0] == "label":
        raise ValueError("label definitions (lines that start with `label`) are not supported")
    if len(words) > 1:
        raise ValueError("an action's line takes one class:cost; see --no-multiline")
    name, cost = _costs(words).popitem() if words else (str(position), None)
    if cost is not None:
        fields.setdefault("costs", {})[name] = cost
    return name


def _sentence(group: list[_Line]) -> bytes:
    tokens: list[str] = []
    labels: list[str] = []
    for line in group:
        try:
            features = msgspec.json.decode(checked(line.features)[:-1])
            while len(features) == 1 and isinstance(inner := next(iter(features.values())), dict):
                features = inner
            words = _words(line.head.decode())
            if list(features.values()) != [1] or len(words) > 1:
                raise ValueError("a token is one word: features or weights on it are not supported")
        except ValueError as error:
            raise LineError(error, line.number) from None
        tokens += features
        labels += words
    if 0 < len(labels) < len(tokens):
        raise ValueError("only some of the sentence's tokens have a label")
    return msgspec.json.encode({"tokens": tokens, **({"labels": labels} if labels else {})})


_MULTILINE: dict[str, Callable[[list[_Line]], bytes]] = {
    "bandit": partial(_with_actions, read_action=_bandit_action),
    "cost_sensitive": partial(_with_actions, read_action=_costed_action),
    "sequence": _sentence,
}
