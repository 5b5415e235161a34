"""A worker's loop in this process: a server without the cost of starting one."""

import contextlib
import json

import msgspec

from regretless_service.admin import archive
from regretless_service.admin.description import describe
from regretless_service.api.hot_routes import ROUTES
from regretless_service.api.single_calls import Call
from regretless_service.serving.worker import Worker
from regretless_service.settings import Settings
from regretless_service.store import open_store
from regretless_service.store.bulk import held_pages, log_pages


class LocalWorker(Worker):
    async def post(self, path, **body):
        answer = await ROUTES[path](Call(self, json.dumps(body).encode()))
        return msgspec.json.decode(msgspec.json.encode(answer))

    async def stats(self, name="default"):
        return (await describe(self, name))["stats"]

    async def settle(self, name="default"):
        """Close every window that has ended."""
        await self.using(name, lambda model: model.settle())

    async def digest(self, name="default"):
        """Of this worker's copy of a model, once it has caught up."""

        async def inspect(model):
            await model.sync()
            return (await model.follower.copy()).model.digest()

        return await self.using(name, inspect)

    async def checkpoint(self, name="default"):
        async def save(model):
            await model.sync()
            return await model.checkpoint(only_if_due=False)

        assert await self.using(name, save)

    async def entries(self, name="default"):
        key = (await self.find(name)).key
        return [entry async for page in log_pages(self.context.store, key) for entry in page]

    async def held(self, name="default"):
        key = (await self.find(name)).key
        return [event async for page in held_pages(self.context.store, key) for event in page]


@contextlib.asynccontextmanager
async def worker(url, **settings):
    loop = LocalWorker(open_store(url), Settings(store=url, **settings))
    archive.attach(loop)
    try:
        yield loop
    finally:
        await loop.close()
