"""A comparison in the words of `stats.lift`."""

from collections.abc import Mapping
from typing import Any

from regretless_service.stats.lift.comparison import Comparison
from regretless_service.stats.lift.inference import Difference, Interval, Sums

ALPHA = 0.05
"""The chance of a false finding: in the whole, among the outcomes, and among the segments."""


def finding(
    comparison: Comparison,
    worths: Mapping[str, float],
    alpha: float,
    sign: float = 1.0,
    segment: int = 0,
) -> dict[str, Any]:
    """Of the sum of worth × outcome. With a `sign` of -1, less of that is better."""
    model, holdout = comparison.sums(worths, segment)
    absolute = relative = Interval()
    verdict, needed = "too_early", None
    if difference := Difference.of(model, holdout, alpha):
        doubt = comparison.doubt(difference, list(worths))
        absolute, relative = difference.absolute(doubt), difference.relative(doubt)
        if absolute.lower is not None and absolute.upper is not None:
            if absolute.lower > 0 or absolute.upper < 0:
                verdict, needed = "better" if sign * absolute.lower > 0 else "worse", 0
            elif growth := difference.growth_needed():
                subjects = model.subjects.sum() + holdout.subjects.sum()
                needed = max(int(float(f"{subjects * (growth - 1):.2g}")), 1)
    return {
        "verdict": verdict,
        "detail": _detail(verdict, absolute, relative, needed),
        "relative": relative._asdict(),
        "absolute": absolute._asdict(),
        "groups": {"model": _figures(model), "holdout": _figures(holdout)},
        "needed": needed,
    }


def _figures(sums: Sums) -> dict[str, Any]:
    subjects, total = round(sums.subjects.sum()), float(sums.values.sum())
    return {"subjects": subjects, "total": total, "mean": total / subjects if subjects else None}


def _detail(verdict: str, absolute: Interval, relative: Interval, needed: int | None) -> str:
    if absolute.lower is None:
        return "Too few subjects have had a reward to compare the model with its holdout."
    if relative.lower is None:
        size = "{:+.3g} for each subject, between {:+.3g} and {:+.3g}".format(*absolute)
    else:
        size = "{:+.1%}, between {:+.1%} and {:+.1%}".format(*relative)
    if verdict == "too_early":
        return (
            f"Too early to tell: against the holdout it is {size}. A verdict takes about "
            f"{needed:,} more subjects."
        )
    return f"The model does {verdict} than the baseline: against the holdout it is {size}."
