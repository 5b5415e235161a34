"""What the taggers share: one decision for each token, from left to right."""

from typing import ClassVar

from regretless.features.example import Example
from regretless.features.window import Window
from regretless.layer import Layer, Nested, parameter
from regretless.native import Doubles, Integers, grown, scratch
from regretless.reductions.search.interface import NO_SPAN, Policy, Tags, may_follow


class GreedyTagger(Layer):
    """A subclass defines `predict` and `learn` from these steps."""

    nested: ClassVar = Nested("policy", "policy", "csoaa")
    defaults: ClassVar = {"learner": {"name": "linear", "rate": 0.35, "damping": 0.5}}

    span_bonus: float = parameter(
        0.15, "Added to the value of `B-` and `I-` labels: more finds more spans.", ge=-1, le=1
    )

    base: Policy
    window: Window = scratch()
    values: Doubles = scratch()
    costs: Doubles = scratch()

    def reserve(self, tags: Tags) -> None:
        self.values, self.costs = grown(self.values, tags.count), grown(self.costs, tags.count)

    def evaluate(self, sentence: Example, position: int, tags: Tags, path: Integers) -> None:
        """Fill `values`, for a position and the labels before it."""
        self.window.look(sentence, position, path)
        self.base.predict(self.window.state, 0, self.values[: tags.count])

    def teach(
        self, sentence: Example, position: int, tags: Tags, path: Integers, weight: float
    ) -> None:
        """`evaluate`, and then learn `costs`."""
        self.window.look(sentence, position, path)
        costs, values = self.costs[: tags.count], self.values[: tags.count]
        self.base.learn(self.window.state, 0, costs, weight, values)

    def best(self, tags: Tags, previous: int, is_constrained: bool) -> int:
        """The label of highest value; if `is_constrained`, of those that may follow `previous`."""
        values, heads, best, highest = self.values, tags.heads, 0, -1e300
        for label in range(tags.count):
            value = values[label] + (0.0 if heads[label] == NO_SPAN else self.span_bonus)
            if value > highest and (not is_constrained or may_follow(heads, previous, label)):
                best, highest = label, value
        return best
