"""Regression on standardised labels: the learner fits (y - μ)/σ, and the answer is μ + σ·f(x).

μ and σ are the running mean and deviation of the labels, so one learning rate suits prices in
millions and shares of a percent alike.

Guarantee: predictions shift and scale exactly as the labels do.
Cost: one base prediction, and one update.
Source: West, Updating Mean and Variance Estimates (1979), for the running moments.
"""

import math

from regretless.features.example import Example
from regretless.layer import Layer
from regretless.learners.interface import Regressor


class Standardized(Layer):
    base: Regressor
    total: float
    mean: float
    variance: float

    def predict(self, example: Example, instance: int) -> float:
        return self.mean + math.sqrt(self.variance) * self.base.predict(example, instance)

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float:
        mean, deviation = self.mean, math.sqrt(self.variance)
        if weight > 0.0:
            self.total += weight
            share, offset = weight / self.total, target - self.mean
            self.mean += share * offset
            self.variance = (1.0 - share) * (self.variance + share * offset**2)
        standard = (target - self.mean) / math.sqrt(self.variance) if self.variance > 0.0 else 0.0
        return mean + deviation * self.base.learn(example, instance, standard, weight)
