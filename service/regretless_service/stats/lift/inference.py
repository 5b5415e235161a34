"""The difference between two groups' means, with an interval that holds at every look.

Subjects are hashed into buckets, and a bucket keeps sums: subjects n, a covariate x that was known
before their first decision, and values y. Buckets are independent however alike a subject's visits
are. In each group, with ȳ = Σy/Σn and x̄ likewise:

    r = (y - ȳ·n) - β·(x - x̄·n), for the β of least squares
    mean = ȳ - β·(x̄ - x̄ of both groups);    its variance is Σr²/(Σn)²

Where few values make up a group's Σr², as with rare purchases in a small holdout, a low mean comes
with a low variance. So that is shrunk towards the variance of both groups together.

A difference d of variance V excludes 0 once this likelihood ratio reaches 1/α:

    mean over τ of √(V/(V + τ²)) · exp(d²τ² / (2V·(V + τ²)))

The two τ are the sizes of gain that it is quickest to find: 11% and 33% of the mean. The relative
interval is Fieller's, so it excludes 0 just when the absolute one does.

Guarantee: asymptotically, the chance that the interval ever misses the truth is at most α.
Source: Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas, Time-uniform Central Limit Theory and
Asymptotic Confidence Sequences (2024); Deng, Xu, Kohavi and Walker, Improving the Sensitivity of
Online Controlled Experiments by Utilizing Pre-Experiment Data (2013).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FEWEST_SUBJECTS = 30
"""In each group."""
_FEWEST_VALUES = 3.0
"""That the smaller group is expected to have, of those which make up the variance."""
_TRUSTED_VALUES = 10.0
_GAINS = (0.11, 0.33)
_NEAREST, _FARTHEST = 1.1, 1e6
"""A forecast lies between these multiples of the subjects so far."""


class Sums(NamedTuple):
    """One group's, for each bucket."""

    subjects: Floats
    covariate: Floats
    values: Floats


class Interval(NamedTuple):
    """An end that is None is not bounded yet."""

    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None


class _Fit(NamedTuple):
    subjects: float
    mean: float
    covariate: float
    slope: float
    variance: float
    """For one subject."""
    values: float
    """About how many buckets make that up."""


class Difference(NamedTuple):
    """The adjusted means of the model's group and the holdout, with their variances."""

    model: float
    holdout: float
    model_variance: float
    holdout_variance: float
    scale: float
    """What the gains that it looks for are shares of. 0 while too little is known."""
    alpha: float

    @classmethod
    def of(cls, model: Sums, holdout: Sums, alpha: float) -> "Difference | None":
        if not (model.subjects.any() and holdout.subjects.any()):
            return None
        unit = float(max(np.abs(model.values).max(), np.abs(holdout.values).max())) or 1.0
        fits = [_fit(each, unit) for each in (model, holdout)]
        subjects = sum(each.subjects for each in fits)

        def pooled(part: Callable[[_Fit], float]) -> float:
            return sum(each.subjects * part(each) for each in fits) / subjects

        mean, covariate = pooled(lambda each: each.mean), pooled(lambda each: each.covariate)
        variance = pooled(lambda each: each.variance + (each.mean - mean) ** 2)
        means, variances = [], []
        for each in fits:
            means.append(unit * (each.mean - each.slope * (each.covariate - covariate)))
            trust = each.values / (each.values + _TRUSTED_VALUES)
            own = trust * each.variance + (1.0 - trust) * variance
            variances.append(unit**2 * own / each.subjects)
        fewest = min(each.subjects for each in fits)
        values = sum(each.values for each in fits) * fewest / subjects
        is_varied = any(each.variance for each in fits)
        is_known = fewest >= FEWEST_SUBJECTS and (values >= _FEWEST_VALUES or not is_varied)
        deviation = math.sqrt(variance) if is_known and min(variances) > 0.0 else 0.0
        scale = unit * min(max(abs(mean), deviation / 20), deviation)
        return cls(means[0], means[1], variances[0], variances[1], scale, alpha)

    @property
    def estimate(self) -> float:
        return self.model - self.holdout

    @property
    def deviation(self) -> float:
        return math.sqrt(self.model_variance + self.holdout_variance)

    def reach(self, growth: float = 1.0) -> float:
        """The interval's half width in deviations, once there are `growth` times the subjects."""
        ratios = [growth * (gain * self.scale / self.deviation) ** 2 for gain in _GAINS]
        terms = [(ratio / (1.0 + ratio) / 2, math.log1p(ratio) / 2) for ratio in ratios]
        needed = math.log(len(terms) / self.alpha)

        def excess(square: float) -> float:
            return math.log(sum(math.exp(slope * square - cost - needed) for slope, cost in terms))

        high = min((needed + cost) / slope for slope, cost in terms)
        return math.sqrt(_root(excess, 0.0, high))

    def absolute(self, doubt: float = 0.0) -> Interval:
        """`doubt` widens it on both sides."""
        if not self.scale:
            return Interval(self.estimate)
        radius = self.reach() * self.deviation + doubt
        return Interval(self.estimate, self.estimate - radius, self.estimate + radius)

    def relative(self, doubt: float = 0.0) -> Interval:
        """The difference as a share of the size of the holdout's mean."""
        if not self.holdout:
            return Interval()
        estimate = self.estimate / abs(self.holdout)
        if not self.scale:
            return Interval(estimate)
        ratio, square = (
            self.model / self.holdout,
            ((self.reach() + doubt / self.deviation) / self.holdout) ** 2,
        )
        blur, model_blur = square * self.holdout_variance, square * self.model_variance
        if blur >= 1.0:  # The holdout's mean may be 0, so the gain may be any multiple of it.
            return Interval(estimate)
        radius = math.sqrt(ratio**2 * blur + model_blur * (1.0 - blur))
        ends = ((ratio + side * radius) / (1.0 - blur) - 1.0 for side in (-1, 1))
        return Interval(estimate, *sorted(math.copysign(1.0, self.holdout) * end for end in ends))

    def growth_needed(self) -> float | None:
        """By what factor the subjects must grow for a verdict, if the difference is as it seems.

        Its size is the root mean square of what it may be, so one that is lost in the noise counts
        as that large, or no forecast would end.
        """
        if not self.scale:
            return None
        size = math.hypot(self.estimate / self.deviation, 1.0)

        def excess(logarithm: float) -> float:
            return size * math.exp(logarithm / 2) - self.reach(math.exp(logarithm))

        return math.exp(_root(excess, math.log(_NEAREST), math.log(_FARTHEST)))


def _fit(sums: Sums, unit: float) -> _Fit:
    subjects, values = float(sums.subjects.sum()), sums.values / unit
    mean, covariate = float(values.sum()) / subjects, float(sums.covariate.sum()) / subjects
    residuals, spread = values - mean * sums.subjects, sums.covariate - covariate * sums.subjects
    buckets, slope = int(np.count_nonzero(sums.subjects)), 0.0
    size, noise = float(np.abs(spread).max()), 1e-9 * float(np.abs(sums.covariate).max())
    if size > noise and buckets >= FEWEST_SUBJECTS:
        spread = spread / size
        # One bucket with a far covariate would be fitted by itself, and lose its variance.
        if (power := float(spread @ spread)) >= 10.0:
            slope = float(spread @ residuals) / power
            residuals, slope = residuals - slope * spread, slope / size
    squares = residuals**2
    if (total := float(squares.sum())) < 1e-20:
        return _Fit(subjects, mean, covariate, slope, 0.0, 0.0)
    variance = total / subjects * buckets / max(buckets - 4, 1)
    return _Fit(subjects, mean, covariate, slope, variance, total**2 / float(squares @ squares))


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0.0 else (low, middle)
    return high
