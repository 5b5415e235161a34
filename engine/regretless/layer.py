"""What every learner and reduction declares, so that a spec can be checked and a stack built."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from regretless.errors import SpecError
from regretless.native import Struct
from regretless.native.struct import Declaration


@dataclass(frozen=True, kw_only=True)
class Parameter(Declaration):
    """A field that is set from the spec. It is a value, not a type: a new one compiles nothing."""

    default: Any
    meaning: str
    bounds: Mapping[str, float]
    options: tuple[str, ...] = ()
    shapes_state: bool = False
    formerly: Any = None
    stored: bool = False


def parameter(
    default: float,
    meaning: str,
    *,
    shapes_state: bool = False,
    formerly: float | None = None,
    **bounds: float,
) -> Any:
    """Declare an `int`, `float` or `bool` parameter. `bounds` are `gt`, `ge`, `lt` and `le`.

    An explorer's parameters can be changed on a live model, except one that `shapes_state`.
    One that is added to a released layer says what it `formerly` was, which stored models keep.
    """
    return Parameter(
        default=default,
        meaning=meaning,
        bounds=bounds,
        shapes_state=shapes_state,
        formerly=formerly,
    )


def choice(*options: str, meaning: str, default: str | None = None) -> Any:
    """Declare an `int` field that holds the position of a named option; the first by default."""
    return Parameter(default=default or options[0], meaning=meaning, bounds={}, options=options)


@dataclass(frozen=True)
class Demand:
    """The sub-models that the layers above need from a layer. An `instance` numbers one of them."""

    count: int | None = 1
    """How many there are; None if more may be needed at any time."""
    striped: bool = False
    """Whether most examples use most of them, so that their weights should lie side by side."""
    probabilities: bool = False
    """Whether all targets lie in [0, 1], as the logistic loss needs."""
    residuals: bool = False
    """Whether each one's target is what the others leave over, and so moves as they learn."""
    seed: int = 0

    @property
    def is_per_label(self) -> bool:
        """Whether each stands for one label, and so had the target 0 until that label arrived."""
        return self.count is None and self.striped and self.probabilities and not self.residuals

    def times(self, count: int) -> "Demand":
        """`count` for each one asked for: `instance` owns `instance * count` and those after it."""
        return replace(self, count=self.count and self.count * count)

    def growing(self, *, striped: bool, probabilities: bool) -> "Demand":
        """Any number of them, such as one for each label. Only one layer in a stack can ask so."""
        if self.count != 1:
            raise SpecError("adds sub-models as it learns, so it cannot be one of several itself")
        return replace(self, count=None, striped=striped, probabilities=probabilities)


@dataclass(frozen=True)
class Nested:
    """The layer right below, when it is named inside this layer's spec and not beside it."""

    key: str
    family: str
    default: str | Mapping[str, Any] | None
    """None for the one that the task would have had in this layer's place."""


class Layer(Struct):
    """A learner, or a reduction, which has a field `base` whose type is an interface.

    A layer's capabilities are the methods of its own interface that it defines; what it needs is
    what it calls as `self.base.<method>`. A stack in which they do not meet is refused.
    A batch learner also defines `end_pass`, which runs in Python and returns notes for the user.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    """What it prefers below: `{"reduction": "dm", "learner": {"name": "linear", "rate": 1}}`.

    The parameters also apply when a spec names that layer and leaves them out. A list gives
    parameters for several layers, and prefers the first.
    """
    nested: ClassVar[Nested | None] = None
    needs_centering: ClassVar[bool] = False
    """Whether a learner is slow to learn from numbers far from zero; see `tasks/centering.py`."""

    def setup(self, demand: Demand) -> Demand:
        """Prepare a new layer, whose parameters are set, and say what it needs of its base.

        It runs in Python, compiles nothing itself, and raises `SpecError` for what cannot work.
        """
        return demand

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        declared = {name: field.declaration for name, field in cls._fields.items()}
        return {name: each for name, each in declared.items() if isinstance(each, Parameter)}
