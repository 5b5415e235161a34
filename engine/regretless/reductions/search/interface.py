"""The interfaces of a tagger and of the policy that makes its decisions."""

from regretless.features.example import Example
from regretless.native import Doubles, Integers, Interface, Struct
from regretless.native.compiler import borrowing

NO_SPAN = -1


@borrowing
def may_follow(heads: Integers, previous: int, label: int) -> bool:
    """Whether `label` is valid after `previous` (-1: at the start), by `Tags.heads`."""
    head = heads[label]
    return head == NO_SPAN or head == label or (previous >= 0 and heads[previous] == head)


class Tags(Struct):
    """The labels of a sequence model, by number, and how they form spans."""

    count: int
    heads: Integers
    """For both `B-X` and `I-X`, the number of `B-X`. For any other label, `NO_SPAN`."""

    def nearest(self, previous: int, label: int) -> int:
        """`label` if it may follow `previous`, and otherwise the label that opens its span."""
        return label if may_follow(self.heads, previous, label) else self.heads[label]


class Tagger(Interface):
    """Gives a label to each token of a sentence, whose rows `features.tokens` describes."""

    def predict(self, sentence: Example, instance: int, tags: Tags, out: Integers) -> None:
        """Fill `out` with a valid labelling. There is at least one tag."""

    def learn(
        self, sentence: Example, instance: int, tags: Tags, truth: Integers, weight: float
    ) -> None:
        """Learn from a valid labelling."""


class Policy(Interface):
    """A cost-sensitive classifier over numbered labels. Its choice is the one of highest value."""

    def predict(self, state: Example, instance: int, values: Doubles) -> None:
        """Each label's value: about 1 if it is surely the cheapest, and 0 if the dearest."""

    def learn(
        self, state: Example, instance: int, costs: Doubles, weight: float, values: Doubles
    ) -> None:
        """Learn the cost of every label. `values` is the prediction from before."""
