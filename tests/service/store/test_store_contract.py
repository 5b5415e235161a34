"""What both stores must do alike. Time is an argument, so nothing here waits for a window."""

import asyncio
import contextlib
import json

import pytest

from regretless_service.store import open_store
from regretless_service.store.bulk import open_pages, pages_back
from regretless_service.store.cells import Cell, owner_of
from regretless_service.store.interface import (
    END,
    LONGEST_BEAT,
    LONGEST_LEAD,
    PAGE_ENTRIES,
    RUN_PAUSE,
    GoneError,
    ModelKey,
    Moment,
    Retention,
)
from regretless_service.store.log import body_of, chain_of, digest_of, salted
from regretless_service.store.operations import (
    CLOSED_BYTES,
    DECISION,
    EXAMPLE,
    MOST_REWARDS,
    Amend,
    CloseEarly,
    Decide,
    Event,
    JoinSettings,
    JoinSignals,
    LogExamples,
    Probe,
    Signal,
    Swap,
)

pytestmark = pytest.mark.anyio

KEY = ModelKey("news", "first")
START = 1_800_000_000_000
AT_REWARD = JoinSettings(window=100, remember=1000, once=True, eager=True)
AT_END = JoinSettings(window=100, remember=1000, once=True, eager=False)
SUMMED = JoinSettings(window=100, remember=1000, once=False, eager=False)


def at(milliseconds):
    return Moment(START + 5000 + milliseconds, START + milliseconds)


def event(id_, body="body"):
    payload = salted(body.encode())
    head = json.dumps({"of": id_, "body": body}).encode()
    return Event(id_.encode(), body.encode(), head, payload, digest_of(payload))


def decide(*ids, settings=AT_REWARD, cap=10, made=0):
    return Decide([event(id_) for id_ in ids], settings, cap, at(made).uptime)


def teach(*ids):
    return LogExamples([event(id_) for id_ in ids], remember=1000)


def reward(id_, value=1, reward_id=""):
    return JoinSignals([(id_.encode(), Signal(0, value, reward_id or None))])


@pytest.fixture
async def store(store_url):
    store = open_store(store_url)
    assert await store.create(KEY, b"record", b"{}", at(0))
    yield store
    await store.close()


@contextlib.asynccontextmanager
async def with_model(url):
    store = open_store(url)
    await store.create(KEY, b"record", b"{}", at(0))
    try:
        yield store
    finally:
        await store.close()


async def run(store, operation, when=0, sweep=100, key=KEY):
    return (await store.commit(key, [operation], at(when), after=0, sweep=sweep)).outcomes[0]


async def status(store, operation, when=0, sweep=100):
    return (await run(store, operation, when, sweep)).items[0].decode()


async def swept(store, when, limit=100):
    return (await store.commit(KEY, [], at(when), after=0, sweep=limit)).swept


async def outcomes(store):
    entries = (await store.read(KEY, 0)).entries
    return [json.loads(entry.outcome) for entry in entries if entry.kind == b"decision"]


async def counted(store):
    counters, of_runs = (await store.find("news")).counters, ("_level", "_since", "_last")
    return {name: count for name, count in counters.items() if count and not name.endswith(of_runs)}


async def test_a_name_is_taken_once(store):
    assert not await store.create(ModelKey("news", "second"), b"other", b"{}", at(0))
    assert await store.create(ModelKey("ads", "third"), b"other", b"{}", at(0))
    assert await store.names() == ["ads", "news"]
    assert (await store.find("news"))[:3] == (KEY, b"record", b"")
    assert await store.find("News") is None


async def test_windows_end_in_the_order_of_making_and_not_of_storing(store):
    await run(store, decide("second", made=20), when=20)
    await run(store, decide("first", made=10), when=30)
    assert (await swept(store, 109), await swept(store, 110), await swept(store, 120)) == (0, 1, 1)
    assert [entry.head for entry in (await store.read(KEY, 3)).entries] == [
        event(each).head for each in ("first", "second")
    ]


async def test_a_head_is_found_until_its_decision_is_forgotten(store):
    await run(store, decide("open", "closed"))
    await run(store, teach("example"))
    await run(store, reward("closed"))
    await run(store, JoinSignals([(b"early", Signal(0, kind="cancel"))], patience=1000))
    ids = [b"closed", b"never", b"example", b"early", b"open"]
    assert await store.heads(KEY, ids) == [event("closed").head, b"", b"", b"", event("open").head]
    await swept(store, 100)
    await swept(store, 1100)
    assert await store.heads(KEY, ids) == [b""] * 5


async def test_nothing_of_a_deleted_model_reaches_its_namesake(store):
    await run(store, decide("a"))
    await store.put_chunk(KEY, "blob", 0, b"x")
    await store.delete(KEY)
    assert await store.names() == []
    namesake = ModelKey("news", "second")
    assert await store.create(namesake, b"record", b"{}", at(0))
    await store.delete(KEY)
    for call in (run(store, teach("")), store.read(KEY, 0), store.put_chunk(KEY, "blob", 1, b"")):
        with pytest.raises(GoneError):
            await call
    assert (await run(store, reward("a"), key=namesake)).items == [b"unknown"]
    assert await store.blobs(namesake) == []
    assert (await store.read(namesake, 0)).sequence == 1


async def test_the_log_is_dense_chained_and_paged(store):
    await run(store, decide("é\0"))
    await run(store, reward("é\0", 0.1234567890123456789, "ü\0/"))
    await run(store, Amend(b"spec", b"{}", b"record", b"new"))
    await run(store, teach(*[""] * PAGE_ENTRIES), when=7)
    first = await store.read(KEY, 0)
    second = await store.read(KEY, PAGE_ENTRIES)
    assert len(first.entries) == PAGE_ENTRIES
    entries, chain = first.entries + second.entries, b""
    assert [entry.kind for entry in entries[:5]] == [
        b"create",
        b"made",
        b"decision",
        b"spec",
        b"example",
    ]
    for sequence, entry in enumerate(entries, 1):
        chain = chain_of(chain, entry)
        assert (entry.sequence, entry.chain) == (sequence, chain)
        assert entry.digest == (digest_of(entry.payload) if entry.payload else b"")
    assert first[:2] == (PAGE_ENTRIES + 4, chain)
    assert (body_of(entries[-1].payload), entries[-1].time) == (b"body", at(7).time)
    assert (await outcomes(store))[0]["signals"][0]["reward"] == 0.1234567890123456789


async def test_a_commit_brings_back_what_the_caller_has_not_seen(store):
    await run(store, teach(""))
    commit = await store.commit(KEY, [teach(""), teach("", "")], at(0), after=2, sweep=1)
    assert [outcome.items for outcome in commit.outcomes] == [[3], [4, 5]]
    assert [entry.sequence for entry in commit.tail.entries] == [3, 4, 5]


async def test_an_example_is_logged_once_while_its_id_is_remembered(store):
    assert (await run(store, teach("a", "b", "a"))).items == [2, 3, 0]
    assert (await run(store, teach("a"), when=999)).items == [0]
    assert (await run(store, decide("a"))).items == [b""], "the two routes have separate ids"
    assert (await run(store, teach("a"), when=1000)).items[0] > 0


async def test_a_repeated_decision_gives_the_first_head_even_after_closing(store):
    first = decide("a")
    await run(store, first)
    again = decide("a")
    again.events[0].head = b"another"
    assert (await run(store, again)).items == [first.events[0].head]
    await run(store, reward("a"))
    assert (await run(store, again, when=500)).items == [first.events[0].head]
    assert await counted(store) == {"decisions": 1, "rewarded": 1}


@pytest.mark.parametrize("make", [decide, teach])
async def test_a_mismatch_refuses_the_whole_operation(store, make):
    first = make("a")
    await run(store, first)
    before = await store.find("news"), await store.read(KEY, 0)
    second = make("b", "a")
    second.events[1] = event("a", "different")
    assert await run(store, second) == ("mismatch", [[1, b"body", first.events[0].payload]])
    assert (await store.find("news"), await store.read(KEY, 0)) == before


async def test_refused_rewards_make_a_run_that_joined_ones_or_a_pause_end(store):
    async def refuse(count, when):
        await run(store, JoinSignals(reward("nobody").signals * count), when)
        counters = (await store.find("news")).counters
        since, last = (counters[f"unknown_{end}"] - at(0).time for end in ("since", "last"))
        return counters["unknown_level"] - counters["rewarded"], since, last

    await run(store, decide("a", "b", "c"))
    assert await refuse(2, when=1) == (2, 1, 1)
    await run(store, reward("a"), when=2)
    assert await refuse(1, when=3) == (2, 1, 3)
    await run(store, JoinSignals(reward("b").signals + reward("c").signals), when=4)
    assert await refuse(2 * LONGEST_LEAD, when=5) == (LONGEST_LEAD, 5, 5)
    assert await refuse(1, when=RUN_PAUSE + 6) == (1, RUN_PAUSE + 6, RUN_PAUSE + 6)


async def test_the_first_reward_closes_a_decision(store):
    await run(store, decide("a"))
    assert await outcomes(store) == []
    assert await status(store, reward("a", 2), when=99) == "accepted"
    assert await status(store, reward("a", 3), when=99) == "duplicate"
    assert await status(store, reward("a", 3), when=1099) == "duplicate"
    assert await status(store, reward("a", 3), when=1100) == "unknown"
    assert await outcomes(store) == [{"closed_by": "reward", "signals": [{"time": 0, "reward": 2}]}]


@pytest.mark.parametrize("sweep", [0, 100])
async def test_a_reward_after_the_window_is_late_whether_or_not_it_was_swept(store, sweep):
    await run(store, decide("a"))
    assert await status(store, reward("a"), when=100, sweep=sweep) == "late"
    assert await outcomes(store) == [{"closed_by": "window", "signals": []}]
    assert await counted(store) == {"decisions": 1, "expired": 1, "late_rewards": 1}


async def test_a_rewarded_decision_can_wait_for_the_end_of_its_window(store):
    await run(store, decide("a", settings=AT_END))
    assert [await status(store, reward("a", n)) for n in (1, 2)] == ["accepted", "duplicate"]
    assert await swept(store, 99) == 0
    assert await counted(store) == {"decisions": 1, "rewarded": 1, "pending": 1}
    assert await swept(store, 100) == 1
    assert await outcomes(store) == [{"closed_by": "window", "signals": [{"time": 0, "reward": 1}]}]


async def test_rewards_gather_and_an_id_makes_a_repeat_harmless(store):
    await run(store, decide("a", settings=SUMMED))
    rewards = [reward("a", 1, "7"), reward("a", 2), reward("a", 9, "7"), reward("a", 2)]
    statuses = [await status(store, one) for one in rewards]
    assert statuses == ["accepted", "accepted", "duplicate", "accepted"]
    assert await status(store, reward("a", 1, "7"), when=100) == "duplicate"
    assert await status(store, reward("a", 1, "8"), when=100) == "late"
    assert [signal["reward"] for signal in (await outcomes(store))[0]["signals"]] == [1, 2, 2]


async def test_too_many_rewards_close_a_decision(store):
    await run(store, decide("a", settings=SUMMED))
    outcome = await run(store, JoinSignals(reward("a").signals * (MOST_REWARDS + 1)))
    assert outcome.items == [b"accepted"] * MOST_REWARDS + [b"late"]
    assert (await outcomes(store))[0]["closed_by"] == "limit"


async def test_at_the_cap_new_decisions_are_refused_and_none_is_evicted(store):
    await run(store, decide("a", "b", cap=3))
    assert (await run(store, decide("c", "d", cap=3))).status == "full"
    assert (await run(store, decide("a", "c", "c", cap=3))).status == "done"
    assert (await run(store, decide("a", cap=1))).status == "done"
    assert await status(store, reward("a")) == "accepted"
    assert (await run(store, decide("d", cap=3))).status == "done"


async def test_a_sweep_is_bounded(store):
    await run(store, decide("a", "b", "c"))
    assert [await swept(store, 100, limit=2) for _ in range(3)] == [2, 1, 0]
    assert await counted(store) == {"decisions": 3, "expired": 3}


async def test_racing_rewards_are_joined_once(store, store_url):
    other = open_store(store_url)
    await run(store, decide("a"))
    statuses = await asyncio.gather(*(status(one, reward("a")) for one in [store, other] * 4))
    await other.close()
    assert sorted(statuses) == ["accepted"] + ["duplicate"] * 7
    assert len(await outcomes(store)) == 1


async def test_an_amendment_is_a_compare_and_set(store):
    assert (await run(store, Amend(b"spec", b"{}", b"record", b"new"))).status == "done"
    assert (await run(store, Amend(b"spec", b"{}", b"record", b"newer"))).status == "stale"
    assert (await store.find("news")).record == b"new"
    assert (await store.read(KEY, 0)).sequence == 2


async def test_trimming_needs_both_a_checkpoint_and_a_retention_passed(store):
    for when in range(1, 7):
        await run(store, teach(""), when)
    last = (await store.read(KEY, 6)).entries[0]
    size = len(last.head) + len(last.payload)
    assert await store.trim(KEY, Retention(6, time=0, size=10**6)) == 0
    assert await store.trim(KEY, Retention(6, time=at(2).time, size=10**6)) == 2
    assert await store.trim(KEY, Retention(6, time=0, size=4 * size)) == 1
    assert await store.trim(KEY, Retention(6, time=0, size=0)) == 2
    assert [entry.sequence for entry in (await store.read(KEY, 0)).entries] == [6, 7]


async def test_a_lease_has_one_holder_until_it_ends(store):
    assert await store.lease(KEY, "one", 60_000)
    assert not await store.lease(KEY, "two", 60_000)
    assert not await store.lease(KEY, "two", 0)
    assert await store.lease(KEY, "one", 0)
    assert await store.lease(KEY, "two", 1)
    await asyncio.sleep(0.01)
    assert await store.lease(KEY, "one", 60_000)


async def test_a_manifest_needs_the_old_one_and_the_logs_own_history(store):
    sequence, chain, _ = await store.read(KEY, 0)
    assert not await store.publish(KEY, b"", b"one", sequence, b"another history")
    assert not await store.publish(KEY, b"", b"one", sequence + 1, chain)
    assert await store.publish(KEY, b"", b"one", sequence, chain)
    assert not await store.publish(KEY, b"", b"two", sequence, chain)
    assert (await store.find("news")).manifest == b"one"


async def test_blobs(store):
    for blob, index in [("a", 0), ("a", 1), ("b", 0)]:
        await store.put_chunk(KEY, blob, index, bytes([index, 255]))
    assert await store.get_chunk(KEY, "a", 1) == b"\x01\xff"
    await store.delete_blob(KEY, "a")
    assert await store.blobs(KEY) == ["b"]
    assert await store.get_chunk(KEY, "a", 1) == b""


async def test_uptime_stands_still_through_a_silence(store):
    before = await store.beat()
    await asyncio.sleep(LONGEST_BEAT / 1000 + 0.1)
    after = await store.beat()
    assert after.uptime - before.uptime == LONGEST_BEAT < after.time - before.time


async def test_a_decision_is_logged_when_made_and_its_request_outlives_that_entry(store):
    decision = decide("a")
    await run(store, decision)
    await run(store, decide("a"))
    (made,) = (await store.read(KEY, 1)).entries
    first = decision.events[0]
    assert (made.kind, made.head, made.payload) == (b"made", first.head, first.payload)
    await run(store, teach(""))
    assert await store.trim(KEY, Retention(3, time=0, size=0)) == 2
    await run(store, reward("a"))
    assert (await store.read(KEY, 3)).entries[0].payload == first.payload


async def test_a_commit_closes_only_so_many_bytes_and_a_scan_misses_nothing(store):
    decision = decide(*"abcdefghij")
    for each in decision.events:
        each.head = bytes(CLOSED_BYTES)
    await run(store, decision)
    assert len({each.field async for page in open_pages(store, KEY) for each in page}) == 10
    rewards = JoinSignals(reward("a").signals + reward("b").signals)
    assert (await run(store, rewards)).items == [b"accepted"]
    assert (await run(store, CloseEarly([b"a", b"b", b"c"]))).items == [0, 1]
    assert await swept(store, 100, limit=50) == 50, "more may be due"
    assert (await counted(store))["pending"] == 7


async def test_a_probe_stores_nothing(store):
    await run(store, decide("a"))
    before = await store.find("news"), await store.read(KEY, 0)
    assert await run(store, Probe(DECISION, [event(each) for each in "abbc"])) == ("done", [2])
    assert await run(store, Probe(EXAMPLE, [event("a", "different")])) == ("done", [1])
    assert (await run(store, Probe(DECISION, [event("a", "different")]))).status == "mismatch"
    assert (await store.find("news"), await store.read(KEY, 0)) == before


async def test_searches_go_back_through_the_log_and_the_open_decisions(store):
    for number in range(100):
        made = decide(str(number), cap=100)
        made.events[0] = event(str(number), f"of {'ada' if number % 10 == 0 else 'bob'}")
        await run(store, made)
    await run(store, reward("50"))

    async def found(**texts):
        return [
            each.sequence async for page in pages_back(store, KEY, END, **texts) for each in page
        ]

    assert await found() == list(range(102, 0, -1))
    assert await found(in_head=b'"50"') == [102, 52]
    assert await found(in_payload=b"of ada", after=42) == [102, 92, 82, 72, 62, 52]
    held = {each.field async for page in open_pages(store, KEY, b"of ada") for each in page}
    assert held == {b"d%d" % number for number in range(0, 100, 10)} - {b"d50"}


async def test_cells_are_swapped_whole_or_not_at_all(store):
    def swap(expected, *cells, cap=None):
        return Swap(expected, [], list(cells), {}, cap=cap)

    late, soon = Cell(b"late", b"1", START + 90, True), Cell(b"soon", b"2", START + 50, True)
    assert (await run(store, swap({b"late": b""}, late, soon))).status == "done"
    refused = swap({b"late": b"1", b"soon": b"other"}, Cell(b"late"))
    assert (await run(store, refused)).status == "stale"
    assert (await run(store, swap({}, Cell(b"third", b"3", START, True), cap=2))).status == "full"
    assert await store.cells(KEY, [b"soon", b"third"]) == [soon, Cell(b"third")]
    assert await store.waking(KEY, START + 89, 5) == [soon]
    assert await store.waking(KEY, START + 90, 5) == [soon, late]
    await run(store, swap({b"soon": b"2"}, Cell(b"soon", b"closed", START + 60)))
    assert await counted(store) == {"pending": 1}
    await swept(store, 60)
    assert await store.cells(KEY, [b"soon"]) == [Cell(b"soon")]


async def test_an_owners_cells_are_listed_newest_first(store):
    await run(store, teach(*"abcdefg"))
    ada, zoe = owner_of("ada"), owner_of("zoe")
    cells = [Cell(b"%d" % n, b"x", owner=(ada, zoe)[n % 2], sequence=n) for n in range(1, 8)]
    await run(store, Swap({}, [], [*cells], {}))
    await run(store, Swap({}, [], [Cell(b"4")], {}))
    assert await store.listed(KEY, ada, 100, 5) == [(6, b"6"), (2, b"2")]
    assert await store.listed(KEY, zoe, 7, 2) == [(5, b"5"), (3, b"3")]
