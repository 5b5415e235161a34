"""What all tasks share."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from regretless.errors import ExampleError, LimitError, pointer_to
from regretless.features.batch import Batch
from regretless.features.example import Example
from regretless.features.reader import Reader
from regretless.inputs.limits import Limits
from regretless.inputs.requests import Action, Id, LearnRequest, Request, ids_of
from regretless.layer import Layer
from regretless.native import compiled, scratch
from regretless.tasks.progress import Progress
from regretless.tasks.taught import Taught

Answer = dict[str, Any]

_OF_EVERY_TASK = {"features", "event_id", "weight"}


class Task(Layer):
    """A subclass defines `run_item` natively, and `answers` and the checks in Python."""

    name: ClassVar[str]
    layers: ClassVar[tuple[str, ...]] = ("reduction", "learner")
    """The fields of a spec that name its layers, from the top."""
    options: ClassVar[tuple[str, ...]] = ()
    """Other fields of a spec that only this task has; see `settle`."""
    asks: ClassVar[Mapping[str, bool]] = {}
    """The fields of a request, and whether each is required."""
    teaches: ClassVar[tuple[str, ...]] = ()
    """The fields that a request to learn needs as well."""
    stand_ins: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """Fields that may take the place of one of those."""
    measure: ClassVar[str] = "loss"
    figures: ClassVar[tuple[str, ...]] = ("progress", "taught")
    """The fields that only `stats` reads, and on which no answer depends."""
    reader: ClassVar[type] = Reader

    learned: int
    progress: Progress
    taught: Taught
    example: Example = scratch()

    @classmethod
    def prefer(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The `defaults` for a spec as the user gave it."""
        return cls.defaults

    @classmethod
    def settle(cls, given: Mapping[str, Any], spec: Mapping[str, Any]) -> Mapping[str, Any]:
        """The values of `options`, once the layers in `spec` are known."""
        return {}

    @classmethod
    def refused(cls) -> tuple[str, ...]:
        """The fields of a request that mean nothing to this task."""
        known = {*_OF_EVERY_TASK, *cls.asks, *cls.teaches}.union(*cls.stand_ins.values())
        return tuple(name for name in LearnRequest.__struct_fields__ if name not in known)

    def tune(self, spec: Mapping[str, Any], learner: Layer) -> None:
        """Take what may change on a live model, beyond the parameters of its layers."""

    def check(self, request: Request, limits: Limits) -> None:
        """Refuse what the request's types allow and this task does not. Its fields are present."""

    def annotate(self, batch: Batch, bodies: Sequence[bytes]) -> None:
        """Add to a batch what its bodies say and the reader passes over."""

    def prepare(self, batch: Batch, requests: Sequence[Request]) -> None:
        """Add to a batch what its bodies do not say. It reads nothing that was learned."""

    def answers(self, batch: Batch, requests: Sequence[Request]) -> list[Answer]:
        """Word what the last `run` left in working memory."""
        return []

    def stats(self) -> dict[str, Any]:
        return {"learned": self.learned, **self.progress.report(self.measure)}

    def run_item(self, batch: Batch, item: int, learning: bool, answering: bool) -> None:
        """Predict or learn one item, whose rows are in `example`."""

    @compiled
    def run(self, batch: Batch, learning: bool, answering: bool) -> None:
        """The one native call that takes a batch through the whole stack."""
        for item in range(batch.count):
            batch.select(item, self.example)
            if learning:
                self.taught.add(self.example)
            self.run_item(batch, item, learning, answering)
            self.learned += learning


def check_ids(field: str, given: Sequence[Id | Action], most: int, limits: Limits) -> list[str]:
    """The ids in a list, if neither it nor any of them is too long."""
    if len(given) > most:
        raise LimitError(f"`{field}` may have at most {most} entries", f"/{field}")
    ids = ids_of(given)
    if ids and max(map(len, ids)) > limits.id_length:
        position = max(range(len(ids)), key=lambda at: len(ids[at]))
        detail = f"an id may have at most {limits.id_length} characters"
        raise LimitError(detail, pointer_to(field, position))
    return ids


def check_actions(actions: Sequence[Id | Action], limits: Limits) -> set[str]:
    """The ids of the actions, if they are distinct."""
    ids = check_ids("actions", actions, limits.actions, limits)
    distinct = set(ids)
    if len(distinct) < len(ids):
        seen = set()
        for position, each in enumerate(ids):
            if each in seen:
                detail = f"the id `{each}` is repeated: give each action its own"
                raise ExampleError(detail, pointer_to("actions", position))
            seen.add(each)
    return distinct
