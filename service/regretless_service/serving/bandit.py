"""A bandit. A decision takes one path: resolve, choose, record, answer."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import msgspec

from regretless.errors import LimitError
from regretless.host import Choice, Pipeline
from regretless_service.log.decisions import Decision
from regretless_service.log.specs import Spec
from regretless_service.log.writer import Recorded
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.likes import log_likes
from regretless_service.serving.requests import (
    Answer,
    PredictItem,
    RewardCall,
    Sent,
    SignalCall,
    mint_id,
)
from regretless_service.serving.supervised import Supervised
from regretless_service.store.operations import Signal, SignalKind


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


def decision_of(question: Question, choice: Choice, version: int, spec: Spec) -> Decision:
    """The record of a choice, but for its time."""
    rewards = spec.rewards
    if spec.mode == "apprentice":
        choice = choice.with_baselines()
    if question.waits_for_window:
        rewards = msgspec.structs.replace(rewards, learn_at="window_end")
    return Decision(
        event_id=question.event_id,
        time=0,
        uptime=0,
        mode=spec.mode,
        model_version=version,
        rewards=rewards,
        choice=choice,
        shown_by=question.shown_by,
    )


def answer(recorded: Recorded) -> Answer:
    """A decision in the words of our API."""
    decision, logged = recorded
    assert decision.choice is not None
    fields = {"event_id": decision.event_id, **decision.choice.worded()}
    fields["logged"], fields["model_version"] = logged, decision.model_version
    return fields


class Bandit(Supervised):
    """Its decisions are stored before they are answered, and wait there for their rewards."""

    counters: ClassVar = ("decisions", "rewarded", "expired", "cancelled", "pending")

    async def predict(self, items: Sequence[Sent]) -> list[Answer]:
        return await each_in_slices(answer, await self._ask(await self.candidates.resolve(items)))

    async def learn(self, items: Sequence[Sent]) -> list[Answer]:
        return await super().learn(await self.candidates.resolve(items))

    async def decide(self, item: Sent) -> Recorded:
        """One decision, for another API to word. It may differ in its `rewards`, so goes alone."""
        await self._check([item])
        return (await self._serve([item]))[0]

    async def _serve(self, items: Sequence[Sent]) -> list[Recorded]:
        questions = await each_in_slices(resolve, items)
        choices, version, spec = await self._run(items, Pipeline.choose)
        decisions = await each_in_slices(
            lambda each: decision_of(*each, version, spec), zip(questions, choices)
        )
        return await self._writer.record(decisions, items)

    async def signal(self, calls: Sequence[SignalCall]) -> list[Answer]:
        """Join each reward, activation or cancellation with its decision.

        Its `status` is `accepted`, `duplicate`, `unknown`, `wrong_slot` or `late`.
        """
        now = (await self._context.clock.now()).time
        signals = await each_in_slices(lambda call: self._signal_of(call, now), calls)
        settings = self._follower.replica.spec.rewards.join_settings
        statuses = await self._writer.join(signals, settings.window + settings.remember)
        if self._follower.replica.spec.catalogue:
            accepted = (each for each, status in zip(signals, statuses) if status == "accepted")
            await log_likes(self._context.store, self._key, self._writer, accepted)
        version = self._follower.replica.pipeline.version
        return [{"status": status, "model_version": version} for status in statuses]

    def _check_item(self, sent: Sent) -> None:
        self._follower.replica.spec.rewards.check(getattr(sent.request, "reward", None))

    def _signal_of(self, call: SignalCall, now: int) -> tuple[bytes, Signal]:
        signal = Signal(now, kind=call.kind, slot=None if call.slot is None else str(call.slot))
        if isinstance(call, RewardCall):
            self._follower.replica.spec.rewards.check(call.reward)
            signal.reward, signal.reward_id = call.reward, call.reward_id
        longest = self._context.limits.id_length
        ids = {"/event_id": call.event_id, "/reward_id": signal.reward_id, "/slot": signal.slot}
        for pointer, value in ids.items():
            if value is not None and len(value) > longest:
                raise LimitError(f"an id may have at most {longest} characters", pointer)
        return call.event_id.encode(), signal
