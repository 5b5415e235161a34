"""A bandit. A decision takes one path: resolve, choose, record, answer."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import msgspec

from regretless.errors import LimitError
from regretless.host import Batch, Choice, Pipeline, Quote, is_blended
from regretless_service.joining.opening import Opening
from regretless_service.joining.sticky import Stuck
from regretless_service.joining.transaction import Cells
from regretless_service.log.decisions import Decision, Group, is_chosen
from regretless_service.log.spec_fields import Rewards
from regretless_service.log.writer import Recorded, Writer
from regretless_service.replication.follower import Follower
from regretless_service.runtime.context import Context
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.groups import group_of
from regretless_service.serving.requests import (
    Answer,
    LearnItem,
    PredictItem,
    Sent,
    SignalCall,
    mint_id,
)
from regretless_service.serving.rewards import Rewarding, check_reward
from regretless_service.serving.sticky import Sticking, is_offered
from regretless_service.serving.supervised import Supervised
from regretless_service.serving.waits import Waits
from regretless_service.stats.lift.lift import Lift
from regretless_service.stats.outcomes import Outcomes
from regretless_service.stats.spending import Spending
from regretless_service.store.interface import ModelKey
from regretless_service.store.operations import SignalKind


class Question(NamedTuple):
    """A request, resolved: all that depends on the server is settled, and is never asked again."""

    sent: Sent
    event_id: str
    shown_by: tuple[SignalKind, ...]
    """If it is deferred, the signals that will make it count."""
    waits_for_window: bool


def resolve(sent: Sent) -> Question:
    """What the server adds to a request before the engine sees it."""
    request = sent.request
    assert isinstance(request, PredictItem)
    request.event_id = request.event_id or mint_id()  # The draw is a hash of it.
    shown_by = request.shown_by if request.defer else ()
    return Question(sent, request.event_id, shown_by, request.waits_for_window)


def decision_of(
    question: Question,
    choice: Choice,
    version: int,
    rewards: Rewards,
    mode: str,
    group: Group | None,
) -> Decision:
    """The record of a choice, but for its time."""
    if question.waits_for_window:
        rewards = msgspec.structs.replace(rewards, learn_at="window_end")
    return Decision(
        event_id=question.event_id,
        time=0,
        uptime=0,
        mode=mode,
        model_version=version,
        rewards=rewards,
        choice=choice if is_chosen(mode, group) else choice.with_baselines(),
        shown_by=question.shown_by,
        group=group,
    )


def answer(recorded: Recorded) -> Answer:
    """A decision in the words of our API."""
    decision, logged, is_sticky = recorded
    assert decision.choice is not None
    fields = {"event_id": decision.event_id, **decision.choice.worded()}
    fields["logged"], fields["model_version"] = logged, decision.model_version
    if decision.group:
        fields["group"] = decision.group
    if is_sticky is not None:
        fields["sticky"] = is_sticky
    return fields


class Bandit(Supervised):
    """Its decisions are stored before they are answered, and wait there for their rewards."""

    counters: ClassVar = ("decisions", "rewarded", "expired", "cancelled", "pending")

    def __init__(self, context: Context, key: ModelKey, writer: Writer, follower: Follower) -> None:
        super().__init__(context, key, writer, follower)
        self._cells, self._waits = Cells(context, key, writer.write), Waits()
        self._opening = Opening(self._cells, self._may_hold_plain, self._trimmed)
        self._rewarding = Rewarding(self._cells, writer, follower)

    async def predict(self, items: Sequence[Sent]) -> list[Answer]:
        resolved = await self.candidates.resolve(items, repeated=self._repeated)
        try:
            return await each_in_slices(answer, await self._ask(resolved))
        except LimitError as error:
            raise self.candidates.explained(error, items) from None

    async def learn(self, items: Sequence[Sent]) -> list[Answer]:
        return await super().learn(await self.candidates.resolve(items))

    async def decide(self, item: Sent) -> Recorded:
        """One decision, for another API to word. It may differ in its `rewards`, so goes alone."""
        await self._check([item])
        return (await self._serve(await self.embedded([item])))[0]

    async def signal(self, calls: Sequence[SignalCall]) -> list[Answer]:
        return await self._rewarding.signal(calls)

    async def _serve(self, items: Sequence[Sent]) -> list[Recorded]:
        if not self._follower.replica.spec.sticky_seconds:
            return await self._decide(items)
        if len(items) > 1:  # They may be stored in several rounds.
            await self._validate(items)
        return await self._sticking().serve(items, self._decide)

    async def _repeated(self, sent: Sent) -> list[str]:
        """The actions that a request would get again."""
        is_sticky = self._follower.replica.spec.sticky_seconds and sent.subject is not None
        stuck = await self._sticking().repeat_of(sent) if is_sticky else None
        return [pick.action for pick in stuck.picks] if stuck else []

    def _sticking(self) -> Sticking:
        spec = self._follower.replica.spec
        return Sticking(self._cells, self._rewarding, self.candidates, spec, self._allows)

    async def _decide(self, items: Sequence[Sent]) -> list[Recorded]:
        questions = await each_in_slices(resolve, items)
        choices, version, spec = await self._run(items, self._chooser())
        replica = self._follower.replica
        mode = "stopped" if replica.aggregator(Lift).stop else spec.mode
        delays = {name: own.delays for name, own in replica.aggregator(Outcomes).named.items()}

        def decision(position: int) -> Decision:
            question, (choice, quote) = questions[position], choices[position]
            unit = question.sent.subject or question.event_id
            group = group_of(unit, self._key.generation, spec.holdout)
            made = decision_of(question, choice, version, spec.rewards, mode, group)
            made.quote = quote
            if spec.outcomes:
                self._waits.settle(made, spec.outcomes, delays, replica.dates.modified)
            return made

        decisions = await each_in_slices(decision, range(len(items)))
        return await self._writer.record(decisions, items, self._opening if spec.outcomes else None)

    def _chooser(self) -> Callable[[Pipeline, Batch], list[tuple[Choice, Quote | None]]]:
        """The engine's step, under the prices that the log has led to."""
        replica, quote = self._follower.replica, None
        if is_blended(replica.spec.engine):
            pending = replica.aggregator(Outcomes).pending(replica.spec)
            quote = replica.aggregator(Spending).quote(pending)
        return lambda pipeline, batch: [(each, quote) for each in pipeline.choose(batch, quote)]

    def _allows(self, sent: Sent, stuck: Stuck) -> bool:
        """A subject who is to get the baseline never gets what the model once chose.

        A comparison meets its subjects by their decisions, so none from before it is repeated.
        """
        replica = self._follower.replica
        if replica.spec.holdout and stuck.time < replica.aggregator(Lift).comparison.since:
            return False
        group = group_of(sent.subject or "", self._key.generation, replica.spec.holdout)
        mode = "stopped" if replica.aggregator(Lift).stop else replica.spec.mode
        is_baseline = all(pick.action == pick.baseline for pick in stuck.picks)
        is_fair = group == stuck.group and (is_baseline or is_chosen(mode, group))
        return is_fair and is_offered(sent, stuck)

    def _trimmed(self, request: bytes) -> bytes:
        pipeline = self._follower.replica.pipeline
        return pipeline.with_own_embeddings(request) if pipeline.embeds else request

    def _may_hold_plain(self) -> bool:
        replica = self._follower.replica
        return replica.dates.modified < replica.aggregator(Outcomes).plain_until

    def _check_item(self, sent: Sent) -> None:
        if isinstance(request := sent.request, LearnItem):
            check_reward(self._follower.replica.spec, request.reward, request.outcomes)
