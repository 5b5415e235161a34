"""What items and interactions must be like. Once they have passed, storing them cannot fail."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from regretless.assembly.pipeline import Pipeline
from regretless.catalogue.catalogue import text_of
from regretless.embedding.bodies import check_texts
from regretless.errors import ExampleError, LimitError, pointer_to
from regretless.inputs.catalogue import ITEM_BYTES, Interaction, Item, ItemChanges
from regretless.inputs.requests import Id, decode
from regretless.inputs.retrieval import NAMESPACE

_ANY = msgspec.json.Decoder(Any)
_SHARE_OF_FEATURES = 0.8
"""What the candidates may take of a request's features and texts. The rest is the context's."""
_PARSED_TOGETHER = 256


def check_changes(changes: ItemChanges, pipeline: Pipeline) -> None:
    """Refuse items that the pipeline could not read as candidates. Any thread may call it."""
    longest = pipeline.limits.id_length
    _check_ids((item.id for item in changes.items), longest, "/items/{}/id")
    _check_ids(changes.remove, longest, "/remove/{}")
    removed = set(map(str, changes.remove))
    for position, item in enumerate(changes.items):
        try:
            _check_item(item, removed)
        except ExampleError as error:
            raise type(error)(error.detail, f"/items/{position}{error.pointer}") from None
    candidates = pipeline.spec["catalogue"]["candidates"]
    share = _SHARE_OF_FEATURES / candidates
    limits = dataclasses.replace(pipeline.limits, features=round(share * pipeline.limits.features))
    for start in range(0, len(changes.items), _PARSED_TOGETHER):
        part = changes.items[start : start + _PARSED_TOGETHER]
        try:
            bodies = [b'{"features":%b}' % each.features for each in part]
            check_texts(pipeline.parse(bodies, limits=limits, resolved=True).texts, share)
        except ExampleError as error:
            detail = error.detail.replace("an example", f"with {candidates} candidates, an item")
            pointer = f"/items/{start + (error.item or 0)}{error.pointer}"
            raise type(error)(detail, pointer) from None


def check_interactions(interactions: Sequence[Interaction], pipeline: Pipeline) -> None:
    actions = (each.action for each in interactions)
    _check_ids(actions, pipeline.limits.id_length, "/items/{}/action")


def _check_ids(ids: Iterable[Id], longest: int, pointer: str) -> None:
    for position, each in enumerate(ids):
        if len(str(each)) > longest:
            detail = f"an id may have at most {longest} characters"
            raise LimitError(detail, pointer.format(position))


def _check_item(item: Item, removed: set[str]) -> None:
    if str(item.id) in removed:
        raise ExampleError(f"`{item.id}` is in `remove` too: give it in only one list", "/id")
    if len(item.features) > 4 * ITEM_BYTES:
        raise _too_large()
    try:
        features = decode(_ANY, item.features)
    except ExampleError as error:
        raise type(error)(error.detail, f"/features{error.pointer}") from None
    if len(text_of(item)) > ITEM_BYTES:
        raise _too_large()
    if not isinstance(features, dict | None):
        raise ExampleError('features must be an object, such as {"price": 4}', "/features")
    if features and NAMESPACE in features:
        detail = f"`{NAMESPACE}` is where the model puts its own scores: rename this field"
        raise ExampleError(detail, pointer_to("features", NAMESPACE))


def _too_large() -> LimitError:
    return LimitError(f"an item may have at most {ITEM_BYTES} bytes of JSON")
