"""Settings under which a Redis server loses what it was given."""

from regretless_service.store.redis.link import Link


async def risks_of(link: Link) -> list[str]:
    """A warning for each. A hosted Redis may refuse `CONFIG`, so `INFO` says all that it can."""
    answers = await link.ask_primaries(("INFO",), ("CONFIG", "GET", "save"))
    risks = []
    for address, (info, save) in answers.items():
        facts = dict(line.partition(":")[::2] for line in (info or b"").decode().splitlines())
        policy = facts.get("maxmemory_policy", "noeviction")
        if policy != "noeviction" and facts.get("maxmemory") != "0":
            risks.append(
                f"Redis at {address} may evict our keys when it is full, since its "
                f"maxmemory-policy is {policy}. Set `maxmemory-policy noeviction`"
            )
        if facts.get("aof_enabled") == "0":
            loss = (
                "keeps nothing on disk: a restart loses every model"
                if save and not save[1]
                else "has no append-only file: a crash loses all since its last snapshot"
            )
            risks.append(f"Redis at {address} {loss}. Set `appendonly yes`")
    return risks
