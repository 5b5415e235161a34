"""A catalogue for those who hold ids and JSON: the service, and the library's `Model`."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from regretless.catalogue.attributes import Attributes, key_of, keys_of, ordinals_of
from regretless.catalogue.candidates import Candidates, cues_of
from regretless.catalogue.contents import NO_TIME, NOBODY, Contents
from regretless.errors import LimitError, ModelFileError, NewerFormatError
from regretless.inputs.catalogue import CatalogueSpec, Interaction, Item, ItemChanges, Like
from regretless.inputs.requests import NO_FEATURES, Id
from regretless.inputs.subject import Subject
from regretless.native import Integers, cache
from regretless.native.state import read_state, size_of
from regretless.saving.model_file import CATALOGUE, Snapshot
from regretless.saving.state_checks import restore


def text_of(item: Item) -> bytes:
    """An item as it is stored: the JSON of its id and features, a line each, and of any value."""
    features = msgspec.json.format(item.features, indent=-1)
    features = b"{}" if features == b"null" else features
    value = b"" if item.value is msgspec.UNSET else msgspec.json.encode(item.value)
    return b"%b\n%b\n%b" % (msgspec.json.encode(str(item.id)), features, value)


def sizes_of(changes: ItemChanges) -> dict[str, int]:
    """The bytes that each id will take: 0 for one that is removed."""
    sizes = dict.fromkeys(map(str, changes.remove), 0)
    return sizes | {str(item.id): len(text_of(item)) for item in changes.items}


def _key_of_subject(subject: Subject | None) -> int:
    return NOBODY if subject is None else key_of(subject)


class Catalogue:
    """For one thread at a time, but that a `snapshot` may be taken while `candidates` are found.

    What it is given has passed `checks.py`. The same changes in the same order give the same bits.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        """Compile what the disk cache lacks, which takes seconds and holds the GIL."""
        self._contents = Contents()
        self.candidates = Candidates(self._contents)
        self.tune(settings)
        self.update(ItemChanges())
        self.add_interactions([])
        self.show(None, [])
        self.take_back(None, [])
        self._contents.observe(NOBODY, 1, False, keys_of([]), 0)
        self._contents.erase(NOBODY)
        self._contents.retract(NOBODY, 1, 0)
        self.clear_records()
        self.nbytes  # noqa: B018 (it compiles the access to arrays)
        self._rows([])
        self.knows("")
        self.candidates.find(wanted=0)
        cache.mark(__name__, cache.source_stamp(__name__))

    @staticmethod
    def is_compiled() -> bool:
        return cache.is_marked(__name__, cache.source_stamp(__name__))

    def tune(self, settings: Mapping[str, Any]) -> None:
        """Take a spec's `catalogue`. A lower limit removes no item, and applies as likes come."""
        self.settings = self.candidates.settings = msgspec.convert(settings, CatalogueSpec)
        limits, histories = self.settings.limits, self._contents.histories
        histories.most_subjects, histories.most_in_all = limits.subjects, limits.interactions
        histories.longest, self._contents.most_unlisted = limits.history, limits.items

    def check_room(self, sizes: Mapping[str, int]) -> None:
        """Refuse changes that would add items or bytes past the limits. See `sizes_of`."""
        rows, items = self._rows(sizes), self._contents.items
        listed, limits = rows[rows >= 0], self.settings.limits
        count = items.count - len(listed) + sum(map(bool, sizes.values()))
        size = items.texts.total - int(items.texts.sizes[listed].sum()) + sum(sizes.values())
        for name, after, before in (
            ("items", count, items.count),
            ("bytes", size, items.texts.total),
        ):
            if after > max(most := getattr(limits, name), before):
                detail = f"the catalogue may hold {most} {name}, and this would make it {after}"
                remedy = f"remove some items, or raise the spec's `catalogue.limits.{name}`"
                raise LimitError(f"{detail}; {remedy}", "/items")

    def update(self, changes: ItemChanges) -> None:
        """Remove items, then add or replace others. Of those with one id, the last counts."""
        texts, attributes, ends = list(map(text_of, changes.items)), Attributes(), [0]
        for item in changes.items:
            attributes.add(msgspec.json.decode(item.features))
            ends.append(len(attributes.keys))
        self._contents.remove(keys_of(changes.remove))
        self._contents.put(
            keys_of(item.id for item in changes.items),
            np.frombuffer(bytearray().join(texts), np.uint8),
            np.array([0, *itertools.accumulate(map(len, texts))], np.int64),
            np.array(attributes.keys, np.int64),
            ordinals_of(attributes.numbers),
            np.array(ends, np.int64),
        )
        self.candidates.forget_matches()

    def add_interactions(
        self, interactions: Sequence[Interaction | Like], now: int = NO_TIME
    ) -> None:
        """One with no time is of `now` or, without that, as late as the latest."""
        self._contents.like(
            keys_of([each.subject for each in interactions]),
            keys_of([each.action for each in interactions]),
            np.array([now if each.time is None else each.time for each in interactions], np.int64),
        )

    def show(self, subject: Subject | None, actions: Iterable[Id]) -> None:
        self._contents.show(_key_of_subject(subject), keys_of(actions))

    def take_back(self, subject: Subject | None, actions: Iterable[Id]) -> None:
        """Undo `show`, for actions that nobody saw after all."""
        self._contents.take_back(_key_of_subject(subject), keys_of(actions))

    def observe(
        self,
        subject: Subject | None,
        action: Id,
        is_liked: bool,
        context: Raw = NO_FEATURES,
        now: int = NO_TIME,
    ) -> None:
        """Take what came of showing an action."""
        cues = cues_of(context if is_liked else NO_FEATURES)
        self._contents.observe(_key_of_subject(subject), key_of(action), is_liked, cues, now)

    def retract(self, likes: Iterable[Like]) -> None:
        """Undo each like of that time, unless its subject has liked the item again since."""
        for like in likes:
            subject = _key_of_subject(like.subject)
            self._contents.retract(subject, key_of(like.action), like.time or 0)

    def clear_records(self) -> None:
        """Forget how items did on pages and in contexts. The items and histories stay."""
        self._contents.clear_records()

    def erase(self, subject: Subject) -> None:
        self._contents.erase(key_of(subject))

    def knows(self, subject: Subject) -> bool:
        """Whether it has a history of theirs."""
        return self._contents.knows(key_of(subject))

    @property
    def count(self) -> int:
        """Of the items that are listed."""
        return self._contents.items.count

    def count_unlisted(self, ids: Iterable[Id]) -> int:
        return int(np.count_nonzero(self._rows(ids) < 0))

    def item(self, identity: Id) -> Item | None:
        """A listed item, whose `features` are JSON."""
        (row,) = self._rows([identity])
        return None if row < 0 else self._item(row)

    def page(self, start: int, most: int) -> tuple[list[Item], int | None]:
        """Items from a place on, and the next page's place. An item that stays keeps its place."""
        sizes, end = self._contents.items.texts.sizes, start
        rows: list[int] = []
        while len(rows) <= most and end < len(sizes):
            rows += (end + np.flatnonzero(sizes[end : end + 8 * most])).tolist()
            end += 8 * most
        return list(map(self._item, rows[:most])), rows[most] if len(rows) > most else None

    def stats(self) -> dict[str, Any]:
        items, histories = self._contents.items, self._contents.histories
        popularity = self._contents.popularity
        listed = popularity.order[: popularity.size]
        return {
            "items": items.count,
            "bytes": items.texts.total,
            "shown_items": int(np.count_nonzero(self._contents.trials.offers[listed])),
            "liked_items": int(np.count_nonzero(popularity.likes[listed])),
            "subjects": histories.subjects.size,
            "interactions": histories.likes.total,
            "evicted_subjects": histories.evicted,
            "limits": msgspec.to_builtins(self.settings.limits),
        }

    @property
    def nbytes(self) -> int:
        return size_of(self._contents)

    def snapshot(self) -> Snapshot:
        """A copy. It makes a file of its own, or its `state` joins that of a pipeline's."""
        state = {CATALOGUE + name: each for name, each in read_state(self._contents).items()}
        return Snapshot({"catalogue": msgspec.to_builtins(self.settings)}, state)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "Catalogue":
        """The catalogue of a file whose spec has one. It is empty if the file left it out."""
        catalogue = cls(snapshot.spec["catalogue"])
        own = {
            name.removeprefix(CATALOGUE): value
            for name, value in snapshot.state.items()
            if name.startswith(CATALOGUE)
        }
        try:
            restore(catalogue._contents, own)
        except KeyError as error:
            detail = f"the catalogue has something that this release lacks ({error}): upgrade"
            raise NewerFormatError(detail) from None
        except ValueError as error:
            raise ModelFileError(f"the catalogue is damaged ({error})") from None
        return catalogue

    def _rows(self, ids: Iterable[Id]) -> Integers:
        keys = keys_of(ids)
        self._contents.find(keys, rows := np.empty_like(keys))
        return rows

    def _item(self, row: int) -> Item:
        texts = self._contents.items.texts
        text = texts.cells[texts.starts[row] :][: texts.sizes[row]].tobytes()
        identity, features, stored = text.split(b"\n")
        value = msgspec.json.decode(stored) if stored else msgspec.UNSET
        return Item(msgspec.json.decode(identity), Raw(features), value)
