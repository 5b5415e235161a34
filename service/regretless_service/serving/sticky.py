"""The resolving step that gives a subject its recent decision again, in place of a new one."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

import msgspec

from regretless.host import slot_ids
from regretless.inputs.requests import id_of
from regretless_service.errors import EventConflictError, StoreUnavailableError
from regretless_service.joining.notes import Note
from regretless_service.joining.packing import WAITING, key_for
from regretless_service.joining.sticky import (
    Stuck,
    add_alias,
    alias_in,
    alias_key,
    stick,
    sticky_key,
    stuck_in,
)
from regretless_service.joining.transaction import Cells, Transaction
from regretless_service.log.decisions import Decision
from regretless_service.log.idempotency import meaning_of
from regretless_service.log.specs import Spec
from regretless_service.log.writer import COMMIT_EVENTS, Recorded
from regretless_service.serving.candidates import Candidates
from regretless_service.serving.requests import Sent
from regretless_service.serving.rewards import Rewarding
from regretless_service.store.join import Join
from regretless_service.store.operations import DECISION

Decide = Callable[[Sequence[Sent]], Awaitable[list[Recorded]]]
Allows = Callable[[Sent, Stuck], bool]


class Sticking:
    """For one call. `allows` says whether a decision may still be given to a request."""

    def __init__(
        self, cells: Cells, rewarding: Rewarding, candidates: Candidates, spec: Spec, allows: Allows
    ) -> None:
        self._candidates = candidates
        self._cells, self._rewarding, self._spec, self._allows = cells, rewarding, spec, allows
        self._lasts = round(1000 * (spec.sticky_seconds or 0))

    async def serve(self, items: Sequence[Sent], decide: Decide) -> list[Recorded]:
        """A subject's second item waits for the round after its first."""
        given = list(map(_given_id, items))
        served: dict[int, Recorded] = {}
        while left := [at for at in range(len(items)) if at not in served]:
            try:
                seen, repeats = await self._look(items, left)
            except StoreUnavailableError:
                if served or not self._cells.context.settings.keep_deciding:
                    raise
                return await decide(items)
            firsts = {items[at].subject or at: at for at in reversed(left) if at not in repeats}
            fresh = sorted(firsts.values())
            try:
                made = dict(zip(fresh, await decide([items[at] for at in fresh]) if fresh else ()))
            except EventConflictError as error:
                error.item = fresh[error.item or 0]
                raise
            for part in _parts(sorted([*fresh, *repeats])):
                own = [
                    _Item(items[at], given[at], seen.get(at, []), repeats.get(at), made.get(at))
                    for at in part
                ]
                served |= zip(part, await self._keep(own))
        return [served[at] for at in range(len(items))]

    async def repeat_of(self, sent: Sent) -> Stuck | None:
        """The decision that a request would get again."""
        return (await self._look([sent], [0]))[1].get(0)

    async def _look(
        self, items: Sequence[Sent], places: list[int]
    ) -> tuple[dict[int, list[Stuck]], dict[int, Stuck]]:
        """What each one's subject has now, and those that get a decision again."""
        seen, repeats = {}, {}
        known = [at for at in places if items[at].subject is not None or _given_id(items[at])]
        for part in _parts(known):
            transaction = await self._cells.begin()
            await _read(transaction, [items[at] for at in part])
            fitting: dict[int, list[Stuck]] = {}
            for at in part:
                if answered := _answered(transaction, sent := items[at], at):
                    repeats[at] = answered
                elif sent.subject is not None:
                    seen[at] = stuck_in(transaction, sent.subject)
                    if found := await self._fitting(transaction, sent, seen[at]):
                        fitting[at] = found
            ids = {each.event_id for found in fitting.values() for each in found}
            ids.update(filter(None, (_given_id(items[at]) for at in fitting)))
            cancelled = await self._cancelled(transaction, sorted(ids))
            for at, found in fitting.items():
                standing = [each for each in found if not cancelled.get(each.event_id)]
                is_retry = _given_id(items[at]) in cancelled  # It is answered as it was.
                if standing and not is_retry:
                    repeats[at] = standing[0]
        return seen, repeats

    async def _fitting(
        self, transaction: Transaction, sent: Sent, decisions: list[Stuck]
    ) -> list[Stuck]:
        recent = [each for each in decisions if transaction.now.time < each.time + self._lasts]
        if not recent:
            return []
        shown = dict.fromkeys(pick.action for each in recent for pick in each.picks)
        sent = await self._candidates.with_eligible(sent, list(shown))
        return [each for each in recent if self._allows(sent, each)]

    async def _cancelled(self, transaction: Transaction, ids: list[str]) -> dict[str, bool]:
        """For each of these decisions that is known, whether it was."""
        cells, found = self._cells, {}
        keys = [key_for(WAITING, each) for each in ids]
        await transaction.read(keys)
        fields = [DECISION + each.encode() for each in ids]
        for event_id, key, held in zip(
            ids, keys, await cells.store.bulk.look_up(cells.key, fields) if ids else ()
        ):
            if joining := await transaction.joining(key):
                found[event_id] = joining.waiting.closed_by == "cancel"
            elif held.head:
                found[event_id] = (
                    msgspec.json.decode(held.state, type=Join).reason_to_close() == "cancel"
                )
        return found

    async def _keep(self, items: list["_Item"]) -> list[Recorded]:
        """Claim each new decision's cell, and note the ids that were given to repeats."""

        async def plan(transaction: Transaction) -> list[Stuck | None]:
            await _read(transaction, [each.sent for each in items if each.is_kept])
            return [
                await self._keep_one(transaction, each) if each.is_kept else each.repeat
                for each in items
            ]

        repeats, notes = await self._cells.transact(plan), []
        for item, repeat in zip(items, repeats):
            if repeat and item.made:  # It has lost a race.
                notes.append(Note("cancel", item.made.decision.event_id, None, {}))
            if repeat and repeat.is_deferred and not getattr(item.sent.request, "defer", None):
                notes.append(Note("activate", repeat.event_id, None, {}))
        for start in range(0, len(notes), COMMIT_EVENTS):
            await self._rewarding.join(notes[start : start + COMMIT_EVENTS])
        return [self._recorded(*each) for each in zip(items, repeats)]

    async def _keep_one(self, transaction: Transaction, item: "_Item") -> Stuck | None:
        subject, repeat = item.sent.subject or "", item.repeat
        if item.made:
            own = Stuck.of(item.made.decision)
            known = {each.event_id for each in (own, *item.seen)}
            rivals = [each for each in stuck_in(transaction, subject) if each.event_id not in known]
            if winners := await self._fitting(transaction, item.sent, rivals):
                repeat = winners[0]
            else:
                stick(transaction, subject, own, self._lasts)
        if repeat and item.given and item.given != repeat.event_id:
            due = transaction.now.uptime + self._spec.patience
            add_alias(transaction, item.given, meaning_of(item.sent.body), repeat, due)
        return repeat

    def _recorded(self, item: "_Item", repeat: Stuck | None) -> Recorded:
        if repeat is None:
            assert item.made is not None
            return item.made._replace(is_sticky=False)
        decision = Decision(
            event_id=item.given or repeat.event_id,
            time=repeat.time,
            uptime=0,
            mode=self._spec.mode,
            model_version=repeat.model_version,
            rewards=self._spec.rewards,
            choice=repeat.choice,
            group=repeat.group,
        )
        return Recorded(decision, True, is_sticky=True)


class _Item(NamedTuple):
    sent: Sent
    given: str | None
    """The event id that the client gave."""
    seen: list[Stuck]
    repeat: Stuck | None
    made: Recorded | None

    @property
    def is_kept(self) -> bool:
        """Whether it has anything to store."""
        return self.sent.subject is not None and bool(self.made.logged if self.made else self.given)


def is_offered(sent: Sent, stuck: Stuck) -> bool:
    """Whether a request has the decision's slots, and each of its actions is eligible there."""
    request = sent.request
    slots = request.slots if isinstance(request.slots, list) else []
    wanted = [None] if request.slots is None else slot_ids(request.slots)
    eligible = set(map(id_of, request.actions or ())).difference(map(str, request.exclude or ()))
    is_barred = any(
        pick.action in map(str, slot.exclude or ()) for pick, slot in zip(stuck.picks, slots)
    )
    is_alike = [pick.slot for pick in stuck.picks] == wanted
    return is_alike and not is_barred and eligible.issuperset(pick.action for pick in stuck.picks)


def _given_id(sent: Sent) -> str | None:
    """The server makes an id for a request that has none. A repeat needs no alias of that."""
    return sent.request.event_id if b'"event_id"' in sent.body else None


async def _read(transaction: Transaction, items: list[Sent]) -> None:
    keys = [sticky_key(sent.subject) for sent in items if sent.subject is not None]
    await transaction.read(keys + list(map(alias_key, filter(None, map(_given_id, items)))))


def _answered(transaction: Transaction, sent: Sent, position: int) -> Stuck | None:
    """What an earlier try of a repeat was given."""
    event_id = _given_id(sent)
    if not (event_id and (alias := alias_in(transaction.cell(alias_key(event_id))))):
        return None
    if alias[1] != meaning_of(sent.body):
        detail = f"{event_id!r} was used for a different request; send a new id"
        raise EventConflictError(detail, "/event_id", item=position)
    return alias[0]


def _parts(places: list[int]) -> list[list[int]]:
    return [places[start : start + COMMIT_EVENTS] for start in range(0, len(places), COMMIT_EVENTS)]
