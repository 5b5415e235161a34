"""The calls of both clients. Each mints the ids that make its retries harmless."""

import functools
import itertools
import re
import uuid
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import (
    TYPE_CHECKING,
    Any,
    BinaryIO,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)
from urllib.parse import quote, urlencode

from msgspec import convert

from regretless_client.answers import (
    CatalogueUpdate,
    Decision,
    DecisionPage,
    Forgetting,
    Item,
    ItemPage,
    Lesson,
    ModelDescription,
    Prediction,
    Snapshot,
    Status,
)
from regretless_client.errors import RefusedError, UnavailableError
from regretless_client.fallback import UNLOGGED, baseline_of
from regretless_client.steps import Detach, Patience, Steps, exchange
from regretless_client.transfers import Progress, Sink, Source

if TYPE_CHECKING:
    from regretless_client.clients import AsyncClient, Client

COMPILE_SECONDS = 300.0
"""The least time-out where the server may have to compile a stack, or pack a model."""

RELEARN_SECONDS = 3600.0
"""The least time-out where it learns a model's log again."""

CANCEL_RETRIES = 12
"""With their pauses, they span about half a minute."""

ITEMS_A_CALL, IDS_A_CALL = 1000, 10_000
"""So many of the largest items, or interactions, still fit in a body."""

Id = str | int
Object = Mapping[str, Any]

P = ParamSpec("P")
T = TypeVar("T")


class _Addressed(TypedDict, total=False):
    event_id: str | None
    subject: str | None


class DecideFields(_Addressed, total=False):
    """The optional fields of a bandit's `/predict`."""

    exclude: Sequence[Id] | None
    slots: int | Sequence[Object] | None
    filter: Object | None
    baseline: Sequence[Id] | None
    defer: bool
    min_model_version: int | None


class _Labelling(_Addressed, total=False):
    k: int | None
    threshold: float | None
    candidates: Sequence[Id] | None
    tokens: Sequence[str | Object]


class PredictFields(_Labelling, total=False):
    """The optional fields of any other task's `/predict`."""

    min_model_version: int | None


class LearnFields(_Labelling, total=False):
    """The fields of `/learn`. Which are needed depends on the task."""

    label: bool | float | str
    labels: Sequence[Id]
    costs: Mapping[str, float]
    actions: Sequence[Id | Object]
    exclude: Sequence[Id] | None
    slots: int | Sequence[Object] | None
    slot: Id | None
    earlier: Sequence[Id] | None
    action: Id
    probability: float
    reward: float
    outcomes: Mapping[str, float]
    increments: Mapping[str, float]
    weight: float | None


class Call(Generic[P, T]):
    """Makes a generator of steps a method: blocking on `Client`, a coroutine on `AsyncClient`."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self._steps = steps
        self.__doc__ = steps.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, client: "AsyncClient", owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        steps = self._steps.__get__(client, owner)
        return functools.wraps(steps)(lambda *args, **fields: client._run(steps(*args, **fields)))


class Calls:
    """What can be asked of one model on one server."""

    model: str
    _model_in_path: bool
    _patience: Patience

    @Call
    def decide(
        self,
        features: Object | None = None,
        *,
        actions: Sequence[Id | Object] | None = None,
        fallback_after: float | None = None,
        **fields: Unpack[DecideFields],
    ) -> Steps[Decision]:
        """Choose among `actions` or, with none, from the model's catalogue.

        With `fallback_after`, a server that has not answered in so many seconds is no error: the
        result is your baseline, and the decision that you did not use is cancelled. An
        `event_id` of your own must then be new for each call, since it is the id that is cancelled.
        """
        question = _identified({"features": features, "actions": actions, **fields})
        if fallback_after is None:
            return convert((yield from self._post("/predict", question)), Decision)
        if not fallback_after > 0:
            raise ValueError("`fallback_after` must be a positive number of seconds")
        if actions is None and not fields.get("baseline"):
            raise ValueError("`fallback_after` needs `actions`, or a `baseline` to fall back on")
        try:
            hurried = self._patience._replace(total=fallback_after)
            return convert((yield from self._post("/predict", question, hurried)), Decision)
        except UnavailableError as error:
            may_have_arrived = error.may_have_arrived
        except RefusedError as error:
            if error.status < 500:
                raise
            may_have_arrived = True
        if may_have_arrived:
            persistent = self._patience._replace(retries=CANCEL_RETRIES)
            yield Detach(self._post("/cancel", {"event_id": question["event_id"]}, persistent))
        return baseline_of(question)

    @Call
    def reward(
        self,
        event_id: str | None = None,
        reward: float | None = None,
        *,
        outcomes: Mapping[str, float] | None = None,
        subject: Id | None = None,
        action: Id | None = None,
        slot: Id | None = None,
        reward_id: str | None = None,
    ) -> Steps[Status]:
        """Report a `reward` or `outcomes`, for a decision or one slot.

        In place of its `event_id`, give the `subject`, and the `action` if you know it.
        """
        fields = {"event_id": event_id, "reward": reward, "slot": slot, "reward_id": reward_id}
        further = {"outcomes": outcomes, "subject": subject, "action": action}
        given = {name: value for name, value in further.items() if value is not None}
        return self._signal("/reward", _identified(fields | given, "reward_id"))

    @Call
    def activate(self, event_id: str, *, slot: Id | None = None) -> Steps[Status]:
        """Report that a deferred decision, or one slot, was seen."""
        return self._signal("/activate", {"event_id": event_id, "slot": slot})

    @Call
    def cancel(self, event_id: str, *, slot: Id | None = None) -> Steps[Status]:
        """Withdraw a decision, or one slot, that nobody saw."""
        return self._signal("/cancel", {"event_id": event_id, "slot": slot})

    @Call
    def predict(
        self, features: Object | None = None, **fields: Unpack[PredictFields]
    ) -> Steps[Prediction]:
        """Predict labels or a value. A bandit is asked with `decide`."""
        answer = yield from self._post("/predict", {"features": features, **fields})
        return convert(_typed(answer), Prediction)

    @Call
    def learn(self, features: Object | None = None, **fields: Unpack[LearnFields]) -> Steps[Lesson]:
        """Teach one example."""
        answer = yield from self._post("/learn", _identified({"features": features, **fields}))
        return _lesson(answer)

    @Call
    def decide_batch(self, items: Iterable[Object]) -> Steps[list[Decision]]:
        """`decide` for several items, each with `features`, `actions` and any further fields."""
        answers = yield from self._batch("/predict", map(_identified, items))
        return convert(answers, list[Decision])

    @Call
    def reward_batch(self, items: Iterable[Object]) -> Steps[list[Status]]:
        """`reward` for several items, each with the fields of one."""
        rewards = [_identified(item, "reward_id") for item in items]
        answers = iter((yield from self._batch("/reward", filter(_is_logged, rewards))))
        return [next(answers)["status"] if _is_logged(each) else "unknown" for each in rewards]

    @Call
    def predict_batch(self, items: Iterable[Object]) -> Steps[list[Prediction]]:
        """`predict` for several items, each with `features` and any further fields."""
        answers = yield from self._batch("/predict", items)
        return [convert(_typed(answer), Prediction) for answer in answers]

    @Call
    def learn_batch(self, items: Iterable[Object]) -> Steps[list[Lesson]]:
        """`learn` for several items, in order, each with `features` and its label fields."""
        return list(map(_lesson, (yield from self._batch("/learn", map(_identified, items)))))

    @Call
    def describe_labels(self, labels: Mapping[str, str]) -> Steps[ModelDescription]:
        """Say in words what labels mean, for a model that has `features.embed`."""
        return self._change("POST", "/labels/describe", {"labels": labels})

    @Call
    def update_catalogue(
        self, items: Iterable[Object] = (), *, remove: Iterable[Id] = ()
    ) -> Steps[CatalogueUpdate]:
        """Remove ids, then add or replace items, each an `id`, and any `features` or `value`.

        Any number go in several calls, so a refusal leaves the earlier ones stored.
        """
        answers = yield from self._in_parts("/catalogue", "remove", remove, IDS_A_CALL)
        answers += yield from self._in_parts("/catalogue", "items", items, ITEMS_A_CALL)
        if not answers:
            answers = [
                (yield from exchange("POST", f"{self._path()}/catalogue", {}, self._patience))
            ]
        return CatalogueUpdate(sum(each["stored"] for each in answers), answers[-1]["total"])

    @Call
    def add_interactions(self, items: Iterable[Object]) -> Steps[int]:
        """Say what subjects liked: each item has a `subject`, an `action` and perhaps a `time`.

        Gives how many name no item in the catalogue. Any number go in several calls.
        """
        answers = yield from self._in_parts("/interactions", "items", items, IDS_A_CALL)
        return sum(each["unlisted"] for each in answers)

    @Call
    def list_items(self, *, cursor: int = 0, limit: int = 100) -> Steps[ItemPage]:
        """A page of the catalogue."""
        path = f"{self._path()}/catalogue?{urlencode({'cursor': cursor, 'limit': limit})}"
        return convert((yield from exchange("GET", path, None, self._patience)), ItemPage)

    @Call
    def get_item(self, id: Id) -> Steps[Item | None]:
        """An item of the catalogue, or None."""
        found = yield from self._find(f"/catalogue/{_segment(id)}", "unknown_item")
        return convert(found, Item) if found else None

    @Call
    def create(self, spec: Object) -> Steps[ModelDescription]:
        """Make sure that the model exists with this spec. It is safe to call at every start."""
        return self._change("PUT", "", spec)

    @Call
    def update(self, changes: Object) -> Steps[ModelDescription]:
        """Change part of the spec: objects merge, and any other value, None included, replaces."""
        return self._change("PATCH", "", changes)

    @Call
    def forget(self, start: int | datetime, end: int | datetime) -> Steps[Forgetting]:
        """Make the model one that never learned from a period. It may take minutes.

        A time is milliseconds since 1970, or a `datetime` that has a zone.
        """
        period = {"from": _milliseconds(start), "to": _milliseconds(end)}
        patience = self._patience.at_least(RELEARN_SECONDS)
        answer = yield from exchange("POST", f"{self._path()}/forget", period, patience)
        return convert(answer, Forgetting)

    @Call
    def list_snapshots(self) -> Steps[list[Snapshot]]:
        """Oldest first, with the automatic ones."""
        answer = yield from exchange("GET", f"{self._path()}/snapshots", None, self._patience)
        return convert(answer["snapshots"], list[Snapshot])

    @Call
    def roll_back(self, snapshot: str) -> Steps[ModelDescription]:
        """Return the model to a snapshot, such as the one that `forget` names."""
        return self._change("POST", f"/snapshots/{_segment(snapshot)}/rollback", None)

    @Call
    def get_decision(self, event_id: str, *, explain: bool = False) -> Steps[dict[str, Any] | None]:
        """A decision with its `reason` and what came of it, or None if the log has it no longer."""
        path = f"/decisions/{_segment(event_id)}?{urlencode({'explain': explain})}"
        return self._find(path, "unknown_event")

    @Call
    def list_decisions(
        self,
        *,
        subject: Id | None = None,
        status: Literal["open", "closed"] | None = None,
        before: int | None = None,
        limit: int = 20,
    ) -> Steps[DecisionPage]:
        """A page of the decisions, of all subjects or of one."""
        asked = {"subject": subject, "status": status, "before": before, "limit": limit}
        query = urlencode({name: value for name, value in asked.items() if value is not None})
        answer = yield from exchange(
            "GET", f"{self._path()}/decisions?{query}", None, self._patience
        )
        return convert(answer, DecisionPage)

    @Call
    def end_pending(self, *, learn: bool, before: int | datetime | None = None) -> Steps[int]:
        """Close the open decisions or, without `learn`, drop them. Gives their number."""
        path = f"{self._path()}/pending/{'close' if learn else 'drop'}"
        body = {} if before is None else {"before": _milliseconds(before)}
        answer = yield from exchange("POST", path, body, self._patience.at_least(RELEARN_SECONDS))
        return int(answer["ended"])

    @Call
    def resume(self) -> Steps[ModelDescription]:
        """If `stop_if_worse` has stopped the model, let it decide again, in a new comparison."""
        answer = yield from exchange("POST", f"{self._path()}/holdout/resume", None, self._patience)
        return convert(answer, ModelDescription)

    @Call
    def describe(self) -> Steps[ModelDescription]:
        """The model's spec, stack and stats."""
        answer = yield from exchange("GET", self._path(), None, self._patience)
        return convert(answer, ModelDescription)

    @Call
    def delete(self) -> Steps[None]:
        """Make sure that the model is gone, with its log and its pending decisions."""
        try:
            yield from exchange("DELETE", self._path(), None, self._patience)
        except RefusedError as error:
            if error.code != "unknown_model":
                raise

    @Call
    def download(self, file: BinaryIO, *, progress: Progress | None = None) -> Steps[int]:
        """Write the model to `file`, for `regretless.Model.load`. Gives the number of bytes."""
        return (yield from self._save("/file", Sink(file, progress))).size

    @Call
    def upload(
        self, file: BinaryIO, *, progress: Progress | None = None
    ) -> Steps[ModelDescription]:
        """Make a model file the model, in place of what it had learned. `file` must be seekable."""
        return self._change("PUT", "/file", Source(file, progress))

    @Call
    def export(
        self,
        file: BinaryIO,
        *,
        format: Literal["jsonl", "dsjson", "parquet"] = "jsonl",
        after: int = 0,
    ) -> Steps[int]:
        """Write the log past the sequence `after` to `file`. Counts lines, or Parquet's bytes."""
        query = urlencode({"format": format, "after": after})
        sink = yield from self._save(f"/log?{query}", Sink(file, None))
        return sink.size if format == "parquet" else sink.lines

    @Call
    def request(
        self,
        method: str,
        path: str,
        body: Object | bytes | None = None,
        *,
        may_retry: Callable[[], bool] | None = None,
    ) -> Steps[Any]:
        """Call any route, and give the JSON of its answer. `{model}` in `path` is this model.

        No id is made, so it is retried as it is, unless `may_retry` says no.
        """
        path = path.replace("{model}", quote(self.model, safe=""))
        return exchange(method, path, body, self._patience._replace(may_retry=may_retry))

    def _find(self, part: str, code_if_absent: str) -> Steps[Any]:
        try:
            return (yield from exchange("GET", self._path() + part, None, self._patience))
        except RefusedError as error:
            if error.code != code_if_absent:
                raise
            return None

    def _change(
        self, method: str, part: str, body: Object | Source | None
    ) -> Steps[ModelDescription]:
        patience = self._patience.at_least(COMPILE_SECONDS)
        answer = yield from exchange(method, self._path() + part, body, patience)
        return convert(answer, ModelDescription)

    def _save(self, part: str, sink: Sink) -> Steps[Sink]:
        patience = self._patience.at_least(COMPILE_SECONDS)._replace(may_retry=sink.is_empty)
        yield from exchange("GET", self._path() + part, None, patience, sink)
        return sink

    def _path(self) -> str:
        return f"/models/{quote(self.model, safe='')}"

    def _post(self, path: str, fields: Object, patience: Patience | None = None) -> Steps[Any]:
        body = {name: value for name, value in fields.items() if value is not None}
        if self._model_in_path:
            return exchange("POST", self._path() + path, body, patience or self._patience)
        return exchange("POST", path, {"model": self.model, **body}, patience or self._patience)

    def _batch(self, path: str, items: Iterable[Object]) -> Steps[Any]:
        return (yield from self._post(f"{path}/batch", {"items": list(items)}))["items"]

    def _in_parts(
        self, part: str, field: str, values: Iterable[Any], most: int
    ) -> Steps[list[Any]]:
        """A refusal points into the whole of `values`."""
        if isinstance(values, str | Mapping):
            raise TypeError(f"`{field}` must be a list")
        answers: list[Any] = []
        rest, path = iter(values), self._path() + part
        while some := list(itertools.islice(rest, most)):
            try:
                answers.append((yield from exchange("POST", path, {field: some}, self._patience)))
            except RefusedError as error:
                if not (found := re.match(rf"/{field}/(\d+)(.*)", error.pointer)):
                    raise
                pointer = f"/{field}/{most * len(answers) + int(found[1])}{found[2]}"
                raise RefusedError(error.status, error.code, error.detail, pointer) from None
        return answers

    def _signal(self, path: str, fields: Object) -> Steps[Status]:
        if not _is_logged(fields):
            return "unknown"
        try:
            status: Status = (yield from self._post(path, fields))["status"]
        except RefusedError as error:
            if error.code not in ("unknown_event", "window_closed"):
                raise
            return "unknown" if error.code == "unknown_event" else "late"
        return status


def _identified(fields: Object, name: str = "event_id") -> Object:
    return fields if fields.get(name) is not None else {**fields, name: uuid.uuid4().hex}


def _segment(name: Id) -> str:
    return quote(str(name), safe="").replace(".", "%2E")


def _milliseconds(time: int | datetime) -> int:
    if not isinstance(time, datetime):
        return time
    if time.utcoffset() is None:
        raise ValueError("a time needs a zone: give `tzinfo`, or milliseconds since 1970")
    return (time - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1)


def _is_logged(signal: Object) -> bool:
    return not str(signal.get("event_id")).startswith(UNLOGGED)


def _typed(prediction: dict[str, Any]) -> dict[str, Any]:
    """A sequence's `labels` are plain strings, so they get a field of their own."""
    if any(isinstance(label, str) for label in prediction.get("labels", ())):
        prediction["token_labels"] = prediction.pop("labels")
    return prediction


def _lesson(answer: dict[str, Any]) -> Lesson:
    if answer.get("prediction"):
        answer["prediction"] = _typed(answer["prediction"])
    return convert(answer, Lesson)
