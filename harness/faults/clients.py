"""Clients that retry under the same ids until they have an answer, and write every answer down."""

import contextlib
import http.client
import itertools
import json
import random
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from harness.faults.proxy import LOOPBACK

Json = dict[str, Any]

MODEL, SHOP = "faults", "faults-shop"
ACTIONS = ["a", "b", "c"]
CLIENTS = 4
PAUSE_SECONDS = 0.02

HUNG_SECONDS = 30
"""A request with no answer for this long has hung."""

PATIENCE_SECONDS = 120
"""A call that is still refused after this long shows that the service has not recovered."""


@dataclass
class Ledger:
    """What was acknowledged, by event id, and what went wrong."""

    examples: dict[str, Json] = field(default_factory=dict)
    decisions: dict[str, Json] = field(default_factory=dict)
    """Each request, with the `action` and `probability` that it was answered."""
    rewards: dict[str, float] = field(default_factory=dict)
    visits: dict[str, Json] = field(default_factory=dict)
    """The shop's decisions, likewise."""
    clicks: set[str] = field(default_factory=set)
    orders: list[tuple[float, str | None]] = field(default_factory=list)
    """Each amount, and the decision that it went to."""
    retries: list[str] = field(default_factory=list)
    """The cause of each."""
    violations: list[str] = field(default_factory=list)

    @property
    def acknowledged(self) -> int:
        parts = self.examples, self.decisions, self.rewards, self.visits, self.clicks, self.orders
        return sum(map(len, parts))


class Client:
    """Sends each attempt to a replica chosen at random."""

    def __init__(self, name: str, ports: Sequence[int], ledger: Ledger) -> None:
        self._random = random.Random(name)
        self._ids = (f"{name}-{number}" for number in itertools.count())
        self._ledger = ledger
        self._connections = [
            http.client.HTTPConnection(LOOPBACK, port, timeout=HUNG_SECONDS) for port in ports
        ]

    def run(self, stop: threading.Event) -> None:
        """Play until told to stop. The call under way is always seen through."""
        try:
            while not stop.wait(PAUSE_SECONDS):
                self._random.choice([self._teach, self._decide, self._shop])()
        finally:
            for connection in self._connections:
                connection.close()

    def _request(self) -> Json:
        features = {"user": f"u{self._random.randrange(50)}", "age": self._random.randint(18, 80)}
        return {"event_id": next(self._ids), "features": features, "actions": ACTIONS}

    def _teach(self) -> None:
        label = {"action": self._random.choice(ACTIONS), "probability": 0.5}
        items = [
            {**self._request(), **label, "reward": self._random.random()}
            for _ in range(self._random.choice([1, 1, 3]))
        ]
        call = ("/learn", items[0]) if len(items) == 1 else ("/learn/batch", {"items": items})
        if self._call(*call) is not None:
            self._ledger.examples.update({item["event_id"]: item for item in items})

    def _decide(self) -> None:
        request, ledger = self._request(), self._ledger
        event_id = request["event_id"]
        if (answer := self._call("/predict", request)) is None:
            return
        choice = {name: answer[name] for name in ("action", "probability")}
        ledger.decisions[event_id] = request | choice
        if self._random.random() < 0.2 and self._call("/predict", request) != answer:
            ledger.violations.append(f"{event_id} was decided twice, differently")
        if self._random.random() < 0.8:  # the others wait for their window to close
            reward = 0.5 + self._random.random()
            if self._call("/reward", {"event_id": event_id, "reward": reward}) is not None:
                ledger.rewards[event_id] = reward

    def _shop(self) -> None:
        """A click comes under the event id, and orders by subject. Amounts add up exactly."""
        subject, ledger = f"shopper-{self._random.randrange(8)}", self._ledger
        request = self._request() | {"model": SHOP, "subject": subject}
        if (answer := self._call("/predict", request)) is None:
            return
        event_id = request["event_id"]
        ledger.visits[event_id] = request | {n: answer[n] for n in ("action", "probability")}
        click = {"model": SHOP, "event_id": event_id, "outcomes": {"click": 1}}
        if self._random.random() < 0.5 and self._call("/reward", click) is not None:
            ledger.clicks.add(event_id)
        for _ in range(self._random.randrange(3)):
            amount = self._random.randrange(1, 2**20) / 2**14
            order = {"model": SHOP, "subject": subject, "outcomes": {"revenue": amount}}
            if answer := self._call("/reward", order | {"reward_id": next(self._ids)}):
                ledger.orders.append((amount, answer["event_id"]))

    def _call(self, path: str, fields: Json) -> Json | None:
        """The acknowledgement, or None if there will be none."""
        body, ledger = json.dumps({"model": MODEL, **fields}).encode(), self._ledger
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            connection = self._random.choice(self._connections)
            try:
                connection.request("POST", path, body)
                response = connection.getresponse()
                answer = json.loads(response.read())
            except (OSError, http.client.HTTPException, ValueError) as error:
                connection.close()
                ledger.retries.append("no answer")
                if isinstance(error, TimeoutError):
                    ledger.violations.append(f"{path} hung")
            else:
                if response.status == 200:
                    return dict(answer)
                if response.status != 503 or not response.getheader("Retry-After"):
                    if answer["code"] != "window_closed":
                        ledger.violations.append(f"{path} was {response.status}: {answer}")
                    return None
                ledger.retries.append(answer["code"])
            time.sleep(PAUSE_SECONDS)
        ledger.violations.append(f"{path} was refused for {PATIENCE_SECONDS} s")
        return None


@contextlib.contextmanager
def traffic(name: str, ports: Sequence[int], ledger: Ledger) -> Iterator[None]:
    """Clients play while the block runs. `name` seeds them, and begins their event ids."""
    stop = threading.Event()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [Client(f"{name}-{number}", ports, ledger) for number in range(CLIENTS)]
        playing = [pool.submit(client.run, stop) for client in clients]
        try:
            yield
        finally:
            stop.set()
    for client in playing:
        client.result()
