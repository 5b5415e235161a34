"""A model for those who hold JSON bytes: the service, the file readers and `Model` itself."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from regretless import registry
from regretless.assembly.blended_stack import stack_of, state_for
from regretless.assembly.spec import complete, keeps_learning, upgraded
from regretless.assembly.stack import Stack
from regretless.embedding.bodies import check_texts, name_of, with_embeddings
from regretless.embedding.encoder import Encoder, load_encoder
from regretless.errors import (
    ExampleError,
    LimitError,
    ModelFileError,
    NewerFormatError,
    SpecError,
)
from regretless.features import parser
from regretless.features.batch import Batch
from regretless.features.feature_spec import FeatureRules, FeatureSpec
from regretless.features.training import add_labels
from regretless.features.vectors import MEMBER
from regretless.inputs.limits import UNLIMITED, Limits
from regretless.inputs.requests import LearnRequest, Request
from regretless.inputs.to_json import encode, with_member
from regretless.learners.meaning.meaning import most_labels
from regretless.native import Bytes, cache
from regretless.native.state import read_state, size_of, stored_fields, write_state
from regretless.reductions.active import Active
from regretless.saving.delta import apply_delta, delta_since
from regretless.saving.derived import compile_deriving, derived_names
from regretless.saving.model_file import CATALOGUE, Snapshot
from regretless.saving.state_checks import restore
from regretless.tasks.bandit.blended import Blended
from regretless.tasks.bandit.choice import Choice
from regretless.tasks.bandit.outcome_spec import is_blended, outcomes_of
from regretless.tasks.bandit.prices import Quote
from regretless.tasks.bandit.task import Bandit
from regretless.tasks.label_task import LabelTask, RankingTask
from regretless.tasks.labels import Labels
from regretless.tasks.task import Answer
from regretless.tasks.taught import Taught

__all__ = ["Batch", "Pipeline"]

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode

_DEFAULT_LIMITS = Limits()


class Pipeline:
    """Check each request, `parse` them together, then `predict`, `learn` or `train` the batch.

    `check` and `parse` depend on the spec alone, and any thread may call them at any time. Once
    both have passed, learning cannot fail. All else is for one thread at a time.
    """

    def __init__(self, spec: Mapping[str, Any], limits: Limits = _DEFAULT_LIMITS) -> None:
        """Compile what the disk cache lacks, which takes seconds and holds the GIL."""
        self.spec, self.limits = complete(spec), limits
        self.keeps_prices = True
        """Whether `learn` moves the prices of budgets and caps. A service quotes its own."""
        self._stack = stack_of(self.spec)
        self._task = task = self._stack.task
        self._rules = FeatureRules(FeatureSpec(**self.spec["features"]))
        self._refused = task.refused()
        self._needed = tuple(name for name, is_required in task.asks.items() if is_required)
        top = self._stack.levels[1].layer
        self._active = top if isinstance(top, Active) else None
        self._stack.link()
        self.train(Batch())
        add_labels(empty := self.parse([]), [])
        empty.measure()
        if isinstance(task, Bandit):
            task.choices(empty, [])
        compile_deriving(task)
        self.nbytes  # noqa: B018 (it compiles the access to arrays)
        cache.mark(*_code_of(self._stack))

    @staticmethod
    def is_compiled(spec: Mapping[str, Any]) -> bool:
        """Whether the disk cache has all that this spec needs."""
        return cache.is_marked(*_code_of(stack_of(complete(spec))))

    @staticmethod
    def compile_reader(spec: Mapping[str, Any]) -> None:
        """Fill the disk cache with the reader, which making a pipeline compiles last."""
        reader = registry.load("task", spec["task"]).reader
        parser.parse([], FeatureRules(FeatureSpec()), _DEFAULT_LIMITS, reader)

    @classmethod
    def from_bytes(
        cls, data: bytes, limits: Limits = _DEFAULT_LIMITS, max_bytes: int = 2**32
    ) -> "Pipeline":
        return cls.from_snapshot(Snapshot.from_bytes(data, max_bytes), limits)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, limits: Limits = _DEFAULT_LIMITS) -> "Pipeline":
        own = {key: each for key, each in snapshot.state.items() if not key.startswith(CATALOGUE)}
        try:
            pipeline = cls(upgraded(snapshot.spec), limits)
            restore(pipeline._task, own)
            pipeline._stack.tune(pipeline.spec)  # Prices follow from the state.
        except (SpecError, KeyError) as error:
            detail = f"the model uses something that this release lacks ({error}): upgrade"
            raise NewerFormatError(detail) from None
        except (TypeError, ValueError) as error:
            raise ModelFileError(f"the model's state does not fit its spec ({error})") from None
        return pipeline

    @property
    def task_name(self) -> str:
        return self._task.name

    @property
    def is_active(self) -> bool:
        """Whether its answers say if an example is worth labelling."""
        return self._active is not None or "accuracy" in self.spec

    @property
    def embeds(self) -> bool:
        """Whether it reads some texts by meaning."""
        return "embed" in self.spec["features"]

    def encoder(self) -> Encoder:
        """That of a model that `embeds`, or a `SpecError`. At first it loads, and may download."""
        features = self.spec["features"]
        return load_encoder(features["embedding_model"], features["embedding_digest"])

    @property
    def is_batch(self) -> bool:
        """Whether it learns only at the end of a pass."""
        return hasattr(self._stack.learners[0], "end_pass")

    @property
    def stack(self) -> list[str]:
        """The names of the layers, from the top."""
        return self._stack.names

    @property
    def version(self) -> int:
        """How many examples it has learned."""
        return self._task.learned

    @property
    def nbytes(self) -> int:
        return size_of(self._task)

    @property
    def labels(self) -> Labels | None:
        """None for a task with no set of labels. `label_edits.py` changes them."""
        return self._task.labels if isinstance(self._task, LabelTask) else None

    def stats(self) -> dict[str, Any]:
        return self._task.stats()

    @property
    def taught(self) -> Taught:
        return self._task.taught

    def copy_figures(self) -> dict[str, Any]:
        """The state behind the progressive figures. Examples that come again would flatter them."""
        return {
            name: copy.copy(getattr(holder, field.name))
            for name, holder, field in stored_fields(self._task)
            if name.partition(".")[0] in self._task.figures
        }

    def restore_figures(self, figures: dict[str, Any]) -> None:
        write_state(self._task, figures)

    def check(self, request: Request) -> None:
        """Raise an `ExampleError` unless the request's fields suit this task."""
        task, limits = self._task, self.limits
        for name in self._refused:
            if getattr(request, name, None) is not None:
                detail = f"a {task.name} model takes no `{name}`"
                hint = ", ".join(f"`{each}`" for each in task.teaches)
                raise ExampleError(f"{detail}; it learns from {hint}", f"/{name}")
        for name in ("filter", "baseline"):  # A catalogue has taken its own by now.
            if getattr(request, name, None) is not None:
                raise ExampleError(f"`{name}` needs a bandit with a `catalogue`", f"/{name}")
        for name in self._needed + (task.teaches if isinstance(request, LearnRequest) else ()):
            if getattr(request, name) is None and all(
                getattr(request, each) is None for each in task.stand_ins.get(name, ())
            ):
                raise ExampleError(f"a {task.name} model needs `{name}`", f"/{name}")
        if request.event_id is not None and len(request.event_id) > limits.id_length:
            detail = f"an event id may have at most {limits.id_length} characters"
            raise LimitError(detail, "/event_id")
        task.check(request, limits)

    def parse(
        self,
        bodies: Sequence[bytes],
        requests: Sequence[Request] | None = None,
        *,
        limits: Limits | None = None,
        resolved: bool = False,
    ) -> Batch:
        """Hash the features of checked bodies. Answers need their decoded `requests` too.

        Unknown fields of a body are ignored, and of a repeated one the last counts. Texts are
        embedded, unless the bodies are `resolved`: those are read with the embeddings they have.
        """
        reading = self._rules, limits or self.limits, self._task.reader
        batch = parser.parse(bodies, *reading)
        if batch.texts and not resolved:
            check_texts(batch.texts)
            bodies = with_embeddings(bodies, batch.texts, self.encoder().embed)
            batch = parser.parse(bodies, *reading)
        self._task.annotate(batch, bodies)
        if requests:
            batch._requests = requests
            self._task.prepare(batch, requests)
        return batch

    def with_own_embeddings(self, body: bytes) -> bytes:
        """A body that was cut from a larger one, without the embeddings of what was left out."""
        fields = _FIELDS(body)
        if (table := fields.pop(MEMBER, None)) is None:
            return body
        bare, known = msgspec.json.encode(fields), _FIELDS(table)
        names = {
            name_of(text) for text in self.parse([bare], limits=UNLIMITED, resolved=True).texts
        }
        kept = {name: each for name, each in known.items() if name in names}
        return with_member(bare, MEMBER, msgspec.json.encode(kept))

    def predict(self, batch: Batch) -> list[Answer]:
        """An answer for each item. It changes nothing."""
        return self._answer(batch, False)

    def choose(self, batch: Batch, quote: Quote | None = None) -> list[Choice]:
        """A bandit's `predict`, before it is worded. A `quote` stands until the next."""
        assert isinstance(self._task, Bandit)
        if quote and isinstance(self._task, Blended):
            self._task.charge(quote)
        self._task.run(batch, False, True)
        return self._task.choices(batch, batch._requests)

    def learn(self, batch: Batch) -> list[Answer]:
        """Learn the items in order. Each answer is from just before its own update."""
        if not (self.keeps_prices and isinstance(task := self._task, Blended)):
            return self._answer(batch, True)
        return self._paced(task, batch, True)

    def rehearse(self, batch: Batch) -> list[Answer]:
        """`predict` for examples, whose labels move the prices as in `learn`, and teach nothing."""
        task = self._task
        return self._paced(task, batch, False) if isinstance(task, Blended) else self.predict(batch)

    def _paced(self, task: Blended, batch: Batch, learning: bool) -> list[Answer]:
        task.run(batch, learning, True)
        task.pace(choices := task.choices(batch, batch._requests), batch._requests)
        return [choice.worded() for choice in choices]

    def train(self, batch: Batch) -> None:
        """`learn`, with no answers and no Python for each example."""
        self._task.run(batch, True, False)

    def _answer(self, batch: Batch, learning: bool) -> list[Answer]:
        if len(batch._requests) != batch.count:
            raise ValueError("answers need a batch that was parsed with its requests")
        if self._active:
            self._active.start_batch(batch.count)
        self._task.run(batch, learning, True)
        answers = self._task.answers(batch, batch._requests) if batch._requests else []
        if self._active:
            self._active.finish_batch(answers, batch._requests)
        return answers

    def describe(self, vectors: Mapping[str, bytes]) -> None:
        """Give labels the embeddings of their descriptions. See `label_edits.py`."""
        assert isinstance(self._task, RankingTask)
        bodies = [
            encode({"label": label, "features": {"vector": np.frombuffer(vector, np.int8)}})
            for label, vector in vectors.items()
        ]
        batch = parser.parse(bodies, FeatureRules(FeatureSpec(vectors=["vector"])), UNLIMITED)
        self._task.is_describing = True
        try:
            self._task.run(batch, False, False)
        finally:
            self._task.is_describing = False

    def most_described(self, dimensions: int) -> int:
        """How many labels it can score by meaning, given vectors of that length."""
        assert isinstance(self._task, RankingTask)
        return most_labels(self._task.meaning.prototypes.size or dimensions)

    def end_pass(self) -> list[str]:
        """Have a batch learner fit the pass, and give what it has to tell the user."""
        return [note for each in self._stack.learners for note in getattr(each, "end_pass", list)()]

    def retune(self, spec: Mapping[str, Any]) -> None:
        """Take a spec that `keeps_learning` allows, and keep all that was learned."""
        spec = complete(spec)
        if not keeps_learning(self.spec, spec):
            raise SpecError("this change of spec would discard what the model has learned")
        if _outcome_names(spec) != _outcome_names(self.spec):
            rebuilt = Pipeline(spec, self.limits)
            held = {
                name: getattr(holder, field.name)
                for name, holder, field in stored_fields(self._task)
            }
            write_state(rebuilt._task, state_for(spec, held))
            self._stack, self._task = rebuilt._stack, rebuilt._task
        self._stack.tune(spec)
        self.spec, self._rules = spec, FeatureRules(FeatureSpec(**spec["features"]))

    def snapshot(self, room: Bytes | None = None) -> Snapshot:
        """A copy, which is quickest in `room_for(nbytes)`."""
        return Snapshot(self.spec, read_state(self._task, room), derived_names(self._task))

    def delta_since(self, earlier: Snapshot) -> bytes:
        """What it has learned since a snapshot of it, which is brought up to date."""
        return delta_since(earlier.state, self._task)

    def apply_delta(self, delta: bytes | memoryview) -> None:
        """Take over what a pipeline that was equal to this one has learned since."""
        apply_delta(self._task, delta)
        self._stack.tune(self.spec)


def _outcome_names(spec: Mapping[str, Any]) -> list[str]:
    return list(outcomes_of(spec)) if is_blended(spec) else []


def _code_of(stack: Stack) -> tuple[object, ...]:
    readers = parser.__name__, add_labels.__module__
    return stack.code(), *map(cache.source_stamp, readers)
