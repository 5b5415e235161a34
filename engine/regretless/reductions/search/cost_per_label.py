"""Cost-sensitive one-against-all: a regressor for each label estimates what choosing it saves.

With costs c between c₋ and c₊, label a learns the target (c₊ - cₐ)/(c₊ - c₋) with the weight
c₊ - c₋. The minimiser is E[c₊ - cₐ]/E[c₊ - c₋], which is highest for the label of least expected
cost. Targets lie in [0, 1] whatever the scale of the costs, so any loss fits; a tie teaches
nothing; and a new label starts as the worst choice, not the best. Most decisions soon become easy,
so one whose cheapest label leads by `margin` is passed over to save time.

Guarantee: consistent; a mean weighted squared-loss regret r over K labels costs O(√(Kr)).
Cost: one pass over the features for all labels.
Source: Beygelzimer, Daumé, Langford and Mineiro, Learning Reductions that Really Work, §2.2.
"""

import math

from regretless.features.example import Example
from regretless.layer import Demand, Layer, parameter
from regretless.learners.interface import Regressor
from regretless.native import Doubles, grown, scratch


class CostPerLabel(Layer):
    margin: float = parameter(
        1.0, "A decision is not learned if the cheapest label already leads by this.", gt=0
    )

    base: Regressor
    targets: Doubles = scratch()
    weights: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        return demand.growing(striped=True, probabilities=True)

    def predict(self, state: Example, instance: int, values: Doubles) -> None:
        self.base.predict_range(state, 0, values)

    def learn(
        self, state: Example, instance: int, costs: Doubles, weight: float, values: Doubles
    ) -> None:
        self.base.predict_range(state, 0, values)
        count, lowest, highest = len(costs), costs[0], costs[0]
        for cost in costs:
            lowest, highest = min(lowest, cost), max(highest, cost)
        right, wrong = -math.inf, -math.inf
        for label in range(count):
            if costs[label] == lowest:
                right = max(right, values[label])
            else:
                wrong = max(wrong, values[label])
        if right - wrong >= self.margin:
            return
        if count > len(self.targets):
            self.targets, self.weights = grown(self.targets, count), grown(self.weights, count)
        targets, weights = self.targets[:count], self.weights[:count]
        for label in range(count):
            targets[label] = (highest - costs[label]) / (highest - lowest)
            weights[label] = weight * (highest - lowest)
        self.base.learn_range(state, 0, targets, weights, values)
