"""A bandit's rewards, activations and cancellations: each is checked, and sent to its join."""

import itertools
from collections.abc import Mapping, Sequence

from regretless.errors import ExampleError, LimitError
from regretless.host import check_outcomes
from regretless.inputs.requests import PLAIN
from regretless_service.joining.join import join
from regretless_service.joining.notes import Joined, Note
from regretless_service.joining.sticky import originals
from regretless_service.joining.transaction import Cells
from regretless_service.log.specs import Spec
from regretless_service.log.writer import COMMIT_EVENTS, Writer
from regretless_service.replication.follower import Follower
from regretless_service.runtime.scheduling import Batcher, each_in_slices
from regretless_service.serving.groups import group_of
from regretless_service.serving.likes import log_likes
from regretless_service.serving.requests import Answer, RewardCall, SignalCall
from regretless_service.stats.outcomes import Outcomes
from regretless_service.store.operations import Signal

_NO_SLOT = "\0"


def check_reward(
    spec: Spec, reward: float | None, outcomes: dict[str, float] | None
) -> Mapping[str, float]:
    """The values that a call gives, if the spec names them and they lie in their ranges."""
    return check_outcomes(reward, outcomes, {name: each.range for name, each in spec.joins.items()})


class Rewarding:
    """For one model. A plain model's rewards by event id go straight to the store's join."""

    def __init__(self, cells: Cells, writer: Writer, follower: Follower) -> None:
        self._cells, self._writer, self._follower = cells, writer, follower
        self._joins: Batcher[Sequence[Note], list[Joined]] = Batcher(self._join_together)

    async def signal(self, calls: Sequence[SignalCall]) -> list[Answer]:
        """Each answer has the `status` of a `Joined`."""
        replica = self._follower.replica
        notes = await each_in_slices(lambda call: self._note_of(call, replica.spec), calls)
        joined: list[Joined] = []
        for start in range(0, len(notes), COMMIT_EVENTS):
            joined += await self.join(notes[start : start + COMMIT_EVENTS])
        version = self._follower.replica.pipeline.version
        return await each_in_slices(lambda each: _answer(*each, version), zip(notes, joined))

    async def join(self, notes: Sequence[Note]) -> list[Joined]:
        """Of no more than one commit takes."""
        replica, now = self._follower.replica, (await self._cells.context.clock.now()).time
        if replica.spec.sticky_seconds:
            notes = await self._under_original_ids(notes)
        may_wait = replica.spec.outcomes or now < replica.aggregator(Outcomes).waiting_until
        if may_wait or not all(note.event_id for note in notes):
            joined = await self._joins.submit(notes, len(notes))
        else:
            joined = [Joined("unknown", each.event_id, each.slot, is_plain=True) for each in notes]
        plain = [pair for pair in zip(notes, joined) if pair[1].is_plain]
        signals = [((own.event_id or "").encode(), _signal(note, own, now)) for note, own in plain]
        for (note, own), status in zip(
            plain, await self._writer.join(signals, replica.spec.patience)
        ):
            own.status = status if note.event_id else _attributed(own.status, status, note)
        if replica.spec.catalogue:
            accepted = (each for each, (_, own) in zip(signals, plain) if own.status == "accepted")
            await log_likes(self._cells.store, self._cells.key, self._writer, accepted)
        return joined

    async def _join_together(self, calls: list[Sequence[Note]]) -> list[list[Joined]]:
        spec, notes = self._follower.replica.spec, [note for call in calls for note in call]
        joined = iter(await join(self._cells, notes, spec.patience, bool(spec.outcomes)))
        return [list(itertools.islice(joined, len(call))) for call in calls]

    async def _under_original_ids(self, notes: Sequence[Note]) -> list[Note]:
        """To cancel a repeat says nothing of whether the decision was seen the first time."""
        named = [each.event_id for each in notes if each.event_id and each.kind != "cancel"]
        found = dict(zip(named, await originals(self._cells, named)))
        return [
            each._replace(event_id=found[each.event_id])
            if each.event_id and each.kind != "cancel"
            else each
            for each in notes
        ]

    def _note_of(self, call: SignalCall, spec: Spec) -> Note:
        note = Note(call.kind, call.event_id, None if call.slot is None else str(call.slot), {})
        if isinstance(call, RewardCall):
            _check_address(call)
            if not (values := check_reward(spec, call.reward, call.outcomes)):
                raise ExampleError("give a `reward`, or `outcomes`", "/reward")
            subject, action = (
                None if each is None else str(each) for each in (call.subject, call.action)
            )
            group = (
                None
                if subject is None
                else group_of(subject, self._cells.key.generation, spec.holdout)
            )
            note = Note(*note[:3], values, call.reward_id, subject, action, group)
        longest = self._cells.context.limits.id_length
        for field in ("event_id", "reward_id", "slot", "action"):
            if len(getattr(note, field) or "") > longest:
                raise LimitError(f"an id may have at most {longest} characters", f"/{field}")
        return note


def _check_address(call: RewardCall) -> None:
    if call.event_id is None and call.subject is None:
        raise ExampleError("give the decision's `event_id`, or its `subject`", "/event_id")
    if call.event_id is not None and call.subject is not None:
        raise ExampleError("give either `event_id` or `subject`", "/subject")
    if call.event_id is not None and call.action is not None:
        raise ExampleError("`action` goes with `subject`; for a slate, give `slot`", "/action")


def _signal(note: Note, joined: Joined, now: int) -> Signal:
    """A plain decision takes only the plain reward. Any other goes to a slot that none has."""
    is_foreign = note.kind == "reward" and PLAIN not in note.values
    slot = _NO_SLOT if is_foreign else joined.slot
    return Signal(
        now, note.values.get(PLAIN), note.reward_id, note.kind, slot, note.event_id is None
    )


def _attributed(before: str, status: str, note: Note) -> str:
    """Of a reward by subject, once the plain decision that it was meant for has answered."""
    if status == "accepted" or before == "duplicate":
        return "accepted" if status == "accepted" else "duplicate"
    # Its own retry may have overtaken it. Anything else has closed the decision meanwhile.
    return "accepted" if status == "duplicate" and note.reward_id else "unattributed"


def _answer(note: Note, joined: Joined, version: int) -> Answer:
    answer: Answer = {"status": joined.status, "model_version": version}
    if (
        joined.status == "wrong_slot"
        and joined.is_plain
        and note.values
        and PLAIN not in note.values
    ):
        answer["status"] = "late"
    if note.subject is not None:
        answer["event_id"] = None if joined.status == "unattributed" else joined.event_id
        if answer["event_id"] and joined.slot is not None:
            answer["slot"] = joined.slot
    statuses = joined.outcomes
    if joined.is_plain and answer["status"] in ("accepted", "duplicate", "late"):
        statuses = {name: answer["status"] if name == PLAIN else "late" for name in note.values}
    if len(statuses) > 1:
        answer["outcomes"] = statuses
    return answer
