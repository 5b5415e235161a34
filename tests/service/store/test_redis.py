"""What only Redis has to get right."""

import signal

import pytest
import redis
from redis.crc import key_slot

from harness.servers import RedisServer, until_it_works
from regretless_service.errors import NewerStateError, StoreUnavailableError
from regretless_service.store.interface import FORMAT
from tests.service.store.test_store_contract import (
    KEY,
    decide,
    reward,
    run,
    swept,
    teach,
    with_model,
)

pytestmark = pytest.mark.anyio


async def test_a_models_keys_share_a_cluster_slot_and_go_with_it(redis_server):
    url = redis_server.new_url()
    async with with_model(url) as store:
        await run(store, decide("a"))
        await run(store, teach(""))
        await store.put_chunk(KEY, "blob", 0, b"x")
        await store.lease(KEY, "me", 60_000)
        with redis.Redis.from_url(url) as client:
            keys = set(client.keys()) - {b"regretless:models"}
            assert len(keys) == 10
            assert {key_slot(key) for key in keys} == {key_slot(b"news")}
            await store.delete(KEY)
            assert all(client.ttl(key) > 0 for key in client.scan_iter())


async def test_a_commit_whose_answer_was_lost_is_not_done_twice(redis_server):
    async with with_model(redis_server.new_url()) as store:
        send = store._link.run

        async def sent_twice(*arguments, **options):
            await send(*arguments, **options)
            return await send(*arguments, **options)

        store._link.run = sent_twice
        assert (await run(store, teach(""))).items == [2]
        decision = decide("a")
        assert (await run(store, decision)).items == [decision.events[0].head]
        assert (await store.find(KEY.name)).counters["decisions"] == 1
        assert (await run(store, reward("a"))).items == [b"accepted"]
        assert (await store.read(KEY, 0)).sequence == 4


async def test_redis_out_of_memory_refuses_a_commit_whole(tmp_path):
    with RedisServer(tmp_path) as server, redis.Redis("127.0.0.1", server.port) as client:
        async with with_model(server.new_url()) as store:
            await run(store, teach("due to be forgotten"))
            client.config_set("maxmemory", 1)
            with pytest.raises(StoreUnavailableError):
                await run(store, teach(""), when=5000)
            client.config_set("maxmemory", 0)
            assert (await store.read(KEY, 0)).sequence == 2
            assert await swept(store, 5000) == 1


async def test_a_silent_redis_times_out_and_its_late_answer_reaches_nobody(tmp_path, monkeypatch):
    with RedisServer(tmp_path) as server:
        async with with_model(server.new_url()) as store:
            await run(store, decide("a"))
            server.process.send_signal(signal.SIGSTOP)
            with monkeypatch.context() as patch:
                patch.setattr("regretless_service.store.redis.link.TIMEOUT_SECONDS", 0.1)
                with pytest.raises(StoreUnavailableError, match="no answer"):
                    await run(store, reward("never"))
            server.process.send_signal(signal.SIGCONT)
            await until_it_works(store.beat)
            assert (await run(store, reward("a"))).items == [b"accepted"]


async def test_a_newer_model_in_redis_is_left_untouched(redis_server):
    url = redis_server.new_url()
    async with with_model(url) as store:
        with redis.Redis.from_url(url) as client:
            client.hset("regretless:{news}:model", "format", FORMAT + 1)
            for call in (store.find("news"), run(store, teach("")), store.delete(KEY)):
                with pytest.raises(NewerStateError):
                    await call
            assert client.xlen("regretless:{news}:log") == 1
