"""Turns a request to a model with a catalogue into an ordinary bandit's: one with `actions`."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from regretless.catalogue.attributes import (
    Attributes,
    conditions_of,
    key_of,
    keys_of,
)
from regretless.catalogue.contents import NOBODY, Contents
from regretless.catalogue.retrieval.retriever import SKIPS, Retriever
from regretless.catalogue.retrieval.wording import Wording
from regretless.errors import ExampleError, pointer_to
from regretless.inputs.catalogue import CatalogueSpec
from regretless.inputs.limits import Limits
from regretless.inputs.requests import NO_FEATURES, Action, Id, id_of
from regretless.inputs.subject import LearnAbout, PredictAbout, Subject
from regretless.native import Integers
from regretless.structures.lists import Int32s
from regretless.tasks.task import check_ids

MOST_CUES = 48
_ALWAYS = key_of("")
_LONGEST_CONTEXT = 2**14
"""Bytes. A longer context gives no cues, since reading it in Python would cost too much."""
_DEAR_POSTINGS, _FEW_MATCHES, _KEPT_FILTERS = 2**14, 2**15, 64
_NO_CONDITIONS = conditions_of({})

_actions = msgspec.json.Decoder(list[Action]).decode
_fields = msgspec.json.Decoder(dict[str, Raw]).decode


def cues_of(context: Raw) -> Integers:
    """The keys of a context's first categories and words, after one that every context has."""
    attributes = Attributes()
    try:
        if 2 < len(context) <= _LONGEST_CONTEXT:
            attributes.add(msgspec.json.decode(context))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass  # The reader of features says what is wrong with it.
    named = (key for key, number in zip(attributes.keys, attributes.numbers) if number != number)
    return np.array([_ALWAYS, *dict.fromkeys(named)][:MOST_CUES], np.int64)


class Candidates:
    """It changes nothing that is stored."""

    settings: CatalogueSpec

    def __init__(self, contents: Contents) -> None:
        self._contents, self._retriever, self._wording = contents, Retriever(), Wording()
        self._matches: dict[bytes, Int32s] = {}
        """Those of recent filters that took long to leave few."""

    def forget_matches(self) -> None:
        """The items have changed."""
        self._matches.clear()

    def resolve(
        self,
        body: bytes,
        request: PredictAbout | LearnAbout,
        limits: Limits,
        required: Sequence[Id] = (),
    ) -> bytes:
        """The body with full `actions`, which `request` gets too, and with no filter or baseline.

        With no `actions` they are retrieved, and include the `required` if those are listed. If
        there is nothing to add, it gives `body` itself.
        """
        if request.actions is None:
            fields: dict[str, Any] = _fields(body)
            fields["actions"], request.actions = self._retrieved(request, limits, required)
            fields.pop("exclude", None)
            request.exclude = None
        elif (completed := self._completed(request, limits)) == request.actions:
            return body
        else:
            fields = _fields(body)
            request.actions = completed
            fields["actions"] = Raw(msgspec.json.encode(completed))
        fields.pop("filter", None)
        fields.pop("baseline", None)
        request.filter = request.baseline = None
        return msgspec.json.encode(fields)

    def eligible(
        self, ids: Sequence[Id], conditions: Mapping[str, Any] | None, excluded: Sequence[Id]
    ) -> list[Action]:
        """Those that are listed, pass a filter, and are not excluded. `skip` does not apply."""
        return _actions(self.find(wanted=0, conditions=conditions, excluded=excluded, baseline=ids))

    def find(
        self,
        *,
        wanted: int,
        subject: Subject | None = None,
        context: Raw = NO_FEATURES,
        conditions: Mapping[str, Any] | None = None,
        excluded: Sequence[Id] = (),
        baseline: Sequence[Id] = (),
        required: Sequence[Id] = (),
        slots: int = 1,
        event_id: str = "",
    ) -> bytes:
        """The JSON of the candidates. See `Retriever.retrieve`."""
        contents, retriever = self._contents, self._retriever
        sieve = retriever.shortlist.sieve
        sieve.open(contents.items, *(conditions_of(conditions) if conditions else _NO_CONDITIONS))
        name = msgspec.json.encode(conditions)
        if (known := self._matches.get(name)) is not None:
            sieve.matches, sieve.match_count = known.copy(), len(known)
        retriever.skip = SKIPS.index(self.settings.skip)
        retriever.retrieve(
            contents,
            NOBODY if subject is None else key_of(subject),
            cues_of(context),
            *(keys_of(excluded), keys_of(baseline), keys_of(required)),
            *(wanted, slots, key_of(event_id)),
        )
        is_dear = conditions and known is None and sieve.postings > _DEAR_POSTINGS
        if is_dear and 0 <= sieve.match_count <= _FEW_MATCHES:
            if len(self._matches) == _KEPT_FILTERS:
                del self._matches[next(iter(self._matches))]
            self._matches[name] = sieve.matches[: sieve.match_count].copy()
        return self._wording.write(contents.items, retriever).tobytes()

    def _retrieved(
        self, request: PredictAbout | LearnAbout, limits: Limits, required: Sequence[Id]
    ) -> tuple[Any, list[Id | Action]]:
        excluded = check_ids("exclude", request.exclude or (), limits.actions, limits)
        baseline = check_ids("baseline", request.baseline or (), 1000, limits)
        slots, spare = request.slots or 1, 0
        if isinstance(slots, list):
            spare = min(max(len(each.exclude or ()) for each in slots), 1000)
            slots = len(slots)
        if isinstance(request, LearnAbout) and request.action is not None:
            required = check_ids("earlier", request.earlier or (), limits.actions, limits)
            required.append(str(request.action))
        text = self.find(
            wanted=max(self.settings.candidates, slots + spare),
            subject=request.subject,
            context=request.features,
            conditions=request.filter,
            excluded=excluded,
            baseline=baseline or self.settings.baseline,
            required=required,
            slots=slots,
            event_id=request.event_id or "",
        )
        actions: list[Any] = _actions(text)
        if isinstance(request, LearnAbout):  # What was shown may have left the catalogue since.
            found = {action.id for action in actions}
            actions += [each for each in dict.fromkeys(required) if each not in found]
            return actions, actions
        if len(actions) < slots:
            raise self._too_few(request, len(actions), slots)
        return Raw(text), actions

    def _completed(self, request: PredictAbout | LearnAbout, limits: Limits) -> list[Id | Action]:
        """The request's own actions, with features and signals for the bare ids that are listed."""
        for field in ("filter", "baseline"):
            if getattr(request, field) is not None:
                detail = f"`{field}` is about the catalogue: leave out either it or `actions`"
                raise ExampleError(detail, f"/{field}")
        actions = request.actions or []
        check_ids("actions", actions, limits.actions, limits)
        is_bare = [not isinstance(each, Action) or each.features is NO_FEATURES for each in actions]
        if not any(is_bare):
            return actions
        bare = [id_of(action) for action, flag in zip(actions, is_bare) if flag]
        text = self.find(wanted=0, subject=request.subject, context=request.features, required=bare)
        found = {action.id: action for action in _actions(text)}
        return [found.get(id_of(at), at) if flag else at for at, flag in zip(actions, is_bare)]

    def _too_few(self, request: PredictAbout, count: int, slots: int) -> ExampleError:
        if self._contents.items.count == 0:
            return ExampleError("the catalogue is empty: add items, or give `actions`", "/actions")
        causes = [f"`{name}`" for name in ("filter", "exclude") if getattr(request, name)]
        if self.settings.skip != "none" and request.subject is not None:
            causes.append(f"`skip: {self.settings.skip}`")
        after = f" after {' and '.join(causes)}" if causes else ""
        if count:
            return ExampleError(
                f"{slots} slots need as many items, but only {count} "
                f"{'is' if count == 1 else 'are'} left{after}",
                "/slots",
            )
        for name, wanted in (request.filter or {}).items():
            if self.find(wanted=1, conditions={name: wanted}) == b"[]":
                detail = f"no item is left: none has such a value for `{name[:80]}`"
                return ExampleError(detail, pointer_to("filter", name))
        pointer = "/filter" if request.filter else "/exclude" if request.exclude else "/subject"
        return ExampleError(f"no item is left{after}", pointer)
