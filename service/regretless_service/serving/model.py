"""One loaded model: its predictions, examples and rewards.

An error about one of several items has that item's position in `item`, and none of them is stored.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import msgspec

from regretless.errors import ExampleError, LimitError, MalformedError
from regretless_service.errors import ModelBehindError
from regretless_service.log.records import Example, Report, encode
from regretless_service.log.specs import Rewards, terms_of
from regretless_service.replication.follower import Follower
from regretless_service.runtime.batching import Batcher
from regretless_service.runtime.context import Context
from regretless_service.runtime.time_slices import each_in_turns, in_turns
from regretless_service.serving.active_learning import ask, close, weights_of
from regretless_service.serving.bandit import Predicted, decide
from regretless_service.serving.batch_limits import check_scores
from regretless_service.serving.requests import (
    Answer,
    PredictItem,
    RewardItem,
    Sent,
    SignalItem,
    mint_id,
)
from regretless_service.serving.retries import event_of, write_once
from regretless_service.stats.traffic import refused_rewards
from regretless_service.store.interface import GoneError
from regretless_service.store.operations import Event, Reward, Signal, Teach

VERSION_WAIT_SECONDS = 2
VERSION_POLL_SECONDS = 0.02

STATS_COUNTERS = ("decisions", "rewarded", "expired", "cancelled", "pending")
"""The store also counts refused rewards, but a 4xx must leave `stats` as they were."""

BATCH_LEARNER = (
    "Examples sent here are logged, but change no answer: this learner fits whole files. Export "
    "the log, train on it, and upload the model."
)

T = TypeVar("T")


class ServedModel:
    """Serves calls from a follower's replica."""

    def __init__(self, context: Context, follower: Follower) -> None:
        self.follower = follower
        self._context = context
        self._predictions: Batcher[Sequence[Sent], Predicted] = Batcher(self._predict_together)
        self._validations: Batcher[Sequence[Sent], None] = Batcher(self._validate_together)

    @property
    def version(self) -> int:
        """The number of examples that this worker's copy has learned."""
        return self.follower.replica.pipeline.version

    async def predict(
        self, items: Sequence[Sent], min_version: int | None = None, rewards: Rewards | None = None
    ) -> list[Answer]:
        """Answer each item. A bandit's decisions are stored first, under `rewards` or its own."""
        await self._check(items)
        if min_version:
            await self.reach(min_version)
        decides = self.follower.replica.spec.task == "bandit"
        for position, (_, request) in enumerate(items):
            if decides:
                request.event_id = request.event_id or mint_id()
            elif isinstance(request, PredictItem) and request.defer:
                detail = "only a bandit's decisions can be deferred: leave `defer` out"
                raise ExampleError(detail, "/defer", item=position)
        if self.follower.replica.pipeline.is_active:
            return await ask(self._context, self.follower, items, self._predictions)
        predicted = await self._predictions.submit(items, len(items))
        if decides:
            rewards = rewards or predicted.spec.rewards
            return await decide(self._context, self.follower, items, predicted, rewards)
        for answer in predicted.answers:
            answer["model_version"] = predicted.version
        return predicted.answers

    async def learn(self, items: Sequence[Sent]) -> list[Answer]:
        """Log the examples and learn them, each once if it has an `event_id`."""
        await self._check(items)
        await self._validations.submit(items, len(items))
        is_active = self.follower.replica.pipeline.is_active
        weights = await weights_of(self._context, self.follower.key, items) if is_active else {}

        def stored(sent: Sent) -> Event:
            head = Example(sent.request.event_id, weights.get(sent.request.event_id, msgspec.UNSET))
            return event_of(head.event_id, encode(head), sent.body)

        events = await each_in_turns(stored, items)
        teach = Teach(events, terms_of(self.follower.replica.spec.rewards).remember)
        outcome, predictions = await write_once(self.follower, teach, [sent[1] for sent in items])
        if weights:
            await close(self.follower, weights, (await self._context.clock.now()).time)
        answers: list[Answer] = []
        for sent, sequence in zip(items, outcome.items):
            answer: Answer = {"status": "accepted" if sequence else "duplicate"}
            if sequence:
                answer["prediction"] = predictions.get(sequence) or self._predict_late(sent)
                if sent.request.event_id in weights:
                    answer["weight"] = weights[sent.request.event_id]
            answer["model_version"] = self.version
            answers.append(answer)
        return answers

    async def signal(self, items: Sequence[SignalItem]) -> list[Answer]:
        """Join each reward, activation or cancellation with its decision.

        Its `status` is `accepted`, `duplicate`, `unknown`, `wrong_slot` or `late`.
        """
        spec = self.follower.replica.spec
        if spec.task != "bandit":
            detail = f"a {spec.task} model makes no decisions to report on; teach it with /learn"
            raise ExampleError(detail, "/model")
        now = await self._context.clock.now()
        signals = [self._signal_of(item, position, now.time) for position, item in enumerate(items)]
        terms = terms_of(spec.rewards)
        operation = Reward(signals, patience=terms.window + terms.remember)
        outcome, _ = await self.follower.write(operation, len(signals))
        version = self.version
        return [{"status": status.decode(), "model_version": version} for status in outcome.items]

    async def reach(self, version: int) -> None:
        """Wait a little for this worker's copy to have learned so many examples."""
        deadline = time.monotonic() + VERSION_WAIT_SECONDS
        if self.version < version:
            await self.follower.sync()
        while self.version < version:
            if time.monotonic() > deadline:
                detail = f"the model has learned {self.version} examples, not yet {version}"
                raise ModelBehindError(detail, "/min_model_version")
            await asyncio.sleep(VERSION_POLL_SECONDS)
            await self.follower.sync()

    async def describe(self) -> dict[str, Any]:
        """The model's spec, stack and stats, with all that was acknowledged before this call."""
        follower = self.follower
        now = await self._context.clock.now()
        await follower.sync()
        while follower.backlog:
            await follower.sync()
        stored = await self._context.store.find(follower.key.name)
        if stored is None or stored.key != follower.key:
            raise GoneError
        replica = follower.replica
        stats = {**replica.pipeline.stats(), "learned": self.version, "hints": []}
        if replica.spec.task == "bandit":
            stats |= {counter: stored.counters[counter] for counter in STATS_COUNTERS}
        if replica.pipeline.is_active:
            stats["pending"] = stored.counters["pending"]
        if replica.pipeline.is_batch:
            stats["hints"].append({"code": "batch_learner", "detail": BATCH_LEARNER})
        if replica.skipped:
            stats["skipped_after_load"] = replica.skipped
        for fold in replica.folds.values():
            fold.report_at(now.uptime, replica.spec, stats)
        return {
            "name": follower.key.name,
            "spec": replica.spec.flat(),
            "stack": replica.pipeline.stack,
            "stats": stats,
            "refused_rewards": refused_rewards(stored.counters) if "decisions" in stats else None,
            "started": replica.dates.created,
            "model_version": self.version,
        }

    async def to_file(self) -> bytes:
        """The model as a model file, with all that was acknowledged before this call."""
        await self.follower.sync()
        return await asyncio.to_thread((await self.follower.capture()).snapshot.to_bytes)

    async def _check(self, items: Sequence[Sent]) -> None:
        def check(sent: Sent) -> None:
            pipeline.check(sent.request)
            try:
                sent.body.decode()  # features stay raw, and what is logged must read back as JSON
            except UnicodeDecodeError:
                raise MalformedError("the body is not UTF-8") from None

        pipeline = self.follower.replica.pipeline
        check_scores(items, pipeline, self._context.settings.max_batch_scores)
        await each_in_turns(check, items)

    def _check_id(self, value: str | None, pointer: str, position: int) -> None:
        longest = self._context.limits.id_length
        if value is not None and len(value) > longest:
            raise LimitError(f"an id may have at most {longest} characters", pointer, item=position)

    def _signal_of(self, item: SignalItem, position: int, now: int) -> Signal:
        slot = None if item.slot is None else str(item.slot)
        report = Report(now, kind=item.kind, slot=slot)
        if isinstance(item, RewardItem):
            report.reward, report.reward_id = item.reward, item.reward_id
        self._check_id(item.event_id, "/event_id", position)
        self._check_id(report.reward_id, "/reward_id", position)
        self._check_id(slot, "/slot", position)
        repeat = encode([slot, report.reward_id]) if report.reward_id else b""
        place = (slot or "").encode()
        return Signal(item.event_id.encode(), repeat, encode(report), item.kind, place)

    async def _predict_together(self, calls: list[Sequence[Sent]]) -> list[Predicted | Exception]:
        def answer(items: Sequence[Sent]) -> list[Answer]:
            bodies, requests = zip(*items)
            batch = pipeline.parse(bodies, requests)
            if spec.task != "bandit":
                return pipeline.predict(batch)
            return [choice.worded() | {"choice": choice} for choice in pipeline.choose(batch)]

        async def predict(group: list[Sequence[Sent]]) -> list[Predicted]:
            answers = iter(await in_turns(answer, [sent for call in group for sent in call]))
            version = pipeline.version
            return [Predicted([next(answers) for _ in call], version, spec) for call in group]

        async with self.follower.steady:
            pipeline, spec = self.follower.replica.pipeline, self.follower.replica.spec
            return await _sparing_the_valid(predict, calls)

    async def _validate_together(self, calls: list[Sequence[Sent]]) -> list[Exception | None]:
        def parse(bodies: Sequence[bytes]) -> list[None]:
            self.follower.replica.pipeline.parse(bodies)
            return []

        async def validate(group: list[Sequence[Sent]]) -> list[None]:
            await in_turns(parse, [sent.body for call in group for sent in call])
            return [None] * len(group)

        return await _sparing_the_valid(validate, calls)

    def _predict_late(self, sent: Sent) -> Answer | None:
        """For an example that reached this worker inside a checkpoint, past its own prediction."""
        pipeline = self.follower.replica.pipeline
        try:
            return pipeline.predict(pipeline.parse([sent.body], [sent.request]))[0]
        except ExampleError:
            return None


async def _sparing_the_valid(
    step: Callable[[list[Sequence[Sent]]], Awaitable[list[T]]], calls: list[Sequence[Sent]]
) -> list[T | Exception]:
    """Run `step` on all the calls at once, or, if one is invalid, on each alone."""
    try:
        return list(await step(calls))
    except ExampleError as error:
        if len(calls) == 1:
            return [error]
    return [(await _sparing_the_valid(step, [call]))[0] for call in calls]
