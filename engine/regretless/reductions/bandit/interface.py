"""The interfaces of a bandit's layers.

They speak of costs. A cost is a negated reward in standard units (`reward_scale.py`), so most lie
in [-1, 0], whatever the application's units are.
"""

from regretless.features.example import Example
from regretless.native import Doubles, Interface, Struct


class Feedback(Struct):
    """What happened: the action taken, the chance that it had, and its cost."""

    action: int
    probability: float
    cost: float
    weight: float
    excess: float
    """The part of a far reward that `cost` leaves out, as a reward."""
    ceiling: float
    """The highest reward that was declared possible, or infinity."""
    is_one: bool
    """Whether the application's reward was exactly 1, as a click's is."""


class CostEstimator(Interface):
    """Learns the cost of every action from feedback on one."""

    def predict(self, example: Example, instance: int, out: Doubles) -> None: ...

    def learn(self, example: Example, instance: int, feedback: Feedback, out: Doubles) -> None:
        """An empty `out` declines the prediction."""

    def estimate(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        """`predict`, with the uncertainty of each cost."""

    def learn_costs(self, example: Example, instance: int, costs: Doubles, weight: float) -> None:
        """Hand a cost for every action straight to the cost-sensitive oracle."""


class Explorer(Interface):
    """Gives the exact distribution that a decision is drawn from, and each action's cost."""

    def predict(
        self, example: Example, instance: int, probabilities: Doubles, costs: Doubles
    ) -> None: ...

    def learn(
        self,
        example: Example,
        instance: int,
        feedback: Feedback,
        probabilities: Doubles,
        costs: Doubles,
    ) -> None:
        """Empty `probabilities` and `costs` decline the prediction."""

    def forecast(self, example: Example, instance: int, costs: Doubles) -> None:
        """For another explorer to choose by: the costs of one of the sub-models below."""

    def appraise(
        self, example: Example, instance: int, costs: Doubles, deviations: Doubles
    ) -> None:
        """`forecast`, with the uncertainty of each cost."""

    def hedge(
        self, example: Example, instance: int, costs: Doubles, probabilities: Doubles
    ) -> None:
        """Mix into that explorer's distribution the tries that no deviation calls for."""
