"""The units of each sub-model's targets, which nothing else in the learner depends on."""

import math

from regretless.native import Doubles, Struct, grown

_WEIGHT, _ORIGIN, _MEAN, _VARIANCE, _NOISE, _LOWEST, _HIGHEST, _WIDTH = range(8)
_MEMORY = 2000.0
_LEAK = 1e-3
_SLACK = 2.0


class Targets(Struct):
    """The weights model a target's offset from the first one seen, and their variances are
    multiples of the noise variance σ². So predictions shift and scale exactly as targets do.
    """

    table: Doubles

    def is_known(self, instance: int) -> bool:
        return instance * _WIDTH < len(self.table) - _WIDTH + 1 and bool(
            self.table[instance * _WIDTH + _WEIGHT] > 0.0
        )

    def units(self, instance: int) -> tuple[float, float]:
        """The origin and σ². While all targets have been equal, σ² is 0."""
        if not self.is_known(instance):
            return 0.0, 0.0
        return self.table[instance * _WIDTH + _ORIGIN], self.table[instance * _WIDTH + _NOISE]

    def span(self, instance: int) -> float:
        """The range of the targets; while they have all been equal, their size or else 1."""
        if not self.is_known(instance):
            return 1.0
        lowest, highest = self.table[instance * _WIDTH + _LOWEST :][:2]
        return float(highest - lowest if highest > lowest else abs(highest) if highest else 1.0)

    def confine(self, instance: int, mean: float) -> float:
        """No mean lies outside the range of the targets. A trace of the excess keeps the order."""
        if not self.is_known(instance):
            return mean
        at = instance * _WIDTH
        nearest = min(max(mean, self.table[at + _LOWEST]), self.table[at + _HIGHEST])
        return float(nearest + _LEAK * (mean - nearest))

    def observe(
        self, instance: int, target: float, weight: float, predicted: float, variance: float
    ) -> tuple[float, float]:
        """Take a target and its prediction, whose expected squared error is σ²·`variance`.

        Returns the error, and the same in deviations: its own, or the targets' if that is larger,
        so that the rare mistakes of a model that is almost always right do not look like a change.

        A prediction counts as at most two of its deviations beyond the extreme targets. As under a
        hinge loss, easy examples then do not spend the weights that hard ones need. With no slack,
        a click rate that chance had put below zero would stay there.

        """
        self.table = grown(self.table, (instance + 1) * _WIDTH)
        row = self.table[instance * _WIDTH :]
        if row[_WEIGHT] == 0.0:
            row[_ORIGIN] = row[_MEAN] = row[_LOWEST] = row[_HIGHEST] = target
        row[_LOWEST], row[_HIGHEST] = min(row[_LOWEST], target), max(row[_HIGHEST], target)
        slack = _SLACK * math.sqrt(row[_NOISE] * (variance - 1.0))
        error = target - min(max(predicted, row[_LOWEST] - slack), row[_HIGHEST] + slack)
        row[_WEIGHT] = min(row[_WEIGHT], _MEMORY) + weight
        share, offset = weight / row[_WEIGHT], target - row[_MEAN]
        row[_MEAN] += share * offset
        row[_VARIANCE] = (1.0 - share) * (row[_VARIANCE] + share * offset * offset)
        row[_NOISE] += share * (error * error / variance - row[_NOISE])
        spread = max(row[_VARIANCE], row[_NOISE] * variance)
        return error, (error / math.sqrt(spread) if spread > 0.0 else 0.0)
