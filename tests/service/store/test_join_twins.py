"""The join is written twice. On any calls at all, both must give the same answers and log."""

import json
import random

import pytest
from msgspec.structs import replace

from regretless_service.store import open_store
from regretless_service.store.bulk import log_pages
from regretless_service.store.operations import (
    MOST_EARLY_CANCELS,
    CloseEarly,
    Decide,
    JoinSignals,
    Signal,
)
from tests.service.store.test_store_contract import AT_END, AT_REWARD, KEY, SUMMED, at, event

pytestmark = pytest.mark.anyio


def random_operation(chance, step):
    number = step // 6 + chance.randrange(3)
    if chance.random() < 0.25:
        slate = replace(event(str(number)), slots=["0", 'é"\0', "2"][: number % 4])
        settings = chance.choice([AT_REWARD, AT_END, SUMMED])
        return Decide([slate], settings, cap=100, uptime=at(10 * step).uptime)
    kind = chance.choice(["reward", "reward", "reward", "activate", "cancel"])
    if chance.random() < 0.02:
        return CloseEarly([b"%d" % number])
    slot = chance.choice([None, None, "0", "0", 'é"\0', "2"])
    repeat = chance.choice([None, "r"]) if kind == "reward" else None
    return JoinSignals([(b"%d" % number, Signal(step, None, repeat, kind, slot))], patience=50)


async def history(url, operations):
    store = open_store(url)
    await store.create(KEY, b"record", b"{}", at(0))
    outcomes = []
    for step, operation in enumerate(operations):
        commit = await store.commit(KEY, [operation], at(10 * step), after=10**6, sweep=100)
        outcomes += commit.outcomes[0].items
    await store.commit(KEY, [], at(10**6), after=10**6, sweep=1000)
    entries = [entry async for page in log_pages(store, KEY, 1) for entry in page]
    log = {entry.head: entry.outcome for entry in entries if entry.kind == b"decision"}
    assert len(entries) == 2 * len(log), "each was logged when made, and when closed"
    counters = {name: count for name, count in (await store.find("news")).counters.items() if count}
    await store.close()
    return outcomes, log, counters


async def test_both_stores_join_alike(tmp_path, redis_server):
    chance = random.Random(0)
    operations = [random_operation(chance, step) for step in range(1200)]
    operations += [
        JoinSignals(
            [(b"x", Signal(0, kind="cancel", slot=str(n))) for n in range(MOST_EARLY_CANCELS + 1)]
        )
    ]
    outcomes, log, counters = await history(f"sqlite:///{tmp_path}/regretless.db", operations)
    assert await history(redis_server.new_url(), operations) == (outcomes, log, counters)
    assert set(outcomes) >= {b"accepted", b"duplicate", b"unknown", b"wrong_slot", b"late"}
    assert outcomes[-2:] == [b"accepted", b"wrong_slot"]
    assert {json.loads(each)["closed_by"] for each in log.values()} == {
        "reward",
        "window",
        "cancel",
        "operator",
    }
    assert len(log) == counters["decisions"]
    assert "pending" not in counters
