"""Load at a fixed rate. Latency runs from when a request was due, so a stall counts in full."""

import asyncio
import gc
import itertools
import time
from collections import Counter, deque

import uvloop

CONNECTIONS = 128


def _post(path: bytes, body: bytes) -> bytes:
    head = (
        b"POST %b HTTP/1.1\r\nhost: bench\r\ncontent-type: application/json\r\ncontent-length: %d"
    )
    return head % (path, len(body)) + b"\r\n\r\n" + body


class _Load:
    """Each request is the reward of an answered decision if there is one, and else a new one."""

    def __init__(self, bodies: list[bytes], reward: bytes) -> None:
        self.decisions = itertools.cycle([_post(b"/predict", body) for body in bodies])
        self.reward = reward
        self.idle: deque[_Connection] = deque()
        self.due: deque[float] = deque()
        self.unrewarded: deque[bytes] = deque()
        self.latencies: list[float] = []
        self.errors: list[bytes] = []

    def send(self) -> None:
        while self.due and self.idle:
            connection = self.idle.popleft()  # in turn, or the server closes the unused ones
            connection.due = self.due.popleft()
            if self.unrewarded:
                fields = self.unrewarded.popleft(), len(self.latencies) % 8 == 0
                request = _post(b"/reward", self.reward % fields)
            else:
                request = next(self.decisions)
            connection.transport.write(request)


class _Connection(asyncio.Protocol):
    def __init__(self, load: _Load) -> None:
        self.load, self.received, self.due = load, b"", 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.load.idle.append(self)

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, _, body = self.received.partition(b"\r\n\r\n")
        length = head.partition(b"content-length: ")[2].partition(b"\r")[0]
        if not body or len(body) < int(length):
            return
        load, self.received = self.load, b""
        load.latencies.append(time.perf_counter() - self.due)
        if not head.startswith(b"HTTP/1.1 200"):
            load.errors.append(body)
        if event_id := body.partition(b'"event_id":"')[2].partition(b'"')[0]:
            load.unrewarded.append(event_id)
        load.idle.append(self)
        load.send()


def latencies(
    port: int, bodies: list[bytes], reward: bytes, rate: float, seconds: int
) -> list[float]:
    """The latency in seconds of each of `rate` requests a second to a server on loopback."""

    async def run() -> None:
        loop = asyncio.get_running_loop()
        for _ in range(CONNECTIONS):
            await loop.create_connection(lambda: _Connection(load), "127.0.0.1", port)
        start, issued = time.perf_counter(), 0
        while len(load.latencies) < total and time.perf_counter() < start + seconds + 10:
            while issued < total and (due := start + issued / rate) <= time.perf_counter():
                load.due.append(due)
                issued += 1
            load.send()
            await asyncio.sleep(0.001)
        for connection in load.idle:
            connection.transport.close()

    load, total = _Load(bodies, reward), int(rate * seconds)
    gc.disable()
    try:
        uvloop.run(run())
    finally:
        gc.enable()
    if load.errors or len(load.latencies) < total:
        unanswered = total - len(load.latencies)
        raise RuntimeError(f"{unanswered} unanswered, and the errors {Counter(load.errors)}")
    return load.latencies
