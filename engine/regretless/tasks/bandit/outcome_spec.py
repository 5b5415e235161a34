"""A bandit spec's `outcomes` and `max_share`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from regretless.errors import SpecError, pointer_to
from regretless.inputs.limits import LARGEST_NUMBER
from regretless.inputs.requests import PLAIN, Number, convert
from regretless.tasks.bandit.rewards import settle_range

MOST_OUTCOMES, MOST_CAPS = 8, 100

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_NEED_EVERY_ACTION = ("ips", "dr", "offset_tree")

Amount = Annotated[float, Meta(ge=1 / LARGEST_NUMBER, le=LARGEST_NUMBER)]
Share = Annotated[float, Meta(ge=1e-6, le=1)]


class Budget(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What an outcome may add up to: on average for a decision, or in a UTC day."""

    per_decision: Amount | None = None
    per_day: Amount | None = None


class _Outcome(Struct, forbid_unknown_fields=True):
    worth: Number = 1.0
    range: Any = None
    budget: Budget | None = None
    late: bool = False
    """Whether its successes and its failures are learned at different times, and in bursts."""


def settle_outcomes(given: Mapping[str, Any], spec: Mapping[str, Any]) -> dict[str, Any]:
    """What a completed spec holds of these two fields: nothing, unless they name something."""
    outcomes = {name: _outcome(name, each) for name, each in _named(given, "outcomes").items()}
    caps = {
        str(action): convert(share, Share, pointer_to("max_share", action))
        for action, share in _named(given, "max_share").items()
    }
    if len(outcomes) > MOST_OUTCOMES:
        raise SpecError(f"a model may have at most {MOST_OUTCOMES} outcomes", "/outcomes")
    if len(caps) > MOST_CAPS:
        raise SpecError(f"at most {MOST_CAPS} actions may have a cap", "/max_share")
    if outcomes and (reduction := spec["reduction"]["name"]) in _NEED_EVERY_ACTION:
        detail = (
            f"`{reduction}` learns from actions that were not shown, which outcomes do not keep"
        )
        raise SpecError(f"{detail}: use `dm` or `mtr`", "/reduction")
    if (outcomes or caps) and spec["explore"]["name"] == "cover":
        raise SpecError("`cover` cannot weigh outcomes or caps: use another explorer", "/explore")
    named = {"outcomes": outcomes, "max_share": caps}
    return {field: dict(sorted(each.items())) for field, each in named.items() if each}


def outcomes_of(spec: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Those of a completed spec. One that names none has its plain reward."""
    plain = {"worth": 1.0, "range": spec.get("rewards", {}).get("range"), "budget": None}
    return spec.get("outcomes") or {PLAIN: plain}


def is_success(spec: Mapping[str, Any], values: Mapping[str, float | None]) -> bool:
    """Whether an outcome that is worth something is above 0."""
    known = outcomes_of(spec)
    return any(known[name]["worth"] > 0 < (values[name] or 0) for name in known.keys() & values)


def is_blended(spec: Mapping[str, Any]) -> bool:
    """Whether a completed spec needs a sub-model for each outcome."""
    return "outcomes" in spec or "max_share" in spec


def _named(given: Mapping[str, Any], field: str) -> dict[Any, Any]:
    """An entry that is null is absent."""
    named = given.get(field, {})
    if not isinstance(named, Mapping):
        example = '{"click": {"worth": 0.05}}' if field == "outcomes" else '{"sports": 0.2}'
        raise SpecError(f"give an object, such as {example}", f"/{field}")
    return {name: each for name, each in named.items() if each is not None}


def _outcome(name: Any, given: Any) -> dict[str, Any]:
    pointer = pointer_to("outcomes", str(name)[:80])
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise SpecError(f"an outcome's name must match {_NAME.pattern}", pointer)
    outcome = convert(given, _Outcome, pointer)
    budget = msgspec.to_builtins(outcome.budget)
    if budget is not None and len(budget) != 1:
        raise SpecError("give either `per_decision` or `per_day`", f"{pointer}/budget")
    ends = settle_range(outcome.range, f"{pointer}/range")
    late = {"late": True} if outcome.late else {}
    return {"worth": outcome.worth, "range": ends, "budget": budget} | late
