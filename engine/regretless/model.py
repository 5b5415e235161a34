"""The library's face: a model that takes and gives plain Python values."""

import copy
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import msgspec
from msgspec.structs import asdict

from regretless.assembly.label_edits import change_label, check_descriptions, check_label_change
from regretless.assembly.pipeline import Batch, Pipeline
from regretless.assembly.queries import OpenQueries
from regretless.atomic_write import write_atomically
from regretless.catalogue.catalogue import Catalogue
from regretless.catalogue.library import ModelCatalogue
from regretless.errors import ExampleError, SpecError
from regretless.evaluation.explanation import explain
from regretless.inputs.label_change import (
    Describe,
    Descriptions,
    LabelChange,
    Rename,
    Restore,
    Retire,
)
from regretless.inputs.requests import LearnRequest, PredictRequest, decode
from regretless.inputs.to_json import encode
from regretless.saving.model_file import Snapshot

_PREDICT = msgspec.json.Decoder(PredictRequest)
_LEARN = msgspec.json.Decoder(LearnRequest)
_DESCRIPTIONS = msgspec.json.Decoder(Descriptions)


class PredictFields(TypedDict, total=False):
    """The fields of `/predict`, beside `features`."""

    actions: Sequence[str | int | Mapping[str, Any]]
    exclude: Sequence[str | int]
    slots: int | Sequence[Mapping[str, Any]]
    candidates: Sequence[str | int]
    tokens: Sequence[str | Mapping[str, Any]]
    k: int
    threshold: float
    event_id: str
    subject: str | int
    filter: Mapping[str, Any]
    baseline: Sequence[str | int]


class LearnFields(PredictFields, total=False):
    """The fields of `/learn`, beside `features`."""

    label: str | int | float | bool
    labels: Sequence[str | int]
    costs: Mapping[str, float]
    action: str | int
    slot: str | int
    earlier: Sequence[str | int]
    probability: float
    reward: float
    outcomes: Mapping[str, float]
    increments: Mapping[str, float]
    weight: float


class Model:
    """An online model, made from a spec. Threads may share one.

    >>> model = Model({"task": "multiclass"})
    >>> _ = model.learn({"subject": "refund please"}, label="billing")
    >>> model.predict({"subject": "a refund"})["label"]
    'billing'

    Examples and answers have the fields of the HTTP API. Bad input raises a `RegretlessError`, and
    changes nothing.
    """

    def __init__(self, spec: Mapping[str, Any]) -> None:
        pipeline = Pipeline(spec)
        for name, outcome in pipeline.spec.get("outcomes", {}).items():
            if "per_day" in (outcome["budget"] or ()):
                detail = "the library has no clock: give `per_decision`"
                raise SpecError(detail, f"/outcomes/{name}/budget/per_day")
        settings = pipeline.spec.get("catalogue")
        self._adopt(pipeline, Catalogue(settings) if settings else None)

    def _adopt(self, pipeline: Pipeline, catalogue: Catalogue | None = None) -> None:
        self._pipeline = pipeline
        self._lock = threading.Lock()
        self._unnamed = 0
        self._queries = OpenQueries() if "accuracy" in pipeline.spec else None
        if pipeline.embeds:
            pipeline.encoder()
        self._catalogue = ModelCatalogue(catalogue, pipeline, self._lock) if catalogue else None

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, embedding_model: str | None = None) -> Self:
        """Open a file from `save`, from `regretless train`, or from a server.

        `embedding_model` says where the one that it began with is now, such as in a folder.
        """
        model = cls.__new__(cls)
        snapshot = Snapshot.from_bytes(Path(path).read_bytes(), max_bytes=2**62)
        if embedding_model is not None:
            snapshot.spec["features"]["embedding_model"] = os.fspath(embedding_model)
        pipeline = Pipeline.from_snapshot(snapshot)
        has_catalogue = "catalogue" in pipeline.spec
        model._adopt(pipeline, Catalogue.from_snapshot(snapshot) if has_catalogue else None)
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model. A crash leaves the old file or the new one."""
        with self._lock:
            snapshot = self._pipeline.snapshot()
            if self._catalogue:
                snapshot.state.update(self._catalogue._stored.snapshot().state)
        write_atomically(Path(path), snapshot.to_bytes())

    @property
    def spec(self) -> dict[str, Any]:
        """The spec, with its defaults filled in."""
        return copy.deepcopy(self._pipeline.spec)

    @property
    def stack(self) -> list[str]:
        """The names of the layers, from the top."""
        return self._pipeline.stack

    @property
    def version(self) -> int:
        """How many examples it has learned."""
        return self._pipeline.version

    @property
    def catalogue(self) -> ModelCatalogue:
        """The items and histories of a bandit whose spec has a `catalogue`."""
        if self._catalogue is None:
            raise SpecError('this model has none: add "catalogue": {} to its spec', "/catalogue")
        return self._catalogue

    def stats(self) -> dict[str, Any]:
        """How many examples it has learned, and how well it predicted each before it did."""
        with self._lock:
            own = {"catalogue": self._catalogue._stored.stats()} if self._catalogue else {}
            return self._pipeline.stats() | own

    def predict(
        self, features: Mapping[str, Any] | None = None, **fields: Unpack[PredictFields]
    ) -> dict[str, Any]:
        """Answer, and change nothing.

        A bandit's draw follows from the seed and `event_id`. With no id, each call draws anew, and
        the same program draws the same way each time that it runs.
        """
        with self._lock:
            if self._catalogue:
                return self._catalogue._predict(self._named(features, fields))
            (answer,) = self._pipeline.predict(self._parse(_PREDICT, features, fields))
            if self._queries:
                self._queries.note(answer)
            return answer

    def learn(
        self, features: Mapping[str, Any] | None = None, **fields: Unpack[LearnFields]
    ) -> dict[str, Any]:
        """Learn one example, and return what `predict` would have answered just before."""
        if self._queries and features is None:
            raise ExampleError("give the `features` with the label", "/features")
        with self._lock:
            if self._catalogue:
                return self._catalogue._learn(self._named(features, fields))
            (answer,) = self._pipeline.learn(self._parse(_LEARN, features, fields))
            if self._queries:
                self._queries.close(answer["event_id"])
            return answer

    def explain(
        self,
        features: Mapping[str, Any] | None = None,
        *,
        target: str | int | None = None,
        top: int = 10,
        **fields: Unpack[PredictFields],
    ) -> dict[str, Any]:
        """The `top` fields that move the score of the action or label `target` most.

        By default that is the best. A field's `effect` is the score, minus the score without it.
        """
        body = encode({"features": {} if features is None else features, **fields})
        if self._catalogue:
            with self._lock:
                body = self._catalogue._resolved(body, target)
        else:
            self._pipeline.check(decode(_PREDICT, body))
        self._pipeline.parse([body])
        with self._lock:
            return explain(self._pipeline, body, target, top)

    def describe_labels(self, labels: Mapping[str | int, str]) -> None:
        """Say in words what labels mean. They can then be answered before they have an example.

        It needs `features.embed`. A label's new description replaces its old one.
        """
        given = decode(_DESCRIPTIONS, encode({"labels": labels}))
        check_descriptions(self._pipeline, given)
        encoder = self._pipeline.encoder()
        vectors = {label: encoder.embed(text) for label, text in given.labels.items()}
        with self._lock:
            check_label_change(self._pipeline, change := Describe(vectors, encoder.digest))
            change_label(self._pipeline, change)

    def rename_label(self, old: str | int, new: str | int) -> None:
        """Answer with `new` from now on. The label keeps what it learned, and `old` as an alias."""
        self._change_label(Rename(old, new))

    def retire_label(self, name: str | int) -> None:
        """Never answer with this label again, and pass over it in examples."""
        self._change_label(Retire(name))

    def restore_label(self, name: str | int) -> None:
        """Undo `retire_label`."""
        self._change_label(Restore(name))

    def _change_label(self, change: LabelChange) -> None:
        change = decode(msgspec.json.Decoder(type(change)), encode(asdict(change)))
        with self._lock:
            check_label_change(self._pipeline, change)
            change_label(self._pipeline, change)

    def end_pass(self) -> None:
        """Mark the end of a pass over the data. Only batch learners need it.

        It warns if the learner's memory could not hold the whole pass.
        """
        with self._lock:
            notes = self._pipeline.end_pass()
        for note in notes:
            warnings.warn(note, stacklevel=2)

    def _learn_all(self, examples: Sequence[Mapping[str, Any]]) -> None:
        """Learn every example or, if one is bad, none."""
        bodies = [encode(example) for example in examples]
        for body in bodies:
            self._pipeline.check(decode(_LEARN, body))
        batch = self._pipeline.parse(bodies)
        with self._lock:
            self._pipeline.train(batch)

    def _named(self, features: Any, fields: Mapping[str, Any]) -> bytes:
        """A body with an event id, which the draws of a catalogue's candidates need too."""
        self._unnamed += 1
        event_id = fields.get("event_id") or f"{self.version} {self._unnamed}"
        features = {} if features is None else features
        return encode({"features": features, **fields, "event_id": event_id})

    def _parse(self, decoder: Any, features: Any, fields: Mapping[str, Any]) -> Batch:
        body = encode({"features": {} if features is None else features, **fields})
        request = decode(decoder, body)
        self._pipeline.check(request)
        if request.event_id is None:
            self._unnamed += 1
            request.event_id = f"{self.version} {self._unnamed}"
        elif self._queries and isinstance(request, LearnRequest):
            body = self._queries.answered(self._pipeline, body, request)
        return self._pipeline.parse([body], [request])
