"""When the verdict comes, looking after every thousand subjects."""

import numpy as np

from bench.quality.holdout.audience import OUTCOME, Earnings, clicks, looks, returning, revenue
from bench.tables import header, row
from regretless_service.stats.lift.comparison import Comparison
from regretless_service.stats.lift.findings import ALPHA, finding
from regretless_service.stats.lift.inference import Difference

SEGMENTS = 20


def first_verdict(
    earnings: Earnings, gain: float, subjects: int, seed: int
) -> tuple[str, float, dict[int, int]]:
    """The verdict, its subjects, and at each look before it the total that was forecast."""
    forecasts = {}
    for count, comparison in looks(earnings, gain, subjects, seed):
        found = finding(comparison, OUTCOME, ALPHA)
        if found["verdict"] != "too_early":
            return found["verdict"], count, forecasts
        if found["needed"]:
            forecasts[count] = count + found["needed"]
    return "too_early", np.inf, forecasts


def _is_found(comparison: Comparison, alpha: float, segment: int = 0) -> bool:
    """No interval is narrower than 2.5 deviations, which spares most looks the wording."""
    difference = Difference.of(*comparison.sums(OUTCOME, segment), alpha)
    if not difference or abs(difference.estimate) <= 2.5 * difference.deviation:
        return False
    return bool(finding(comparison, OUTCOME, alpha, segment=segment)["verdict"] != "too_early")


def _subjects_needed(earnings: Earnings, gain: float, most: int, seed: int) -> float:
    found = (count for count, each in looks(earnings, gain, most, seed) if _is_found(each, ALPHA))
    return next(found, np.inf)


def power(runs: int) -> None:
    marks = (100_000, 200_000, 300_000, 500_000)
    header("% of runs `better`, a gain of 20%", *(f"by {each:,}" for each in marks))
    errors = {}
    for name, earnings in (("clicks", clicks()), ("revenue", revenue())):
        found = [first_verdict(earnings, 0.2, 3_000_000, seed) for seed in range(runs)]
        counts = np.array([count if word == "better" else np.inf for word, count, _ in found])
        row(name, *(np.mean(counts <= each) for each in marks))
        errors[name] = [
            forecasts[quarter] / count
            for _, count, forecasts in found
            if count < np.inf and (quarter := round(count / 4, -3)) in forecasts
        ]
    header("forecast at a quarter of the way ÷ truth", "quartile", "median", "quartile")
    for name, ratios in errors.items():
        cells = " | ".join(f"{each:.2f}" for each in np.percentile(ratios, [25, 50, 75]))
        print(f"| {name} | {cells} |")


def false_verdicts(runs: int, subjects: int = 300_000) -> None:
    header("% of runs with any verdict, no true difference", "overall", f"{SEGMENTS} segments")
    kinds = {"clicks": clicks(), "revenue": revenue(), "returning subjects": returning}
    for name, earnings in kinds.items():
        overall = [_subjects_needed(earnings, 0.0, subjects, seed) < np.inf for seed in range(runs)]
        parts = [_any_segment(earnings, subjects, seed) for seed in range(runs)]
        row(name, np.mean(overall), np.mean(parts))


def _any_segment(earnings: Earnings, subjects: int, seed: int) -> bool:
    return any(
        _is_found(comparison, ALPHA / SEGMENTS, segment)
        for _, comparison in looks(earnings, 0.0, subjects, seed, segments=SEGMENTS)
        for segment in range(1, SEGMENTS + 1)
    )


def traffic(runs: int) -> None:
    """The median subjects to a verdict, by rate and gain."""
    gains = (0.05, 0.1, 0.2, 0.5)
    header("subjects to a verdict", *(f"gain of {each:.0%}" for each in gains))
    kinds = {f"{rate:.1%} click": clicks(rate) for rate in (0.3, 0.1, 0.02, 0.005)}
    for name, earnings in (kinds | {"2% buy, revenue": revenue()}).items():
        cells = []
        for gain in gains:
            median = np.median(
                [_subjects_needed(earnings, gain, 5_000_000, n) for n in range(runs)]
            )
            cells.append(f"{float(f'{median:.2g}'):,.0f}" if median < np.inf else "over 5,000,000")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
