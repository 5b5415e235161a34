"""The store's uptime, as a worker carries it forward."""

import pytest

from regretless_service.runtime.clock import Clock
from regretless_service.store.interface import LONGEST_BEAT, Moment


class Readings:
    """A store whose clock reads what it is told to."""

    def __init__(self, *uptimes):
        self._uptimes = iter(uptimes)

    async def beat(self):
        return Moment(0, next(self._uptimes))


@pytest.mark.anyio
async def test_uptime_goes_back_only_when_the_store_was_rewound(monkeypatch):
    clock = Clock(Readings(9000, 8990, 9400, 9399 - LONGEST_BEAT))
    monkeypatch.setattr("regretless_service.runtime.clock.time", type("", (), {"monotonic": float}))
    seen = [(await clock.beat()).uptime for _ in range(4)]
    assert seen == [9000, 9000, 9400, 9399 - LONGEST_BEAT]
