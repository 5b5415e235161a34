"""Vowpal Wabbit's text format: `label 'tag |namespace:scale name:value name |other …`.

The model's task decides how a label is read. A named namespace becomes an object, and the
unnamed one's features stand at the top. Costs of bandit examples become rewards, negated.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

import msgspec

from regretless.files import vw_slots
from regretless.files.rows import Rows
from regretless.files.source import LineError, Source
from regretless.files.sparse import Line, checked, read_lines, scanned
from regretless.files.values import number, opening, shown

_UNSUPPORTED = {
    "ccb": "`ccb` lines need the task bandit, and an example of such lines only",
    "slates": "`slates` examples, with one cost for all slots, are not supported",
    "ca": "continuous actions (`ca`) are not supported",
}
_OTHER_COSTS = "a bandit learns only the cost of the action taken; the others' are left out"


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
    if fields_of := line_labels(source):
        return read_lines(source, scanned(source.blocks(), is_vw=True), fields_of)
    if source.task not in _MULTILINE:
        raise source.error(f"the task {source.task} has no examples of several lines")
    return source.transcode(_groups(source), _MULTILINE[source.task])


def line_labels(source: Source) -> Callable[[str], dict[str, Any]] | None:
    """From the head of a line to its fields, unless an example has several lines."""
    multiline = source.options.multiline
    if _looks_multiline(source) if multiline is None else multiline:
        return None
    if source.task == "bandit" and _is_for_eval(source):
        source.note("the labels are those of VW's --eval: the action before each is left out")
        return lambda head: _bandit_label(_words(head)[1:], source)
    return partial(_label, source=source)


def _is_for_eval(source: Source) -> bool:
    """Whether each label starts with another policy's choice, as in `2 1:1:0.5`.

    It could list the actions 2 and 1. But then some list starts with the action that was taken,
    none repeats an action, and they are in order.
    """
    heads = [line.partition("|")[0].split() for line in source.sample]
    labels = [head for head in heads if any(word.count(":") == 2 for word in head)]
    if any(":" in head[0] for head in labels):
        return False
    names = [[word.partition(":")[0] for word in head if word[0] != "'"] for head in labels]
    pairs = [each for each in names if len(each) == 2 and all(map(str.isdecimal, each))]
    return (
        any(first in rest for first, *rest in names)
        or any(int(first) > int(second) for first, second in pairs)
        or (len(source.options.actions) > 2 and 0 < len(pairs) == len(names))
    )


def _words(head: str) -> list[str]:
    before, _, after = head.strip().partition("\t")
    words = (after or before).split()  # VW discards what stands before a tab
    if len(words) > 1 and words[0] in _UNSUPPORTED and not words[1][0].isdigit():
        raise ValueError(_UNSUPPORTED[words[0]])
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
    fields = {"label": source.label(words[0])}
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
    if not any(":" in word for word in words):
        return {}
    taken = [word.split(":") for word in words if word.count(":") > 1]
    if len(taken) > 1:  # A probability of 0 says that an action was not taken.
        taken = [parts for parts in taken if number(parts[2], "probability")]
    if len(taken) != 1 or len(taken[0]) != 3:
        raise ValueError(f"expected one action:cost:probability, not {shown(' '.join(words))}")
    action, cost, probability = taken[0]
    return {
        "action": action,
        "probability": number(probability, "probability"),
        "reward": 0.0 - number(cost, "cost"),
    }


def _bandit_label(words: list[str], source: Source) -> dict[str, Any]:
    outcome = _outcome(words)
    costed = [word.split(":") for word in words if ":" in word]
    for _, cost, *_ in costed:
        number(cost, "cost")
    if len(costed) > 1:
        source.note(_OTHER_COSTS)
    if len(words) > 1 or len(costed) < len(words):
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
    if any(head[:1] in (["shared"], ["ccb"]) for group in groups for head in group):
        return True
    labels = [[sum(":" in word for word in head) for head in group] for group in groups]
    if source.task == "bandit":
        labels = [[sum(w.count(":") > 1 for w in head) for head in group] for group in groups]
        return (
            not source.options.actions
            and all(sum(group) <= 1 for group in labels)
            and any(len(group) > 1 for group in labels)
        )
    # One cost a line teaches nothing unless the lines are alternatives.
    return all(max(group) <= 1 for group in labels) and sum(len(g) > 1 for g in labels) > (
        0 if len(source.sample) < 100 else 1
    )


def _groups(source: Source) -> Iterator[tuple[int, list[Line]]]:
    lines = (
        Line(line, head, features)
        for block in scanned(source.blocks(), is_vw=True)
        for line, (head, features) in enumerate(zip(block.heads, block.features), block.line)
    )
    for filled, members in groupby(lines, lambda line: bool(line.features)):
        if filled:
            group = list(members)
            yield group[0].number, group


def _with_actions(
    group: list[Line], read_action: Callable[[list[str], int, dict[str, Any]], str]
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


def _decision(group: list[Line]) -> bytes | list[bytes]:
    if group[0].head.startswith(b"ccb "):
        return vw_slots.examples(group)
    return _with_actions(group, _bandit_action)


def _bandit_action(words: list[str], position: int, fields: dict[str, Any]) -> str:
    if any(word.count(":") > 1 for word in words) and (outcome := _outcome(words)):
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


def _sentence(group: list[Line]) -> bytes:
    tokens: list[str | dict[str, Any]] = []
    labels: list[str] = []
    for line in group:
        try:
            tokens.append(_token(msgspec.json.decode(checked(line.features)[:-1])))
            if len(words := _words(line.head.decode())) > 1:
                raise ValueError("a token has one label, and no weight")
        except ValueError as error:
            raise LineError(error, line.number) from None
        labels += words
    if 0 < len(labels) < len(tokens):
        raise ValueError("only some of the sentence's tokens have a label")
    return msgspec.json.encode({"tokens": tokens, **({"labels": labels} if labels else {})})


def _token(features: dict[str, Any]) -> str | dict[str, Any]:
    """A token with one feature is that word."""
    inner = features
    while len(inner) == 1 and isinstance(value := next(iter(inner.values())), dict):
        inner = value
    return next(iter(inner)) if list(inner.values()) == [1] else features


_MULTILINE: dict[str, Callable[[list[Line]], bytes | list[bytes]]] = {
    "bandit": _decision,
    "cost_sensitive": partial(_with_actions, read_action=_costed_action),
    "sequence": _sentence,
}
