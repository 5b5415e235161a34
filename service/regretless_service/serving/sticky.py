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
        # Retrieval makes an id for a request that has none. A repeat needs no alias of that.
        given = [sent.request.event_id if b'"event_id"' in sent.body else None for sent in items]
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
                    _Item(items[at], given[at], seen.get(at), repeats.get(at), made.get(at))
                    for at in part
                ]
                served |= zip(part, await self._keep(own))
        return [served[at] for at in range(len(items))]

    async def _look(
        self, items: Sequence[Sent], places: list[int]
    ) -> tuple[dict[int, Stuck | None], dict[int, Stuck]]:
        """What each one's subject has now, and those that get a decision again."""
        seen, repeats = {}, {}
        for part in _parts([at for at in places if items[at].subject is not None]):
            transaction = await self._cells.begin()
            await _read(
                transaction, [(items[at].subject, items[at].request.event_id) for at in part]
            )
            fitting: dict[int, Stuck] = {}
            for at in part:
                sent = items[at]
                seen[at] = stuck = stuck_in(transaction, sent.subject or "")
                if answered := _answered(transaction, sent, at):
                    repeats[at] = answered
                elif stuck:
                    shown = [pick.action for pick in stuck.picks]
                    sent = await self._candidates.with_eligible(sent, shown)
                    fitting |= {at: stuck} if self._fits(transaction, sent, stuck) else {}
            ids = [
                each
                for at, stuck in fitting.items()
                for each in (stuck.event_id, items[at].request.event_id)
                if each
            ]
            cancelled = await self._cancelled(transaction, ids)
            for at, stuck in fitting.items():  # The retry of a decision is answered as it was.
                if items[at].request.event_id not in cancelled and not cancelled.get(
                    stuck.event_id
                ):
                    repeats[at] = stuck
        return seen, repeats

    def _fits(self, transaction: Transaction, sent: Sent, stuck: Stuck) -> bool:
        return transaction.now.time < stuck.time + self._lasts and self._allows(sent, stuck)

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
            await _read(
                transaction, [(each.sent.subject, each.given) for each in items if each.is_kept]
            )
            return [
                self._keep_one(transaction, each) if each.is_kept else each.repeat for each in items
            ]

        repeats = await self._cells.transact(plan)
        losers = [
            each.made.decision.event_id for each, won in zip(items, repeats) if each.made and won
        ]
        if losers:
            await self._rewarding.join([Note("cancel", each, None, {}) for each in losers])
        return [self._recorded(*each) for each in zip(items, repeats)]

    def _keep_one(self, transaction: Transaction, item: "_Item") -> Stuck | None:
        subject, repeat = item.sent.subject or "", item.repeat
        if item.made:
            own, current = Stuck.of(item.made.decision), stuck_in(transaction, subject)
            is_rival = current and current != item.seen and current.event_id != own.event_id
            if current and is_rival and self._fits(transaction, item.sent, current):
                repeat = current
            elif current is None or current.time <= own.time:
                stick(transaction, subject, own, self._lasts)
        if repeat and item.given and item.given != repeat.event_id:
            due = transaction.now.uptime + self._spec.patience
            add_alias(transaction, item.given, subject, repeat, due)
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
    seen: Stuck | None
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


async def _read(transaction: Transaction, pairs: list[tuple[str | None, str | None]]) -> None:
    keys = [sticky_key(subject or "") for subject, _ in pairs]
    await transaction.read(keys + [alias_key(event_id) for _, event_id in pairs if event_id])


def _answered(transaction: Transaction, sent: Sent, position: int) -> Stuck | None:
    """What an earlier try of a repeat was given."""
    event_id = sent.request.event_id
    if not (event_id and (alias := alias_in(transaction.cell(alias_key(event_id))))):
        return None
    if alias[1] != sticky_key(sent.subject or ""):
        detail = f"{event_id!r} was used for a different request; send a new id"
        raise EventConflictError(detail, "/event_id", item=position)
    return alias[0]


def _parts(places: list[int]) -> list[list[int]]:
    return [places[start : start + COMMIT_EVENTS] for start in range(0, len(places), COMMIT_EVENTS)]
