"""Learning to search for a decoder of your own, written as a plain Python function.

The function builds its output by calling `search.predict` for each decision, and says how bad the
output is with `search.loss`. To learn an example it is run once to roll in; then again for each
action of each of that run's decisions: the same up to that decision, then that action, then a
roll-out to the end. The losses of those runs are the costs of one cost-sensitive example.

`regretless.reductions.search.search` has the mathematics, and the same settings.
"""

import math
import os
import random
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, Generic, Literal, NamedTuple, ParamSpec, TypeVar, get_args

from regretless.errors import ExampleError, SpecError
from regretless.inputs.limits import LARGEST_WEIGHT
from regretless.model import Model

Inputs = ParamSpec("Inputs")
Output = TypeVar("Output")
Policy = Literal["reference", "learned", "mixed"]

_TASK = "cost_sensitive"
_NOT_REPEATABLE = "the decoder must act alike whenever it is given the same input and decisions"


class _Decision(NamedTuple):
    features: Mapping[str, Any]
    actions: list[str]
    taken: str


def _reference() -> bool:
    return True


def _learned() -> bool:
    return False


def _example(
    features: Mapping[str, Any], losses: dict[str, float], spread: float
) -> dict[str, Any]:
    """Costs from -1 to 0, weighted by the losses' spread, as `cost_per_label` explains."""
    costs = {action: (loss - max(losses.values())) / spread for action, loss in losses.items()}
    weight = min(spread, LARGEST_WEIGHT)
    return {"features": features, "actions": list(losses), "costs": costs, "weight": weight}


class Search:
    """One run of a decoder, which receives it as its first argument. Only `Decoder` makes one."""

    def __init__(
        self, model: Model, takes_reference: Callable[[], bool], replayed: Sequence[str] = ()
    ) -> None:
        self._model, self._takes_reference, self._replayed = model, takes_reference, replayed
        self._decisions: list[_Decision] = []
        self._loss: float | None = None

    def predict(
        self, features: Mapping[str, Any], actions: Sequence[str], reference: str | None = None
    ) -> str:
        """Choose one of `actions`, which are those that are valid now.

        `reference` is the best of them that the true answer suggests, given the choices so far.
        Without one, the learned policy stands in. Do not change `features` afterwards.
        """
        if isinstance(actions, str) or not actions or not all(type(a) is str for a in actions):
            raise ExampleError("give a list of at least one action, each a string", "/actions")
        if len(set(actions)) < len(actions):
            raise ExampleError("an action is repeated: give each once", "/actions")
        if reference is not None and reference not in actions:
            raise ExampleError(f"the reference `{reference}` is none of the actions", "/reference")
        if len(self._decisions) < len(self._replayed):
            taken = self._replayed[len(self._decisions)]
            if taken not in actions:
                raise ExampleError(_NOT_REPEATABLE)
        elif len(actions) == 1:
            taken = actions[0]
        elif reference is not None and self._takes_reference():
            taken = reference
        else:
            taken = self._model.predict(features, actions=actions, k=1)["label"]
        self._decisions.append(_Decision(features, list(actions), taken))
        return taken

    def loss(self, amount: float) -> None:
        """Add to the loss of this run. Declare it in parts or all at once."""
        if not math.isfinite(amount):
            raise ExampleError(f"a loss must be a finite number, not {amount}", "/loss")
        self._loss = (self._loss or 0.0) + float(amount)

    def _total(self) -> float:
        if self._loss is None:
            raise ExampleError("to learn, the decoder must call `search.loss`, if only with 0")
        if len(self._decisions) < len(self._replayed):
            raise ExampleError(_NOT_REPEATABLE)
        return self._loss


class Decoder(Generic[Inputs, Output]):
    """A function `decode(search, ...)`, and the model that makes its decisions.

    >>> def guess(search, word, truth=None):
    ...     answer = search.predict({"ending": word[-2:]}, ["noun", "verb"], truth)
    ...     search.loss(answer != truth)
    ...     return answer
    >>> decoder = Decoder(guess)
    >>> _ = decoder.learn("walked", "verb")
    >>> decoder.predict("jumped")
    'verb'

    `model` is any `cost_sensitive` model, by default a new one. Threads may share a decoder.
    """

    def __init__(
        self,
        decode: Callable[Concatenate[Search, Inputs], Output],
        model: Model | None = None,
        *,
        roll_in: Policy = "learned",
        roll_out: Policy = "reference",
        mixture: float = 0.5,
        half_life: int = 0,
    ) -> None:
        for name, policy in {"roll_in": roll_in, "roll_out": roll_out}.items():
            if policy not in get_args(Policy):
                raise SpecError("choose from `learned`, `mixed`, `reference`", f"/{name}")
        if not 0 <= mixture <= 1:
            raise SpecError("the reference's share must lie in [0, 1]", "/mixture")
        if not half_life >= 0:
            raise SpecError(
                "a half-life is a number of decisions learned, or 0 for never", "/half_life"
            )
        self.model = Model({"task": _TASK, "learner": "linear"}) if model is None else model
        if (task := self.model.spec["task"]) != _TASK:
            raise SpecError(f"a decoder needs a {_TASK} model, not a {task} one", "/task")
        self._decode, self._roll_in, self._roll_out = decode, roll_in, roll_out
        self._mixture, self._half_life = mixture, half_life
        self._seed, self._lock = self.model.spec["seed"], threading.Lock()

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        decode: Callable[Concatenate[Search, Inputs], Output],
        **settings: Any,
    ) -> "Decoder[Inputs, Output]":
        """Open a file from `save`. It holds no code, so give the function and its settings."""
        return cls(decode, Model.load(path), **settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what was learned, as an ordinary model file."""
        self.model.save(path)

    def predict(self, *args: Inputs.args, **kwargs: Inputs.kwargs) -> Output:
        """What the function returns when the learned policy makes every decision."""
        return self._decode(Search(self.model, _learned), *args, **kwargs)

    def learn(self, *args: Inputs.args, **kwargs: Inputs.kwargs) -> Output:
        """Learn one example, and return what `predict` would have. An error changes nothing."""

        def run(policy: Callable[[], bool], replayed: Sequence[str] = ()) -> tuple[Search, Output]:
            search = Search(self.model, policy, replayed)
            return search, self._decode(search, *args, **kwargs)

        with self._lock:
            draws = random.Random(f"{self._seed} {self.model.version}")
            walk, prediction = run(_learned)
            if self._roll_in != "learned":
                walk, _ = run(lambda: self._takes_reference(self._roll_in, draws))
            walk._total()  # It fails if no loss was declared.
            taken, examples = [decision.taken for decision in walk._decisions], []
            for step, (features, actions, _) in enumerate(walk._decisions):
                if len(actions) == 1:
                    continue
                roll_out = _reference if self._takes_reference(self._roll_out, draws) else _learned
                losses = {a: run(roll_out, [*taken[:step], a])[0]._total() for a in actions}
                if spread := max(losses.values()) - min(losses.values()):
                    examples.append(_example(features, losses, spread))
            self.model._learn_all(examples)
        return prediction

    def _takes_reference(self, policy: Policy, draws: random.Random) -> bool:
        if policy != "mixed":
            return policy == "reference"
        halvings = self.model.version / self._half_life if self._half_life else 0.0
        return draws.random() < self._mixture * 0.5**halvings
