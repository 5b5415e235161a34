"""Backups, erasure, forgetting, exports, evaluations and searches all cover outcomes."""

import io
import json

import pytest

from harness.clocks import SetClock
from harness.workers import worker
from regretless.assembly.pipeline import Pipeline
from regretless.host import Replay
from regretless_service.admin import decisions, erasure, export, forgetting
from regretless_service.admin.span import span_of
from regretless_service.api.decisions import _shown
from regretless_service.backups.file import read_parts, write_parts
from regretless_service.backups.parts import Cells
from regretless_service.backups.reading import parts_of
from regretless_service.backups.restoring import restore
from regretless_service.store.interface import END, Retention
from tests.service.outcomes.test_join import cells_of
from tests.support.shop import DAY, Shop

pytestmark = pytest.mark.anyio


async def trade(shop, clock, days=1):
    """Forty visits a day. Those who are shown `b` buy the next day, and the others click."""
    shown = []
    for day in range(days):
        visits = [
            {"event_id": f"{day}-{n}", "subject": f"u{n}", "actions": ["a", "b"]} for n in range(40)
        ]
        answers = await shop.decide_all(visits)
        clicks = [each["event_id"] for each in answers if each["action"] == "a"]
        await shop.reward_all({"event_id": each, "outcomes": {"click": 1}} for each in clicks)
        clock.skip(DAY)
        await shop.stats()
        buyers = [visit for visit, each in zip(visits, answers) if each["action"] == "b"]
        await shop.reward_all(
            {"subject": each["subject"], "outcomes": {"revenue": 10}, "reward_id": each["event_id"]}
            for each in buyers
        )
        shown += [each["action"] for each in answers]
    return shown


async def test_a_backup_taken_under_traffic_has_each_decision_once(loop, clock, redis_server):
    shop = await Shop.create(loop)
    await trade(shop, clock)
    order = {"subject": "late", "outcomes": {"revenue": 5}, "reward_id": "order"}

    async def disturbed():
        is_first = True
        async for part in parts_of(loop.context.store, ["shop"]):
            yield part
            if isinstance(part, Cells) and is_first:
                is_first = False
                await shop.decide("during", subject="late")
                await shop.reward(**order)
                await shop.reward("0-0", outcomes={"revenue": 1})

    await write_parts(disturbed(), file := io.BytesIO())
    file.seek(0)
    async with worker(redis_server.new_url()) as restored:
        later = SetClock(restored, start=clock.time + 1000 * DAY * 1000)
        await restore(read_parts(file), restored.context.store)
        copy = Shop(restored)
        assert (await copy.stats())["pending"] == 41
        assert (await copy.reward(**order))["status"] == "duplicate"
        for each in (shop, copy):
            assert (await each.reward(subject="u3", outcomes={"revenue": 2}))["event_id"] == "0-3"
        clock.skip(7 * DAY)
        later.skip(7 * DAY)
        assert await copy.learned() == await shop.learned()
        assert (await copy.learned())[0] == 41


async def test_erasure_leaves_nothing_of_a_subject(loop, clock):
    shop = await Shop.create(loop, sticky_seconds=7 * DAY)
    await shop.decide("hers", subject="ann", features={"city": "Aarhus"})
    await shop.decide("his", subject="bob")
    await shop.reward(subject="ann", outcomes={"revenue": 3})
    assert (await erasure.erase(loop, ["ann"], ["shop"])).cancelled == 1
    assert not (await shop.decide(subject="ann"))["sticky"]
    await erasure.erase(loop, ["ann"], ["shop"])
    clock.skip(7 * DAY)
    assert (await shop.learned())[0] == 2
    stored = [each.head + each.payload for each in await loop.entries("shop")]
    stored += [cell.value for cell in await cells_of(loop)]
    assert not [each for each in stored if b'"ann"' in each or b"Aarhus" in each]


async def test_a_forgotten_day_is_not_learned_when_its_outcomes_come(loop, clock):
    shop = await Shop.create(loop)
    await shop.decide("good")
    clock.skip(DAY)
    await shop.decide("bad")
    await shop.reward("bad", outcomes={"revenue": 100})
    await shop.reward("bad", outcomes={"revenue": 50})
    assert (await forgetting.forget(loop, "shop", clock.time - 1000, clock.time)).count == 1
    await shop.reward_all(
        {"event_id": each, "outcomes": {"revenue": 1}} for each in ("good", "bad")
    )
    clock.skip(7 * DAY)
    assert await shop.learned() == (1, 1)


async def test_an_export_trains_the_same_model_and_can_be_evaluated(loop, clock):
    shop = await Shop.create(loop, holdout={"share": 0.2})
    shown = await trade(shop, clock, days=4)
    clock.skip(7 * DAY)
    span, entries = await span_of(loop, "shop"), await loop.entries("shop")
    rows = export.rows_of(entries, span)
    served = await loop.using("shop", lambda model: model.run(lambda pipeline: pipeline))
    trained = Pipeline(served.spec)
    trained.train(trained.parse([row for row in rows if "action" in json.loads(row)]))
    assert trained.snapshot().digest() == served.snapshot().digest()

    endings = [facts for facts in (json.loads(row)["log"] for row in rows) if "closed_by" in facts]
    assert sum(each["outcomes"]["revenue"] for each in endings) == 10 * shown.count("b")
    events = list(map(json.loads, export.Dsjson(())(entries, span).splitlines()))
    assert sorted(-each["_label_cost"] for each in events) == sorted(
        each["reward"] for each in endings
    )
    assert {len(each["a"]) for each in events} == {2}

    replay = Replay([served.spec])
    for row in rows:
        replay.add(row)
    result = replay.finish()
    chosen = [each["reward"] for each in endings if each["group"] == "model"]
    assert result["decisions"] == len(chosen)
    assert result["logged"]["estimate"] == pytest.approx(sum(chosen) / len(chosen))


async def test_a_decision_is_found_with_its_outcomes_open_closed_or_trimmed(loop, clock):
    shop = await Shop.create(loop)
    made = clock.time
    await shop.decide("e", subject="u", features={"x": 1})
    clock.skip(60)
    await shop.reward("e", outcomes={"revenue": 8})

    async def found():
        stored = await decisions.by_id(loop, "shop", "e")
        for subject in (None, "u"):
            listed, _ = await decisions.latest(loop, "shop", 10, None, subject, None)
            assert [each.sequence for each in listed] == [stored.sequence]
        return json.loads(bytes(await _shown(loop, "shop", stored, True)))

    waiting = await found()
    assert (waiting["status"], waiting["reward"], len(waiting["ranking"])) == ("open", 8, 2)
    assert waiting["outcomes"] == {
        "click": {"value": None, "reported_at": None, "final": False},
        "revenue": {"value": 8, "reported_at": made + 60_000, "final": False},
    }
    await loop.context.store.trim((await loop.find("shop")).key, Retention(3, END, 0))
    assert (await found())["request"]["features"] == {"x": 1}
    clock.skip(7 * DAY)
    closed = await found()
    assert (closed["closed_by"], closed["outcomes"]["click"]["value"]) == ("window", 0)
