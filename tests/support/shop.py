"""A model with a quick outcome and a late one, on a `LocalWorker`."""

from regretless_service.admin import models

DAY = 86_400
OUTCOMES = {
    "click": {"worth": 0.05, "learn_at": "window_end"},
    "revenue": {"window_seconds": 7 * DAY, "aggregate": "sum", "range": [0, 2000]},
}


class Shop:
    def __init__(self, loop, name="shop"):
        self.loop, self.name = loop, name

    @classmethod
    async def create(cls, loop, name="shop", **fields):
        spec = {"task": "bandit", "outcomes": OUTCOMES} | fields
        await models.put(loop, name, spec)
        return cls(loop, name)

    async def post(self, path, **body):
        return await self.loop.post(path, model=self.name, **body)

    async def decide(self, event_id=None, actions=("a", "b"), **fields):
        return await self.post("/predict", event_id=event_id, actions=actions, **fields)

    async def decide_all(self, items):
        return (await self.post("/predict/batch", items=list(items)))["items"]

    async def reward(self, event_id=None, **fields):
        return await self.post("/reward", event_id=event_id, **fields)

    async def reward_all(self, items):
        return (await self.post("/reward/batch", items=list(items)))["items"]

    async def patch(self, **changes):
        return await models.patch(self.loop, self.name, changes)

    async def stats(self):
        return await self.loop.stats(self.name)

    async def hints(self):
        return [each["code"] for each in (await self.stats())["hints"]]

    async def learned(self, outcome="revenue"):
        """How many decisions it has learned of, and their total."""
        own = (await self.stats())["outcomes"][outcome]
        return own["learned"], round(own["learned"] * (own["mean"] or 0), 6)
