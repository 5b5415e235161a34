"""What a decision that waits for a late outcome costs in Redis, and what sweeping costs callers.

    python -m bench.load.waiting [--decisions 20000] [--fill 10000000]

Bytes are all that Redis's memory grows by, once the log is taken out: that is trimmed whatever
waits. `--fill` copies a real waiting decision under new keys, to time calls beside so many.
"""

import argparse
import itertools
import tempfile
import time
import uuid
from collections.abc import Iterator

import redis

from bench.speed.paced import HEADINGS, paced, summary
from bench.standard_request import Json, standard_requests
from harness.servers import RedisServer, Server, eventually

WEEK = 604_800
RATE, SECONDS, BATCH = 200, 15, 100

COPY = """
local cell = redis.call('HGET', KEYS[1], redis.call('ZRANGE', KEYS[2], -1, -1)[1])
for number = tonumber(ARGV[1]), tonumber(ARGV[2]) do
  local key = 'w' .. string.sub(redis.sha1hex(number), 1, 11)
  redis.call('HSET', KEYS[1], key, cell)
  redis.call('ZADD', KEYS[2], 2^50 + number, key)
  redis.call('ZADD', KEYS[3], 0, string.sub(key, 2) .. '---' .. key)
end
"""


def spec(window: float) -> Json:
    click = {"worth": 0.05, "window_seconds": min(window, 600), "learn_at": "window_end"}
    return {"outcomes": {"click": click, "revenue": {"window_seconds": window, "aggregate": "sum"}}}


def requests(candidates: int) -> Iterator[Json]:
    others = [f"item-{number}" for number in range(candidates - 10)]
    for number, request in enumerate(standard_requests()):
        yield request | {"subject": f"user-{number}", "actions": request["actions"] + others}


def decide(server: Server, name: str, candidates: int, count: int) -> None:
    ids = (str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) for number in itertools.count())
    items = (request | {"event_id": next(ids)} for request in requests(candidates))
    for _ in range(count // BATCH):
        server.post("/predict/batch", model=name, items=list(itertools.islice(items, BATCH)))


def key_of(client: redis.Redis, name: str, part: str) -> bytes:
    (key,) = client.keys(f"*{name}*:{part}")
    return key


def bytes_each(server: Server, client: redis.Redis, candidates: int, count: int) -> float:
    name = server.create(**spec(WEEK))
    decide(server, name, candidates, count)
    keys = set(client.keys(f"*{name}*"))
    keys -= {each for each in keys if each.endswith((b":log", b":payloads", b":chunks"))}
    before = client.info("memory")["used_memory"]
    client.delete(*keys)
    return float(before - client.info("memory")["used_memory"]) / count


def sweeping(server: Server, client: redis.Redis, count: int, fill: int) -> None:
    name, bodies = server.create(**spec(WEEK)), list(itertools.islice(requests(10), 3000))
    decide(server, name, 10, count)
    keys = [key_of(client, name, part) for part in ("cells", "wakes", "listed")]
    for first in range(0, fill, 10_000):
        client.eval(COPY, len(keys), *keys, first + 1, first + 10_000)
    size = client.info("memory")["used_memory"] / 1e9
    print(f"\n| {count + fill:,} waiting, in {size:.1f} GB | {HEADINGS} |\n{'|---' * 5}|")

    def show(label: str) -> None:
        with paced(server.port, f"/models/{name}/predict", bodies, RATE) as timings:
            time.sleep(SECONDS)
        print(f"| {label} | {summary(timings)} |", flush=True)

    show("no window ends")
    server.http.patch(f"/models/{name}", json=spec(2)).raise_for_status()
    show("windows end as fast as they open")
    server.skip(WEEK)
    show(f"{count:,} more end at once")
    eventually(lambda: client.zcard(keys[1]) == fill, 120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--decisions", type=int, default=20_000)
    parser.add_argument("--fill", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = RedisServer(folder, "--appendonly", "no")
        with store, redis.Redis.from_url(url := store.new_url()) as client:
            for candidates, count in ((10, options.decisions), (1000, options.decisions // 4)):
                with Server(folder, url) as server:
                    size = bytes_each(server, client, candidates, count)
                client.flushdb()
                print(f"{candidates:,} candidates: {size:.0f} bytes for each", flush=True)
            with Server(folder, url, "--max-pending", options.fill + 1_000_000) as server:
                sweeping(server, client, options.decisions, options.fill)


if __name__ == "__main__":
    main()
