"""The interface of a base learner: regression with importance weights."""

from regretless.features.example import Example
from regretless.native import Doubles, Interface


class Regressor(Interface):
    """Estimates the mean of a target, for each of several sub-models (instances).

    Whatever the loss, a prediction is in the target's own units; under the logistic loss, targets
    are anywhere in [0, 1] and a prediction is a probability. `predict` changes no state. `learn`
    gives what `predict` would have, and then updates. A weight of 0 teaches nothing.
    """

    def predict(self, example: Example, instance: int) -> float:
        """The estimate from the example's context."""

    def learn(self, example: Example, instance: int, target: float, weight: float) -> float: ...

    def predict_range(self, example: Example, first: int, out: Doubles) -> None:
        """`predict` for the `len(out)` instances from `first` on."""

    def learn_range(
        self, example: Example, first: int, targets: Doubles, weights: Doubles, out: Doubles
    ) -> None: ...

    def predict_actions(self, example: Example, instance: int, out: Doubles) -> None:
        """For each action, the estimate from the context, the action, and how the two interact."""

    def learn_action(
        self, example: Example, instance: int, action: int, target: float, weight: float
    ) -> float: ...

    def score_range(self, example: Example, first: int, out: Doubles) -> None:
        """Raw scores, for a reduction that has its own loss, such as softmax."""

    def descend_range(
        self, example: Example, first: int, gradients: Doubles, weight: float
    ) -> None:
        """Update from the gradients of a loss with respect to those raw scores."""

    def uncertainty(self, example: Example, instance: int) -> float:
        """How far off `predict` may be, as a deviation in the target's units."""

    def estimate_actions(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        """`predict_actions`, with the uncertainty of each."""
