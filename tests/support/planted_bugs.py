"""`regretless` with two bugs planted in it, for the fault harness to find."""

import itertools

from regretless_service.cli import main
from regretless_service.log.writer import Writer
from regretless_service.serving.supervised import Supervised

learn, log_examples = Supervised.learn, Writer.log_examples
calls = itertools.count()


def forgetful_log(self, events, remember):
    """Keeps no id of an example, so a retry is learned again."""
    for event in events:
        event.id = b""
    return log_examples(self, events, remember)


async def careless_learn(self, items):
    """Now and then learns in this process alone, and acknowledges what it has not stored."""
    if next(calls) % 10:
        return await learn(self, items)
    async with self._follower.running:
        pipeline = self._follower.replica.pipeline
        pipeline.train(pipeline.parse([sent.body for sent in items]))
    return [{"status": "accepted", "model_version": pipeline.version} for _ in items]


if __name__ == "__main__":
    Supervised.learn, Writer.log_examples = careless_learn, forgetful_log
    main()
