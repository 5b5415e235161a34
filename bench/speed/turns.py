"""Fair turns, and how their results are shown."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any


def in_turns(runs: Mapping[Any, Callable[[], Any]], repeats: int) -> dict[Any, list[Any]]:
    """Each run's results. The order is reversed every time, so a drift favours nobody."""
    results: dict[Any, list[Any]] = {name: [] for name in runs}
    for repeat in range(repeats):
        for name in list(runs)[:: -1 if repeat % 2 else 1]:
            results[name].append(runs[name]())
    return results


def spread(values: Sequence[float], form: str = ",.0f") -> str:
    return f"{median(values):{form}} ({min(values):{form}}–{max(values):{form}})"


def ratio(ours: list[float], theirs: list[float]) -> str:
    """The median over the pairs of runs."""
    return f"{median(one / other for one, other in zip(ours, theirs)):.2f}×"


def table(*rows: list[str]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(row) + " |")
