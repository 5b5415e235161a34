"""The interface of a cost-sensitive oracle."""

from regretless.features.example import Example
from regretless.native import Doubles, Interface


class CostOracle(Interface):
    """Predicts a cost for each action of an example. Its choice is the lowest."""

    def predict(self, example: Example, instance: int, out: Doubles) -> None: ...

    def learn(
        self, example: Example, instance: int, costs: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        """Learn the actions whose weight is not 0. An empty `out` declines the prediction."""

    def estimate(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        """`predict`, with the uncertainty of each cost."""
