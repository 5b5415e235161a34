"""`regretless` with two bugs planted in it, for the fault harness to find."""

import itertools

from regretless_service.cli import main
from regretless_service.replication.follower import Follower
from regretless_service.serving.model import ServedModel
from regretless_service.store.operations import Teach

learn, write = ServedModel.learn, Follower.write
calls = itertools.count()


def forgetful_write(self, operation, *arguments):
    """Keeps no id of an example, so a retry is learned again."""
    if isinstance(operation, Teach):
        for event in operation.events:
            event.id = b""
    return write(self, operation, *arguments)


async def careless_learn(self, items):
    """Now and then learns in this process alone, and acknowledges what it has not stored."""
    if next(calls) % 10:
        return await learn(self, items)
    pipeline = self.follower.replica.pipeline
    pipeline.train(pipeline.parse([sent.body for sent in items]))
    return [{"status": "accepted", "model_version": self.version} for _ in items]


if __name__ == "__main__":
    ServedModel.learn, Follower.write = careless_learn, forgetful_write
    main()
