"""Writes whole models to a store. None is seen until all have arrived."""

import contextlib
from collections.abc import AsyncIterable, Collection

import msgspec

from regretless_service.backups.parts import Begin, Cells, Chunk, End, Entries, Events, Part
from regretless_service.errors import ModelExistsError, UnavailableError, UnknownModelError
from regretless_service.log.changes import ModelRecord
from regretless_service.log.versions import load
from regretless_service.store.bulk import Draft, Held
from regretless_service.store.cells import NEVER
from regretless_service.store.interface import END, GoneError, ModelKey, Store, StoredModel


async def restore(
    parts: AsyncIterable[Part], store: Store, names: Collection[str] = (), *, replace: bool = False
) -> list[str]:
    """Restore the models named, or all, and list them. Windows go on where they had stopped."""
    drafts: list[Draft] = []
    models: list[StoredModel] = []
    is_wanted = False
    try:
        async for part in parts:
            if isinstance(part, Begin):
                is_wanted = not names or part.name in names
            match part if is_wanted else None:
                case Begin(name, generation, uptime):
                    await _check_free(store, name, replace)
                    key, delay = ModelKey(name, generation), (await store.beat()).uptime - uptime
                    drafts.append(await store.bulk.draft(name))
                case Entries(entries):
                    await drafts[-1].add_entries(entries)
                case Events(events):
                    await drafts[-1].put_held([_delayed(event, delay) for event in events])
                case Cells(cells):
                    moved = [
                        msgspec.structs.replace(each, due=min(each.due + delay, NEVER))
                        for each in cells
                    ]
                    await drafts[-1].put_cells(moved)
                case Chunk(blob, index, content):
                    await drafts[-1].put_chunk(blob, index, content)
                case End(record, manifest, counters):
                    load(ModelRecord, record)
                    models.append(StoredModel(key, record, manifest, counters))
        restored = [model.key.name for model in models]
        if missing := sorted(set(names) - set(restored)):
            raise UnknownModelError(f"the backup has no model named {missing[0]!r}")
        for name in restored:
            await _check_free(store, name, replace)
        for draft, model in zip(drafts, models, strict=True):
            await draft.publish(model)
    except GoneError:
        raise UnavailableError("another restore of the same model has begun") from None
    finally:
        with contextlib.suppress(UnavailableError):
            for draft in drafts:
                await draft.discard()
    return restored


async def _check_free(store: Store, name: str, replace: bool) -> None:
    """A model that was never used, such as a new server's `default`, is not worth asking about."""
    stored = await store.find(name)
    if stored is None or replace:
        return
    if stored.counters["decisions"] or (await store.read(stored.key, END)).sequence > 1:
        raise ModelExistsError(f"the store has a model named {name!r}; --replace discards it")


def _delayed(event: Held, delay: int) -> Held:
    """Each store has an uptime of its own."""
    if not event.state:
        return event
    state = msgspec.json.decode(event.state)
    state |= {
        moment: state[moment] + delay for moment in ("closes", "forgets") if state.get(moment)
    }
    return msgspec.structs.replace(event, state=msgspec.json.encode(state))
