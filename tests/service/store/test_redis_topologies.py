"""Passwords, TLS, Sentinel, Cluster, and what is left after Redis itself loses writes."""

import asyncio
import signal
import subprocess
import sys
from urllib.parse import quote

import pytest
from click.testing import CliRunner

from harness.redis_groups import SERVICE, Cluster, Node, SentinelGroup, make_certificate
from harness.servers import RIGHTS, eventually, free_port, until_it_works
from harness.workers import worker
from regretless_service.admin import models
from regretless_service.cli import main
from regretless_service.errors import StoreUnavailableError
from regretless_service.serving.requests import LearnItem, RewardCall
from regretless_service.store import open_store
from regretless_service.store.redis.store import keys_of
from regretless_service.store.redis.url import Address, parse
from tests.service.replication import test_followers
from tests.service.replication.test_followers import NAME, checkpoint, question, sent, state, teach

pytestmark = pytest.mark.anyio
workers = test_followers.workers

PASSWORD = "p@ss/w?rd,1"
QUOTED = quote(PASSWORD, safe="")
LABEL = {"actions": ["a", "b"], "action": "a", "probability": 0.5, "reward": 1}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


def tls_options(certificate):
    public, private = certificate
    return f"ssl_ca_certs={public}&ssl_certfile={public}&ssl_keyfile={private}"


async def learn(loop, event_id, name=NAME):
    items = sent(LearnItem, event_id=event_id, **LABEL)
    return (await until_it_works(lambda: loop.learn(name, items)))[0]


async def refusal(url):
    store = open_store(url)
    with pytest.raises(StoreUnavailableError) as caught:
        await store.beat()
    await store.close()
    return str(caught.value)


def test_a_url_has_hosts_a_service_a_database_and_options():
    url = parse(f"redis+sentinel://me:{QUOTED}@one,[::1]:5/main/3?wait_replicas=2&wait_disk=true")
    assert url.addresses == [Address("one", 26379), Address("::1", 5)]
    assert url.login == {"username": "me", "password": PASSWORD}
    assert (url.service, url.database, url.wait_replicas, url.wait_disk) == ("main", 3, 2, True)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://:secret@a,b", "several hosts"),
        ("redis://:secret/x@a", "percent-encode"),
        ("redis://:secret@a/first", "whole number"),
        ("redis://:secret@a?wait=1", "wait_replicas"),
        ("redis://:secret@a?wait_disk=1", "true or false"),
        ("redis://:secret@a?ssl_ca_certs=ca.pem", "options of a redis://"),
        ("rediss://:secret@a?ssl_ca_certs=absent.pem", "names no file"),
        ("redis+sentinel://:secret@a", "service"),
        ("redis+cluster://:secret@a/1", "database 0"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause_and_without_its_password(url, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        open_store(url)
    assert "secret" not in str(caught.value)


async def test_tls_with_a_user_who_may_touch_only_our_keys(workers, tmp_path, certificate):
    with Node(tmp_path, password="other", certificate=certificate) as node:
        node.ask("ACL", "SETUSER", "service", "on", f">{PASSWORD}", *RIGHTS)
        host, options = f"127.0.0.1:{node.port}", tls_options(certificate)
        loop = workers(f"rediss://service:{QUOTED}@{host}?{options}")
        assert (await teach(loop, 1, 2))["model_version"] == 2
        assert await checkpoint(loop)
        assert await loop.context.store.risks() == []
        wrong = await refusal(f"rediss://service:guessed@{host}?{options}")
        assert "password" in wrong
        assert "guessed" not in wrong
        assert "CERTIFICATE_VERIFY_FAILED" in await refusal(f"rediss://service:{QUOTED}@{host}")


async def test_sentinel_fails_over_with_nothing_lost(workers, tmp_path, certificate):
    with SentinelGroup(tmp_path, PASSWORD, certificate) as group:
        hosts = f"127.0.0.1:{free_port()},127.0.0.1:{group.sentinel.port}"
        options = f"sentinel_password={QUOTED}&wait_replicas=1&{tls_options(certificate)}"
        url = f"rediss+sentinel://:{QUOTED}@{hosts}/{SERVICE}/2?{options}"
        one, other = workers(url), workers(url)
        await learn(one, "before")
        (decision,) = await until_it_works(lambda: one.predict(NAME, question(event_id="d")))
        await asyncio.to_thread(group.fail_over)
        assert (await learn(other, "before"))["status"] == "duplicate"
        reward = [RewardCall(event_id=decision["event_id"], reward=1)]
        assert (await until_it_works(lambda: other.signal(NAME, reward)))[0]["model_version"] == 2
        group.sentinel.kill()
        assert (await learn(other, "with no Sentinel"))["model_version"] == 3


async def test_models_spread_over_a_cluster_and_follow_a_failover(workers, tmp_path, certificate):
    with Cluster(tmp_path, PASSWORD, certificate) as cluster:
        rest = f":{QUOTED}@127.0.0.1:{cluster.shards[1].port}?{tls_options(certificate)}"
        one, other = workers(f"rediss+cluster://{rest}"), workers(f"rediss+cluster://{rest}")
        names = [f"model-{number}" for number in range(9)]
        for name in names:
            await until_it_works(lambda name=name: models.put(one, name, {"task": "bandit"}))
            await learn(one, "first", name)
        assert [model["name"] for model in await models.list_models(other)] == [NAME, *names]
        assert all(shard.ask("KEYS", "*:log") for shard in cluster.shards)
        assert "redis+cluster://" in await refusal(
            f"rediss://{rest}".replace(str(cluster.shards[1].port), str(clockless(cluster).port))
        )

        written = set(cluster.shards[0].ask("KEYS", "*:joins"))
        eventually(lambda: set(cluster.replica.ask("KEYS", "*:joins")) == written)
        cluster.replica.ask("CLUSTER", "FAILOVER", "TAKEOVER")
        eventually(lambda: promoted(cluster), 120)
        for name in names:
            assert (await learn(one, "second", name))["model_version"] == 2
            assert (await learn(other, "first", name))["status"] == "duplicate"

        moved = next(name for name in names if keys_of(name)[1] in cluster.replica.ask("KEYS", "*"))
        move_slot(keys_of(moved)[0], cluster.replica, cluster.shards[2])
        assert (await learn(one, "third", moved))["model_version"] == 3


def clockless(cluster):
    return next(shard for shard in cluster.shards[1:] if not shard.ask("KEYS", "*:clock"))


def promoted(cluster):
    """Whether every node has heard that the replica took over."""
    name = cluster.replica.ask("CLUSTER", "MYID")

    def has_heard(node):
        return next(one for one in node.ask("CLUSTER", "SLOTS") if one[0] == 0)[2][2] == name

    return all(map(has_heard, cluster.nodes))


def move_slot(key, source, target):
    slot, heir = source.ask("CLUSTER", "KEYSLOT", key), target.ask("CLUSTER", "MYID")
    target.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", source.ask("CLUSTER", "MYID"))
    source.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", heir)
    keys = source.ask("CLUSTER", "GETKEYSINSLOT", slot, 1000)
    source.ask("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "AUTH", PASSWORD, "KEYS", *keys)
    for node in (target, source):
        node.ask("CLUSTER", "SETSLOT", slot, "NODE", heir)


async def test_a_write_is_acknowledged_only_once_a_replica_has_it(workers, tmp_path, monkeypatch):
    with Node(tmp_path / "primary") as primary, Node(tmp_path / "replica") as replica:
        replica.ask("REPLICAOF", "127.0.0.1", primary.port)
        loop = workers(primary.new_url(restricted=True) + "?wait_replicas=1")
        await learn(loop, "first")
        replica.process.send_signal(signal.SIGSTOP)
        monkeypatch.setattr("regretless_service.store.redis.confirmation.WAIT_MILLISECONDS", 100)
        for _ in ("stored", "and a duplicate that is no safer"):
            with pytest.raises(StoreUnavailableError, match="0 of 1 Redis replicas"):
                await loop.learn(NAME, sent(LearnItem, event_id="second", **LABEL))
        replica.process.send_signal(signal.SIGCONT)
        assert await learn(loop, "second") == {"status": "duplicate", "model_version": 2}
        assert replica.ask("XLEN", keys_of(NAME)[1]) == 3
        assert primary.ask("ACL", "LOG") == [], "nothing was refused, fences included"
        primary.ask("ACL", "SETUSER", "service", "-eval")
        with pytest.raises(StoreUnavailableError, match="permission"):
            await teach(loop, 3)


async def test_waiting_for_the_disk_works_or_says_why_not(tmp_path):
    with Node(tmp_path, "--appendfsync", "everysec") as node:
        url = node.new_url(restricted=True) + "?wait_disk=true"
        if tuple(map(int, node.ask("INFO")["redis_version"].split("."))) >= (7, 2):
            async with worker(url) as loop:
                assert (await learn(loop, "first"))["model_version"] == 1
                node.ask("CONFIG", "SET", "appendfsync", "no")
                with pytest.raises(StoreUnavailableError, match="on its disk"):
                    await teach(loop, 2)
            assert "needs `appendfsync everysec` or `always`" in await refusal(url)
            node.ask("CONFIG", "SET", "appendonly", "no")
            node.ask("FLUSHALL")
        assert "needs Redis 7.2 and `appendonly yes`" in await refusal(url)
        assert node.ask("DBSIZE") == 0
        result = await asyncio.to_thread(CliRunner().invoke, main, ["serve", f"--store={url}"])
        assert (result.exit_code, "wait_disk needs" in result.output) == (2, True)


async def test_an_authority_that_fails_strict_checks_is_named_with_the_way_out(tmp_path):
    def openssl(line):
        subprocess.run(["openssl", *line.split()], cwd=tmp_path, check=True, capture_output=True)

    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    openssl(f"{new} -subj /CN=authority -out ca.pem -keyout ca.key")
    signed = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    openssl(f"{new} {signed} -subj /CN=redis -out redis.pem -keyout redis.key")
    node = Node(tmp_path, certificate=(str(tmp_path / "redis.pem"), str(tmp_path / "redis.key")))
    node.command += ["--tls-auth-clients", "no"]
    node.access = {"ssl": True, "ssl_cert_reqs": "none"}
    with node:
        url = f"rediss://127.0.0.1:{node.port}?ssl_ca_certs={tmp_path}/ca.pem"
        strictly = "" if sys.version_info >= (3, 13) else "&ssl_strict=true"
        refused = await refusal(url + strictly)
        assert "keyUsage=critical,keyCertSign" in refused
        assert "ssl_strict=false" in refused
        async with worker(f"{url}&ssl_strict=false") as loop:
            assert (await learn(loop, "first"))["model_version"] == 1


async def test_replicas_agree_after_a_crash_took_the_last_writes(workers, tmp_path):
    with Node(tmp_path) as node:
        url = node.new_url()
        ahead, behind = workers(url), workers(url)
        await teach(behind, 1, 2)
        (file,) = tmp_path.rglob("*.incr.aof")
        synced = file.read_bytes()
        await teach(ahead, 3, 4, 5)
        assert await checkpoint(ahead)
        node.kill()
        file.write_bytes(file.read_bytes()[: len(synced) + 100])  # torn within a commit
        node.start()
        assert (await learn(behind, "after"))["model_version"] == 3
        agreed = [await until_it_works(lambda one=one: state(one)) for one in (ahead, behind)]
        assert agreed == [await state(workers(url))] * 2


async def test_a_blob_that_a_failover_tore_is_never_logged(workers, redis_server, monkeypatch):
    loop = workers(redis_server.new_url())
    await teach(loop, 1)
    store, file = loop.context.store, await loop.using(NAME, lambda model: model.to_file())
    put_chunk, size = store.put_chunk, len(file) // 3 + 1
    monkeypatch.setattr("regretless_service.store.blobs.CHUNK_BYTES", size)
    for lost in range(3):

        async def losing(key, blob, index, chunk, lost=lost):
            if index != lost:
                await put_chunk(key, blob, index, chunk)

        monkeypatch.setattr(store, "put_chunk", losing)
        with pytest.raises(StoreUnavailableError):
            await models.load_file(loop, NAME, file)
    assert (await state(loop))[0] == 2


async def test_a_careless_redis_is_named_at_start(workers, tmp_path, caplog):
    careless = ("--appendonly", "no", "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru")
    with Node(tmp_path, *careless) as node:
        loop = workers(node.new_url())
        loop.start()
        await asyncio.wait_for(loop.started.wait(), 240)
        assert "may evict our keys" in caplog.text
        assert "keeps nothing on disk" in caplog.text
        node.ask("CONFIG", "SET", "save", "60 1")
        node.ask("CONFIG", "SET", "maxmemory-policy", "noeviction")
        (risk,) = await loop.context.store.risks()
        assert "since its last snapshot" in risk
