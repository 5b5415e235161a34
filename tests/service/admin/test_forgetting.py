"""Forgetting a period gives, to the bit, the model that never saw it."""

import asyncio
import json

import pytest

from harness.workers import worker
from regretless import Model
from regretless.inputs.label_change import Rename
from regretless.registry import REGISTRY
from regretless_service.admin import evaluations, export, forgetting, labels, models, snapshots
from regretless_service.admin.description import describe
from regretless_service.admin.span import span_of
from regretless_service.errors import EvaluationConflictError, LogTrimmedError
from regretless_service.store.interface import Retention
from tests.engine.streams import digest, stream

pytestmark = pytest.mark.anyio

NAME = "default"


class History:
    """Teaches a served model in stretches, and builds in the library what some of them give."""

    def __init__(self, loop, task="bandit", name=NAME):
        self.loop, self.task, self.name, self.taught = loop, task, name, {}

    async def now(self):
        await asyncio.sleep(0.005)
        now = (await self.loop.context.clock.now()).time
        await asyncio.sleep(0.005)
        return now

    async def teach(self, stretch, count=8):
        """Gives the period in which it did."""
        examples = [asked | label for asked, label in stream(self.task, count, len(self.taught))]
        self.taught[stretch], start = examples, await self.now()
        await self.loop.post("/learn/batch", model=self.name, items=examples)
        return start, await self.now()

    async def assert_is(self, stretches):
        model = Model({"task": self.task})
        for stretch in stretches:
            for example in self.taught[stretch]:
                model.learn(**example)
        assert await self.loop.digest(self.name) == digest(model)


@pytest.mark.parametrize("task", REGISTRY["task"])
async def test_every_task_forgets_and_the_snapshot_undoes_it(tmp_path, task):
    async with worker(f"sqlite:///{tmp_path}/store.db") as loop:
        await models.put(loop, task, {"task": task})
        history = History(loop, task, task)
        _, bad, _ = [await history.teach(stretch) for stretch in "abc"]
        period = await forgetting.forget(loop, task, *bad)
        assert period.count == 8
        assert await forgetting.forget(loop, task, *bad) == period, "a retry is harmless"
        await history.assert_is("ac")
        await snapshots.roll_back(loop, task, period.snapshot)
        await history.assert_is("abc")
        assert (await describe(loop, task))["forgotten_periods"] == []


async def test_periods_add_up_through_rollbacks_and_on_every_worker(store_url):
    async with worker(store_url) as loop, worker(store_url) as other:
        history = History(loop)
        await other.version(NAME)
        a, b = await history.teach("a"), await history.teach("b")
        await snapshots.take(loop, NAME, "ab")
        await history.teach("lost")
        await snapshots.roll_back(loop, NAME, "ab")
        c, _ = await history.teach("c"), await history.teach("d")
        await forgetting.forget(loop, NAME, *b)
        await history.assert_is("acd")
        await forgetting.forget(other, NAME, *c)
        await history.assert_is("ad")
        await history.teach("e")
        assert (await forgetting.forget(loop, NAME, a[0], b[1])).count == 8
        await history.assert_is("de")
        async with worker(store_url) as later:
            assert await later.digest() == await other.digest() == await loop.digest()


async def test_a_decision_belongs_to_when_it_was_made_however_late_it_closes(store_url):
    async with worker(store_url) as loop:
        history = History(loop)
        await loop.post("/predict", event_id="before", actions=["a", "b"])
        start = await history.now()
        for event_id in ("closed", "open"):
            await loop.post("/predict", event_id=event_id, actions=["a", "b"])
        for event_id in ("before", "closed"):
            await loop.post("/reward", event_id=event_id, reward=1)
        period = await forgetting.forget(loop, NAME, start, 2**50)
        await history.now()
        await loop.post("/predict", event_id="after", actions=["a", "b"])
        assert (period.count, await forgetting.forget(loop, NAME, start, 2**50)) == (1, period)
        await loop.checkpoint()
    async with worker(store_url) as loop:
        rewards = [{"event_id": event_id, "reward": 1} for event_id in ("open", "after")]
        assert (await loop.post("/reward/batch", items=rewards))["model_version"] == 2
        rows = map(json.loads, export.rows_of(await loop.entries(), await span_of(loop, NAME)))
        assert {
            row["log"]["event_id"]: ("reward" in row, "forgotten" in row["log"]) for row in rows
        } == {
            "before": (True, False),
            "closed": (False, True),
            "open": (False, True),
            "after": (True, False),
        }


async def test_what_is_taught_while_the_new_model_is_stored_is_not_lost(store_url, monkeypatch):
    async with worker(store_url) as loop, worker(store_url) as other:
        history, store_file = History(other), forgetting.store_file
        _, bad = await history.teach("a"), await history.teach("b")

        async def teaching_meanwhile(*arguments):
            await history.teach("c")
            return await store_file(*arguments)

        monkeypatch.setattr(forgetting, "store_file", teaching_meanwhile)
        await forgetting.forget(loop, NAME, *bad)
        await history.assert_is("ac")


async def test_a_worker_that_dies_in_the_middle_has_changed_nothing(store_url, monkeypatch):
    async with worker(store_url) as dying, worker(store_url) as loop:
        history, reached = History(loop), asyncio.Event()
        _, bad = await history.teach("a"), await history.teach("b")

        async def hang(*arguments):
            reached.set()
            await asyncio.Future()

        with monkeypatch.context() as patch:
            patch.setattr(forgetting, "amend", hang)
            attempt = asyncio.create_task(forgetting.forget(dying, NAME, *bad))
            await reached.wait()
            attempt.cancel()
        await history.assert_is("ab")
        assert await snapshots.list_snapshots(loop, NAME) == {}
        await forgetting.forget(loop, NAME, *bad)
        await history.assert_is("a")


async def test_changes_of_labels_and_spec_are_kept(tmp_path):
    async with worker(f"sqlite:///{tmp_path}/store.db") as loop:
        await models.put(loop, "tags", {"task": "multiclass"})
        history = History(loop, "multiclass", "tags")
        _, bad = await history.teach("a", 30), await history.teach("b")
        await labels.change_label(loop, "tags", Rename("red", "crimson"))
        await models.patch(loop, "tags", {"mode": "frozen"})
        await history.teach("c")
        await forgetting.forget(loop, "tags", *bad)
        answer = await loop.post("/predict", model="tags", k=100)
        assert answer["model_version"] == 30
        assert "crimson" in [label["id"] for label in answer["labels"]]


async def test_past_the_log_it_starts_from_an_automatic_snapshot_or_names_the_nearest(store_url):
    async with worker(store_url, retention_bytes=0) as loop:
        history, periods = History(loop), {}
        for stretch in "abcd":
            periods[stretch] = await history.teach(stretch)
            await loop.checkpoint()
        first, *_ = await snapshots.list_snapshots(loop, NAME)
        with pytest.raises(LogTrimmedError, match=first):
            await forgetting.forget(loop, NAME, *periods["b"])
        await history.teach("e")
        await forgetting.forget(loop, NAME, *periods["d"])
        await history.assert_is("abce")
        await snapshots.roll_back(loop, NAME, first)
        await history.assert_is("a")
        assert len((await describe(loop, NAME))["forgotten_periods"]) == 1


async def test_evaluations_and_promotions_skip_it(tmp_path):
    async def evaluate():
        job, status = await evaluations.start(loop, NAME, [{}])
        while status.state == "running":
            await asyncio.sleep(0.2)
            job, status = await evaluations.find(loop, NAME, job.id)
        return job.id

    async with worker(f"sqlite:///{tmp_path}/store.db") as loop:
        history = History(loop)
        a, b, c = [await history.teach(stretch) for stretch in "abc"]
        outdated = await evaluate()
        await forgetting.forget(loop, NAME, *b)
        with pytest.raises(EvaluationConflictError, match="forgotten"):
            await evaluations.promote(loop, NAME, outdated, 0)
        await evaluations.promote(loop, NAME, await evaluate(), 0)
        await history.assert_is("ac")
        await forgetting.forget(loop, NAME, *a)
        await history.assert_is("c")
        await loop.context.store.trim((await loop.find(NAME)).key, Retention(3, 0, 0))
        with pytest.raises(LogTrimmedError):  # rather than a model of what little is left
            await forgetting.forget(loop, NAME, *c)


@pytest.mark.parametrize(
    ("period", "pointer"),
    [({"from": 2, "to": 1}, "/to"), ({"from": 2**50, "to": 2**51}, "/from"), ({"from": 1}, "/to")],
)
def test_a_period_that_cannot_be_is_refused(sqlite_service, period, pointer):
    refusal = sqlite_service.http.post("/models/default/forget", json=period)
    assert (refusal.status_code, refusal.json()["errors"][0]["pointer"]) == (422, pointer)
