"""The common form of an explorer whose policies vote."""

from regretless.features.example import Example
from regretless.layer import Demand, parameter
from regretless.native import Doubles, grown, scratch
from regretless.reductions.bandit.explore.distribution import add_to_leaders, fill
from regretless.reductions.bandit.explore.explorer import BaseExplorer


class Committee(BaseExplorer):
    """The first policy learns in the ordinary way, and its costs are the ones reported."""

    policies: int = parameter(4, "How many policies vote.", shapes_state=True, ge=1, le=64)

    opinion: Doubles = scratch()

    def setup(self, demand: Demand) -> Demand:
        return demand.times(self.policies)

    def vote(self, example: Example, instance: int, shares: Doubles, costs: Doubles) -> None:
        """Each policy gives an equal share to its actions of lowest cost."""
        self.opinion = grown(self.opinion, len(costs))
        fill(shares, 0.0)
        for policy in range(self.policies):
            opinion = self.opinion[: len(costs)] if policy else costs
            self.base.predict(example, instance * self.policies + policy, opinion)
            add_to_leaders(opinion, 1.0 / self.policies, shares)
