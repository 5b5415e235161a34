"""One loaded model: its predictions, examples and rewards.

An error about one of several items has that item's position in `item`, and none of them is stored.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from regretless.errors import ExampleError, LimitError, MalformedError
from regretless_service.errors import (
    EventConflictError,
    ModelBehindError,
    PendingLimitError,
    StoreUnavailableError,
)
from regretless_service.loop.batching import Batcher
from regretless_service.loop.choices import decision_of
from regretless_service.loop.context import Context
from regretless_service.loop.follower import Follower
from regretless_service.loop.items import Answer, PredictItem, RewardItem, Sent, SignalItem, mint_id
from regretless_service.loop.queries import close, recall, weights_of
from regretless_service.loop.records import Decision, Example, Report, encode, load
from regretless_service.loop.retries import event_of, write_once
from regretless_service.loop.specs import Rewards, Spec, terms_of
from regretless_service.loop.traffic import refused_rewards
from regretless_service.loop.turns import in_turns
from regretless_service.loop.workload import check_scores
from regretless_service.store.interface import GoneError
from regretless_service.store.operations import Decide, Reward, Signal, Teach

VERSION_WAIT_SECONDS = 2
VERSION_POLL_SECONDS = 0.02

STATS_COUNTERS = ("decisions", "rewarded", "expired", "cancelled", "pending")
"""The store also counts refused rewards, but a 4xx must leave `stats` as they were."""

BATCH_LEARNER = (
    "Examples sent here are logged, but change no answer: this learner fits whole files. Export "
    "the log, train on it, and upload the model."
)

T = TypeVar("T")


class Predicted(NamedTuple):
    """The engine's answers to one call, and the model that gave them."""

    answers: list[Answer]
    version: int
    spec: Spec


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
        self._check(items)
        if min_version is not None and self.version < min_version:
            await self._wait_for(min_version)
        decides = self.follower.replica.spec.task == "bandit"
        for position, (_, request) in enumerate(items):
            if decides:
                request.event_id = request.event_id or mint_id()
            elif isinstance(request, PredictItem) and request.defer:
                detail = "only a bandit's decisions can be deferred: leave `defer` out"
                raise ExampleError(detail, "/defer", item=position)
        if self.follower.replica.pipeline.is_active:
            return await self._query(items)
        predicted = await self._predictions.submit(items, len(items))
        if decides:
            return await self._decide(items, predicted, rewards or predicted.spec.rewards)
        for answer in predicted.answers:
            answer["model_version"] = predicted.version
        return predicted.answers

    async def learn(self, items: Sequence[Sent]) -> list[Answer]:
        """Log the examples and learn them, each once if it has an `event_id`."""
        self._check(items)
        await self._validations.submit(items, len(items))
        is_active = self.follower.replica.pipeline.is_active
        weights = await weights_of(self.follower, items) if is_active else {}
        heads = [Example(it.event_id, weights.get(it.event_id, msgspec.UNSET)) for _, it in items]
        events = [event_of(it.event_id, encode(it), sent.body) for it, sent in zip(heads, items)]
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
            "model_version": self.version,
        }

    async def to_file(self) -> bytes:
        """The model as a model file, with all that was acknowledged before this call."""
        await self.follower.sync()
        return await asyncio.to_thread((await self.follower.capture()).snapshot.to_bytes)

    def _check(self, items: Sequence[Sent]) -> None:
        pipeline = self.follower.replica.pipeline
        check_scores(items, pipeline, self._context.settings.max_batch_scores)
        check = pipeline.check
        for position, (body, request) in enumerate(items):
            try:
                check(request)
                body.decode()  # features stay raw, and what is logged must read back as JSON
            except UnicodeDecodeError:
                raise MalformedError("the body is not UTF-8", item=position) from None
            except ExampleError as error:
                error.item = position
                raise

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

    async def _wait_for(self, version: int) -> None:
        deadline = time.monotonic() + VERSION_WAIT_SECONDS
        await self.follower.sync()
        while self.version < version:
            if time.monotonic() > deadline:
                detail = f"the model has learned {self.version} examples, not yet {version}"
                raise ModelBehindError(detail, "/min_model_version")
            await asyncio.sleep(VERSION_POLL_SECONDS)
            await self.follower.sync()

    async def _predict_together(self, calls: list[Sequence[Sent]]) -> list[Predicted | Exception]:
        def answer(items: Sequence[Sent]) -> list[Answer]:
            bodies, requests = zip(*items)
            return pipeline.predict(pipeline.parse(bodies, requests))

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

    async def _query(self, items: Sequence[Sent]) -> list[Answer]:
        """An active learner's answers. Only those that ask for a label are stored."""
        try:
            repeats = await recall(self.follower, [request.event_id for _, request in items])
        except StoreUnavailableError:
            if not self._context.settings.keep_deciding:
                raise
            repeats = {}
        for _, request in items:
            request.event_id = request.event_id or mint_id()
        answers, version, spec = await self._predictions.submit(items, len(items))
        ids = [request.event_id for _, request in items]
        kept = [at for at, each in enumerate(answers) if each.get("query") or ids[at] in repeats]
        stored = {}
        if kept:
            queries = Predicted([answers[at] for at in kept], version, spec)
            try:
                decided = await self._decide([items[at] for at in kept], queries, spec.rewards)
            except EventConflictError as error:
                error.item = kept[error.item or 0]
                raise
            stored = dict(zip(kept, decided))
        return [
            stored.get(at) or {"event_id": ids[at], **answer, "model_version": version}
            for at, answer in enumerate(answers)
        ]

    async def _decide(
        self, items: Sequence[Sent], predicted: Predicted, rewards: Rewards
    ) -> list[Answer]:
        answers, version, spec = predicted
        settings = self._context.settings
        heads = [
            decision_of(sent.request, answer, spec.mode, version, rewards)
            for sent, answer in zip(items, answers)
        ]
        try:
            now = await self._context.clock.now()
            events = []
            for sent, head in zip(items, heads):
                head.time, head.uptime = now
                slots = [choice.slot for choice in head.choices if choice.slot is not None]
                events.append(event_of(head.event_id, encode(head), sent.body, slots))
            decide = Decide(events, terms_of(rewards), settings.max_pending)
            outcome, _ = await write_once(self.follower, decide)
        except StoreUnavailableError:
            if not settings.keep_deciding:
                raise
            return [
                _stamped(answer, sent.request.event_id, version, logged=False)
                for sent, answer in zip(items, answers)
            ]
        if outcome.status == "full":
            raise PendingLimitError(
                f"at most {settings.max_pending} decisions may await a reward; "
                "shorten `rewards.window_seconds` or raise --max-pending"
            )
        return [
            _repeated(earlier) if earlier else _stamped(answer, sent.request.event_id, version)
            for sent, answer, earlier in zip(items, answers, outcome.items)
        ]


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


def _stamped(answer: Answer, event_id: str | None, version: int, *, logged: bool = True) -> Answer:
    return {"event_id": event_id, **answer, "logged": logged, "model_version": version}


def _repeated(head: bytes) -> Answer:
    """The answer that a stored decision was first given."""
    decision = load(Decision, head)
    return _stamped(msgspec.json.decode(decision.answer), decision.event_id, decision.model_version)
