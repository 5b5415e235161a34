"""Where models, their logs and their pending decisions live: SQLite or Redis."""

from regretless_service.store.interface import Store


def open_store(url: str) -> Store:
    """The store at `url`. Raises `ValueError` if it cannot be used as given."""
    if url.startswith("sqlite:///"):
        from regretless_service.store.sqlite.store import SqliteStore

        return SqliteStore(url)
    from regretless_service.store.redis.store import RedisStore

    return RedisStore(url)
