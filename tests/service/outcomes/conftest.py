import pytest

from harness.clocks import SetClock
from harness.workers import worker


@pytest.fixture
def clock():
    return SetClock()


@pytest.fixture
async def loop(store_url, clock):
    async with worker(store_url) as own:
        yield clock.attach(own)


@pytest.fixture
async def other(store_url, clock):
    """A second worker on the same store."""
    async with worker(store_url) as own:
        yield clock.attach(own)
