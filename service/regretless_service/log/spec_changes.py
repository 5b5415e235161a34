"""Changing a part of a spec, and telling what changed."""

from collections.abc import Mapping
from typing import Any

from regretless.errors import pointer_to
from regretless.inputs.requests import PLAIN
from regretless_service.log.spec_fields import Rewards
from regretless_service.log.specs import Spec, fill

_USUAL = Rewards().window_seconds


def patched(spec: Spec, patch: Mapping[str, Any]) -> Spec:
    """`spec` with a part changed: objects merge, and any other value replaces.

    A plain model that gains outcomes keeps its reward as one of them, and `rewards` still sets it.
    """
    old, rewards = spec.flat(), patch.get("rewards")
    if isinstance(patch.get("outcomes"), dict) and patch["outcomes"] and not spec.outcomes:
        old["outcomes"] = {PLAIN: {}}
    elif PLAIN in spec.outcomes and isinstance(rewards, dict):
        old["outcomes"][PLAIN] |= rewards
    if patch.get("accuracy") and "accuracy" not in old and spec.rewards.window_seconds == _USUAL:
        del old["rewards"]["window_seconds"]  # People take longer to label than that.
    merged = _merged(old, patch)
    if isinstance(rewards, dict) and rewards.get("aggregate") in ("sum", "max"):
        merged["rewards"]["learn_at"] = rewards.get("learn_at")  # Left out, it follows from them.
    return fill(merged)


def _merged(old: Any, patch: Any) -> Any:
    """A layer that gets another name does not keep the parameters of the one that it replaces."""
    if not (isinstance(old, dict) and isinstance(patch, dict)):
        return patch
    if isinstance(old.get("name"), str) and patch.get("name", old["name"]) != old["name"]:
        return patch
    return old | {key: _merged(old.get(key), value) for key, value in patch.items()}


def differences(old: Any, new: Any, pointer: str = "") -> list[dict[str, Any]]:
    """Each value that differs between two specs as clients see them, by its JSON Pointer."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [{"pointer": pointer, "from": old, "to": new}]
    return [
        difference
        for key in old | new
        for difference in differences(old.get(key), new.get(key), pointer + pointer_to(key))
    ]
