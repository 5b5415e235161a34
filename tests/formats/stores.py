"""A Redis database as plain values, which any version of Redis can take."""

import msgspec
import redis
import zstandard

READ = {
    b"hash": lambda client, key: sorted(client.hgetall(key).items()),
    b"set": lambda client, key: sorted(client.smembers(key)),
    b"zset": lambda client, key: client.zrange(key, 0, -1, withscores=True),
    b"stream": lambda client, key: [(at, list(row.items())) for at, row in client.xrange(key)],
    b"string": lambda client, key: [client.get(key)],
}
WRITE = {
    b"hash": lambda client, key, pair: client.hset(key, *pair),
    b"set": lambda client, key, member: client.sadd(key, member),
    b"zset": lambda client, key, pair: client.zadd(key, dict([pair])),
    b"stream": lambda client, key, entry: client.xadd(key, dict(entry[1]), entry[0]),
    b"string": lambda client, key, value: client.set(key, value),
}


def dump_redis(url, pattern="*"):
    """All keys but those that expire."""
    with redis.Redis.from_url(url, protocol=2) as client:
        kinds = {key: client.type(key) for key in client.keys(pattern) if client.ttl(key) == -1}
        keys = [(key, kind, READ[kind](client, key)) for key, kind in sorted(kinds.items())]
    return zstandard.compress(msgspec.msgpack.encode(keys))


def load_redis(url, dump):
    with redis.Redis.from_url(url, protocol=2) as client:
        for key, kind, items in msgspec.msgpack.decode(zstandard.decompress(dump)):
            for item in items:
                WRITE[kind](client, key, item)
