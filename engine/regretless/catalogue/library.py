"""A `Model`'s `catalogue`: it takes and gives plain Python values."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from regretless.assembly.pipeline import Pipeline
from regretless.catalogue.catalogue import Catalogue, sizes_of
from regretless.catalogue.checks import check_changes, check_interactions
from regretless.errors import ExampleError
from regretless.inputs.catalogue import MOST_IN_A_CALL, Interactions, Item, ItemChanges
from regretless.inputs.requests import PLAIN, decode
from regretless.inputs.subject import LearnAbout, PredictAbout
from regretless.inputs.to_json import encode
from regretless.tasks.bandit.outcome_spec import is_success

_CHANGES = msgspec.json.Decoder(ItemChanges)
_PREDICT = msgspec.json.Decoder(PredictAbout)
_LEARN = msgspec.json.Decoder(LearnAbout)
_INTERACTIONS = msgspec.json.Decoder(Interactions)


class ModelCatalogue:
    """The items that a model chooses from, and what each subject liked.

    A call takes any number of items. If one of them is bad, it changes nothing.
    """

    def __init__(self, catalogue: Catalogue, pipeline: Pipeline, lock: threading.Lock) -> None:
        self._stored, self._pipeline, self._lock = catalogue, pipeline, lock

    def update(
        self, items: Iterable[Mapping[str, Any]] = (), *, remove: Iterable[str | int] = ()
    ) -> None:
        """Add or replace items, each an `id` with perhaps `features`, and remove ids."""
        changes = ItemChanges(
            [each for part in _read(_CHANGES, "items", items) for each in part.items],
            [each for part in _read(_CHANGES, "remove", remove) for each in part.remove],
        )
        check_changes(changes, self._pipeline)
        with self._lock:
            self._stored.check_room(sizes_of(changes))
            self._stored.update(changes)

    def add_interactions(self, items: Iterable[Mapping[str, Any]]) -> None:
        """Say that subjects liked items: each is a `subject`, an `action` and perhaps a `time`."""
        liked = [each for part in _read(_INTERACTIONS, "items", items) for each in part.items]
        check_interactions(liked, self._pipeline)
        with self._lock:
            self._stored.add_interactions(liked)

    def erase(self, subject: str | int) -> None:
        """Remove what a subject liked and was shown."""
        with self._lock:
            self._stored.erase(subject)

    def get(self, id: str | int) -> dict[str, Any] | None:
        """One item, or None."""
        with self._lock:
            item = self._stored.item(id)
        return None if item is None else _plain(item)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        start: int | None = 0
        while start is not None:
            with self._lock:
                items, start = self._stored.page(start, 1000)
            yield from map(_plain, items)

    # What follows is for the `Model`, which holds the lock.

    def _predict(self, body: bytes) -> dict[str, Any]:
        """The answer has the candidates as `actions`, for `learn` to be given back."""
        request = decode(_PREDICT, body)
        body = self._resolve(body, request)
        (answer,) = self._pipeline.predict(self._pipeline.parse([body], [request]))
        return answer | {"actions": msgspec.json.decode(msgspec.json.encode(request.actions))}

    def _learn(self, body: bytes) -> dict[str, Any]:
        request = decode(_LEARN, body)
        body = self._resolve(body, request)
        (answer,) = self._pipeline.learn(self._pipeline.parse([body], [request]))
        if request.action is not None and request.weight != 0:
            self._stored.show(request.subject, [request.action])
            values = request.outcomes or request.increments or {PLAIN: request.reward or 0}
            is_liked = is_success(self._pipeline.spec, values)
            self._stored.observe(request.subject, request.action, is_liked, request.features)
        return answer

    def _resolved(self, body: bytes, target: str | int | None) -> bytes:
        return self._resolve(body, decode(_PREDICT, body), [] if target is None else [str(target)])

    def _resolve(
        self, body: bytes, request: PredictAbout | LearnAbout, required: Sequence[str] = ()
    ) -> bytes:
        body = self._stored.candidates.resolve(body, request, self._pipeline.limits, required)
        self._pipeline.check(request)
        return body


def _plain(item: Item) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(item))


def _read(decoder: msgspec.json.Decoder[Any], field: str, values: Iterable[Any]) -> Iterator[Any]:
    """Decode them as calls of the longest size, with an error's pointer into the whole."""
    if isinstance(values, str | Mapping):
        raise ExampleError(f"`{field}` must be a list", f"/{field}")
    rest, start = iter(values), 0
    while part := list(itertools.islice(rest, MOST_IN_A_CALL)):
        try:
            yield decode(decoder, encode({field: part}))
        except ExampleError as error:
            path = error.pointer.split("/")
            path[2:3] = [str(start + int(each)) for each in path[2:3]]
            raise type(error)(error.detail, "/".join(path)) from None
        start += len(part)
