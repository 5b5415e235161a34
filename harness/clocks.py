"""Time for workers in this process, so that a window of days takes none."""

from regretless_service.store.interface import Moment


class SetClock:
    """It stands still until `skip` moves it. Workers that share a store must share one."""

    def __init__(self, *workers, start=1_798_761_600_000):
        self.time = start
        for worker in workers:
            self.attach(worker)

    def attach(self, worker):
        worker.context.clock.now = worker.context.store.beat = self.now
        return worker

    async def now(self):
        return Moment(self.time, self.time)

    def skip(self, seconds):
        self.time += round(1000 * seconds)
