"""A TCP proxy between two loopback ports that can break the connections it carries."""

import contextlib
import random
import socket
import threading
from collections.abc import Callable
from typing import Literal

LOOPBACK = "127.0.0.1"
CHANCE = 0.15
"""Of damage to each piece that passes while `damage` is set."""


class Proxy:
    """Listens on `port` until it is closed."""

    def __init__(self, target: int, seed: int) -> None:
        self.damage: Literal["drop", "halve"] | None = None
        """`drop` cuts a request or an answer off whole; `halve` lets half of an answer through."""
        self.watch: Callable[[bytes], None] | None = None
        """Is shown each piece of a request once it has been passed on."""
        self.cuts = 0
        self._target = target
        self._random = random.Random(seed)
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        """Stop listening. A connection ends with either of its ends."""
        _hang_up(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=(client,), daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        address = (LOOPBACK, self._target)
        with client, contextlib.suppress(OSError), socket.create_connection(address) as server:
            answers = threading.Thread(target=self._pump, args=(server, client, True), daemon=True)
            answers.start()
            self._pump(client, server, False)
            answers.join()

    def _pump(self, source: socket.socket, sink: socket.socket, answering: bool) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(2**16):
                damage, watch = self.damage, self.watch
                if damage and (answering or damage == "drop") and self._random.random() < CHANCE:
                    self.cuts += 1
                    if damage == "halve":
                        sink.sendall(piece[: len(piece) // 2])
                    break
                sink.sendall(piece)
                if watch and not answering:
                    watch(piece)
        _hang_up(source)
        _hang_up(sink)


def _hang_up(end: socket.socket) -> None:
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
