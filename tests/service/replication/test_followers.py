"""Several workers on one store, in one process and without HTTP."""

import asyncio
import contextlib

import msgspec
import pytest
import redis

from harness.servers import free_port
from regretless.host import Pipeline
from regretless_service.admin import models
from regretless_service.admin.description import describe
from regretless_service.errors import DamagedError, NewerStateError, StoreUnavailableError
from regretless_service.log.specs import SubmittedSpec, fill
from regretless_service.log.versions import load
from regretless_service.replication.manifest import Manifest
from regretless_service.replication.replica import Replica, State
from regretless_service.serving.model import ServedModel
from regretless_service.serving.requests import LearnItem, PredictItem, RewardCall, Sent
from regretless_service.serving.worker import Worker
from regretless_service.settings import Settings
from regretless_service.store import open_store
from regretless_service.store.operations import Amend

pytestmark = pytest.mark.anyio

NAME = "default"


def sent(kind, **fields):
    body = msgspec.json.encode(fields)
    return [Sent(body, msgspec.json.decode(body, type=kind))]


def question(**fields):
    return sent(PredictItem, actions=["a", "b"], **fields)


async def teach(loop, *numbers):
    for n in numbers:
        label = {"actions": ["a", "b"], "action": "ab"[n % 2], "probability": 0.5, "reward": n % 3}
        (answer,) = await loop.learn(NAME, sent(LearnItem, features={"n": n}, **label))
    return answer


async def follower_of(loop):
    async def synced(model):
        await model.sync()
        return model.follower

    return await loop.using(NAME, synced)


async def state(loop):
    replica = (await follower_of(loop)).replica
    return (
        replica.sequence,
        replica.chain,
        replica.pipeline.snapshot().digest(),
        replica.aggregators,
    )


async def checkpoint(loop):
    await follower_of(loop)
    return await loop.using(NAME, lambda model: model.checkpoint(only_if_due=False))


async def checkpoints(loop):
    return load(Manifest, (await loop.find(NAME)).manifest).checkpoints


@pytest.fixture
async def workers():
    async with contextlib.AsyncExitStack() as stack:

        def make(url, **settings):
            loop = Worker(open_store(url), Settings(store=url, **settings))
            stack.push_async_callback(loop.close)
            return loop

        yield make


async def test_workers_agree_through_every_kind_of_entry(workers, store_url):
    one, other = workers(store_url), workers(store_url)
    await asyncio.gather(teach(one, *range(10)), teach(other, *range(10, 20)))
    file = await one.using(NAME, ServedModel.to_file)
    (decision,) = await one.predict(NAME, question())
    await models.reset(other, NAME)
    await models.put(one, NAME, {"task": "bandit", "rewards": {"default": 1}})
    await teach(other, 1)
    await models.load_file(one, NAME, file)
    (answer,) = await other.signal(NAME, [RewardCall(event_id=decision["event_id"], reward=1)])
    assert answer == {"status": "accepted", "model_version": 21}
    assert (await one.predict(NAME, question(), min_version=21))[0]["model_version"] == 21
    assert await state(one) == await state(other) == await state(workers(store_url))
    assert await checkpoint(one)
    assert await state(one) == await state(workers(store_url))
    assert (await describe(other, NAME))["spec"]["rewards"]["default"] == 1


async def test_an_idle_worker_catches_up_by_itself(workers, store_url):
    busy, idle = workers(store_url), workers(store_url)
    assert await idle.version(NAME) == 0
    await teach(busy, 1)
    async with asyncio.timeout(30):
        while await idle.version(NAME) < 1:
            await asyncio.sleep(0.05)


async def test_calls_in_flight_share_a_round_trip(workers, store_url, monkeypatch):
    loop = workers(store_url)
    await teach(loop, 0)
    commit, sizes = loop.context.store.commit, []

    def counting(key, operations, *arguments, **options):
        sizes.append(sum(len(operation.events) for operation in operations))
        return commit(key, operations, *arguments, **options)

    monkeypatch.setattr(loop.context.store, "commit", counting)
    await asyncio.gather(*(loop.predict(NAME, question()) for _ in range(50)))
    assert [size for size in sizes if size] == [50]


async def test_a_namesake_made_elsewhere_is_usable_at_once(workers, store_url):
    one, other = workers(store_url), workers(store_url)
    await models.put(one, "twice", {"task": "bandit"})
    await other.predict("twice", question())
    await models.delete(one, "twice")
    await models.put(one, "twice", {"task": "regression"})
    assert (await other.learn("twice", sent(LearnItem, label=1)))[0]["model_version"] == 1


async def test_two_checkpoints_are_kept_and_the_log_from_the_older_on(workers, store_url):
    writer, sleeper = (
        workers(store_url, retention_bytes=0, auto_snapshot_bytes=0),
        workers(store_url),
    )
    await state(sleeper)
    await models.load_file(writer, NAME, await writer.using(NAME, ServedModel.to_file))
    for round_ in range(3):
        await teach(writer, round_, round_ + 1)
        assert await checkpoint(writer)
    assert not await checkpoint(writer)
    newest, older = await checkpoints(writer)
    store, key = writer.context.store, (await writer.find(NAME)).key
    assert (await store.read(key, 0)).entries[0].sequence == older.sequence == newest.sequence - 2
    kept = {blob.id for one in (newest, older) for blob in (one.model, one.state)}
    assert set(await store.blobs(key)) == kept
    assert (await teach(sleeper, 9))["model_version"] == 7, "past a gap, it reloads"
    assert await state(sleeper) == await state(writer)

    await store.put_chunk(key, newest.model.id, 0, b"rot")
    survivor = workers(store_url, retention_bytes=0)
    assert await state(survivor) == await state(writer)
    assert await checkpoint(survivor)
    assert (await checkpoints(survivor))[1] == older, "the damaged one is the one to go"

    for one in await checkpoints(survivor):
        await store.put_chunk(key, one.state.id, 0, b"rot")
    with pytest.raises(DamagedError):
        await state(workers(store_url))


async def test_checkpoints_come_by_themselves_and_at_shutdown(store_url):
    loop = Worker(open_store(store_url), Settings(store=store_url, checkpoint_entries=3))
    await teach(loop, 1, 2, 3)
    async with asyncio.timeout(30):
        while not (await loop.find(NAME)).manifest:
            await asyncio.sleep(0.05)
    await teach(loop, 4)
    await loop.close()
    loop = Worker(open_store(store_url), Settings(store=store_url))
    assert [one.sequence for one in await checkpoints(loop)] == [5, 4]
    await loop.close()


@pytest.mark.parametrize("written_since", [0, 2, 4])
async def test_a_worker_notices_a_log_that_a_failover_rewound(workers, redis_server, written_since):
    url = redis_server.new_url()
    ahead = workers(url)
    await teach(ahead, 1, 2)
    with redis.Redis.from_url(url) as client:
        saved = {key: client.dump(key) for key in client.scan_iter()}
        await teach(ahead, 3, 4)
        for key, value in saved.items():
            client.restore(key, 0, value, replace=True)
    other = workers(url)
    for n in range(written_since):
        await teach(other, 10 + n)
    assert await state(ahead) == await state(other)
    assert await ahead.version(NAME) == 2 + written_since


@pytest.mark.parametrize(("kind", "head"), [(b"spec", b'{"format":255}'), (b"unheard", b"{}")])
async def test_a_worker_stops_at_an_entry_from_a_later_release(workers, store_url, kind, head):
    loop = workers(store_url)
    await teach(loop, 1)
    key, record, *_ = await loop.find(NAME)
    now = await loop.context.clock.now()
    await loop.context.store.commit(key, [Amend(kind, head, record, record)], now, after=0, sweep=0)
    with pytest.raises(NewerStateError):
        await state(loop)
    with pytest.raises(NewerStateError):
        await teach(loop, 2)
    assert (await loop.context.store.read(key, 0)).sequence == 3
    assert await loop.version(NAME) == 1


async def test_a_spec_sent_again_outlives_a_change_of_defaults(workers, store_url):
    loop, plain = workers(store_url), {"task": "bandit"}
    old_defaults = fill(plain | {"seed": 99, "rewards": {"window_seconds": 5}})
    await loop.create("old", SubmittedSpec(plain, old_defaults))
    for spec in (plain, old_defaults.flat(), plain | {"rewards": {"default": 1}}, plain):
        assert await models.put(loop, "old", spec) is not None
    assert (await describe(loop, "old"))["spec"] == old_defaults.flat()


@pytest.mark.parametrize("keep_deciding", [False, True])
async def test_deciding_while_the_store_is_down(workers, redis_server, monkeypatch, keep_deciding):
    loop = workers(redis_server.new_url(), keep_deciding=keep_deciding)
    await teach(loop, 1)
    unreachable = open_store(f"redis://127.0.0.1:{free_port()}")
    monkeypatch.setattr(loop.context.store, "commit", unreachable.commit)
    with pytest.raises(StoreUnavailableError):
        await teach(loop, 2)
    if keep_deciding:
        assert (await loop.predict(NAME, question()))[0]["logged"] is False
    else:
        with pytest.raises(StoreUnavailableError):
            await loop.predict(NAME, question())


@pytest.mark.parametrize("stored", [{"renamed": b"{}"}, {"dates": b'{"renamed": 1}'}])
def test_a_checkpoint_with_a_name_that_is_not_known_is_refused(stored):
    aggregators = {name: msgspec.Raw(value) for name, value in stored.items()}
    spec = fill({"task": "bandit"})
    with pytest.raises(DamagedError, match="renamed"):
        Replica.restored(State(spec, aggregators, {}, 0), Pipeline(spec.engine), 1, b"")


async def test_a_page_that_a_read_has_overtaken_is_no_damage(workers, store_url, caplog):
    loop, other = workers(store_url), workers(store_url)
    follower, key = await follower_of(loop), (await loop.find(NAME)).key
    replica, pages = follower.replica, []
    for number in range(2):
        await teach(other, number)
        pages.append(await loop.context.store.read(key, 1))
    await follower.sync()
    for page in reversed(pages):
        await follower.follow(page)
    assert (follower.replica is replica, caplog.records) == (True, [])
    assert await state(loop) == await state(other)
