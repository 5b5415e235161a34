"""Active learning in the service: one worker asks for a label, and another weights it."""

import asyncio
import json

import pytest

from harness.workers import worker
from regretless import Model
from regretless.errors import ExampleError
from regretless_service.admin import export, models, snapshots
from regretless_service.admin.erasure import erase
from regretless_service.admin.span import span_of
from regretless_service.errors import EventConflictError
from regretless_service.log.specs import fill

SPEC = {"task": "binary", "reduction": {"name": "active", "temperature": 0.1, "floor": 0.3}}


@pytest.mark.anyio
async def test_a_label_is_weighted_on_any_worker_and_replay_is_exact(store_url):
    async with worker(store_url) as asking, worker(store_url) as teaching:
        await models.put(asking, "m", SPEC)
        twin, weights = Model(SPEC), []
        for number in range(40):
            example = {"features": {"side": f"s{number % 2}"}, "event_id": f"e{number}"}
            asked = {"model": "m", "min_model_version": twin.version, **example}
            answer = await asking.post("/predict", **asked)
            assert twin.predict(**example).items() <= answer.items()
            weight = 2 * answer["query_weight"] if answer["query"] else 2
            label = {"label": number % 2 == 0}
            taught = await teaching.post("/learn", model="m", weight=2, **example, **label)
            assert taught.get("weight") == (weight if answer["query"] else None)
            twin.learn(**example, **label, weight=weight)
            weights.append(weight)
            if answer["query"]:
                assert await teaching.post("/predict", **asked) == answer
                again = await asking.post("/learn", model="m", weight=2, **example, **label)
                assert again["status"] == "duplicate"
        assert (await asking.stats("m"))["pending"] == 0
        assert {2, 2 * 0.3**-0.25} <= set(weights)

        async with worker(store_url) as late:
            assert await late.digest("m") == twin._pipeline.snapshot().digest()
        rows = export.rows_of(await asking.entries("m"), await span_of(asking, "m"))
        assert [json.loads(row)["weight"] for row in rows] == weights


@pytest.mark.anyio
async def test_a_used_id_is_refused_for_another_example(store_url):
    async with worker(store_url) as loop:
        await models.put(loop, "m", SPEC)
        await loop.post("/predict", model="m", features={"x": 1}, event_id="used")
        items = [{"event_id": "new"}, {"features": {"x": 2}, "event_id": "used"}]
        with pytest.raises(EventConflictError) as refusal:
            await loop.post("/predict/batch", model="m", items=items)
        assert refusal.value.item == 1
        assert len(await loop.held("m")) == (await loop.stats("m"))["pending"] == 1


@pytest.mark.anyio
async def test_a_query_outlasts_its_window_and_teaches_nothing_itself(store_url):
    async with worker(store_url) as loop:
        await models.put(loop, "m", SPEC | {"rewards": {"window_seconds": 0.01}})
        answer = await loop.post("/predict", model="m")
        async with asyncio.timeout(30):
            while (await loop.entries("m"))[-1].kind != b"decision":
                await asyncio.sleep(0.02)
                await loop.stats("m")
        taught = await loop.post("/learn", model="m", event_id=answer["event_id"], label=True)
        assert (taught["weight"], taught["model_version"]) == (1, 1)


def test_a_multiclass_model_asks_over_http(sqlite_service):
    model = sqlite_service.create("multiclass", reduction="active")
    answer = sqlite_service.post("/predict", model=model, features={"text": "hello"})
    assert (answer["label"], answer["query"], answer["query_probability"]) == (None, True, 1)
    taught = sqlite_service.post("/learn", model=model, event_id=answer["event_id"], label="hi")
    assert taught["weight"] == 1


def test_labels_may_take_a_week_unless_the_spec_says_otherwise():
    assert fill(SPEC).rewards.window_seconds == 7 * 86_400
    assert fill(SPEC | {"rewards": {"window_seconds": 5}}).rewards.window_seconds == 5


@pytest.mark.anyio
async def test_a_label_alone_is_learned_with_the_features_of_its_query(store_url):
    async with worker(store_url) as loop:
        await models.put(loop, "tickets", {"task": "multiclass", "accuracy": 0.9})
        for number, word in enumerate(["lost", "refund"] * 10):
            named = {"model": "tickets", "event_id": str(number)}
            answer = await loop.post("/predict", **named, features={"word": word}, subject="ada")
            assert answer["query"]
            lessons = [await loop.post("/learn", **named, label=word) for _ in range(2)]
            assert [each["status"] for each in lessons] == ["accepted", "duplicate"]
        for word in ("lost", "refund"):
            answer = await loop.post("/predict", model="tickets", features={"word": word})
            assert answer["label"] == word
        with pytest.raises(ExampleError, match="send the `features`"):
            await loop.post("/learn", model="tickets", event_id="unknown", label="lost")
        await erase(loop, ["ada"], ["tickets"])
        examples = [each for each in await loop.entries("tickets") if each.kind == b"example"]
        assert [each.payload for each in examples] == [b""] * 20


@pytest.mark.anyio
async def test_accuracy_outlasts_a_rollback(store_url):
    async with worker(store_url) as loop:
        await models.put(loop, "tickets", {"task": "multiclass"})
        await loop.post("/learn", model="tickets", features={"word": "lost"}, label="lost")
        await snapshots.take(loop, "tickets", "before")
        await models.patch(loop, "tickets", {"accuracy": 0.9})
        await snapshots.roll_back(loop, "tickets", "before")
        assert (await loop.post("/predict", model="tickets", features={"word": "new"}))["query"]
