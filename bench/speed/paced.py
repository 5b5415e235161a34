"""Requests on a fixed timetable to a server on loopback, timed from when each was due.

A stall therefore counts against every request that it delayed, and not only against one.
"""

import contextlib
import http.client
import itertools
import json
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

CONNECTIONS = 64
"""Enough that a slow answer does not hold up the requests that are due after it."""


class Timing(NamedTuple):
    """In seconds, on the monotonic clock."""

    due: float
    latency: float


@contextlib.contextmanager
def paced(
    port: int, path: str, bodies: Sequence[Any], rate: float, connections: int = CONNECTIONS
) -> Iterator[list[Timing]]:
    """Post `bodies` in turn, `rate` a second, while the block runs. Each must be answered 200."""
    encoded = [json.dumps(body).encode() for body in bodies]
    timings: list[Timing] = []
    stop, start = threading.Event(), time.monotonic()

    def post(first: int) -> None:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as link:
            for number in itertools.count(first, connections):
                due = start + number / rate
                if stop.wait(max(0, due - time.monotonic())):
                    return
                link.request("POST", path, encoded[number % len(encoded)])
                response = link.getresponse()
                answer = response.read()
                assert response.status == 200, answer
                timings.append(Timing(due, time.monotonic() - due))

    with ThreadPoolExecutor(connections) as pool:
        posting = [pool.submit(post, first) for first in range(connections)]
        try:
            yield timings
        finally:
            stop.set()
    for poster in posting:
        poster.result()


HEADINGS = "Requests | p50 ms | p99 ms | Slowest ms"


def summary(timings: Sequence[Timing]) -> str:
    """The cells of a table's row, under `HEADINGS`."""
    points = np.percentile([timing.latency * 1000 for timing in timings], [50, 99, 100])
    return " | ".join([f"{len(timings):,}", *(f"{point:.1f}" for point in points)])
