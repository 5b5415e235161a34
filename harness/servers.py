"""Real `redis-server` and `regretless serve` processes on free loopback ports."""

import asyncio
import atexit
import contextlib
import itertools
import os
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import httpx
import redis

from regretless_service.errors import UnavailableError
from regretless_service.store.redis.store import CLOCK

PATIENCE = 240
"""Seconds. A first start compiles, perhaps on a busy machine."""


RIGHTS = ("~regretless:*", "+@all", "-@dangerous", "+info", "+role")
"""What the manual says that a user of Redis needs."""

_reserved = contextlib.ExitStack()
atexit.register(_reserved.close)


def free_port():
    """A port that nothing listens on.

    Linux lets a server share a port with a socket that does not listen, and hands it to nobody
    else. So it is safe from other tests while its server starts, or is down.
    """
    with contextlib.ExitStack() as holding:
        holder = holding.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        if sys.platform == "linux":
            _reserved.push(holding.pop_all())
        return holder.getsockname()[1]


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


async def until_it_works(call, seconds=60):
    """The result of the first `await call()` that is not a 503."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await call()
        except UnavailableError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.05)


class Process:
    """A process with a group of its own, which can be killed and started again on the same port."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.command = []
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("REGRETLESS_")
        }
        self.process = None

    def is_ready(self):
        raise NotImplementedError

    def start(self, *, wait=True):
        with open(self.folder / f"{self.port}.log", "ab") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        try:
            if wait:
                self.wait_until_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def wait_until_ready(self):
        eventually(lambda: self.process.poll() is not None or self.is_ready(), PATIENCE)
        assert self.process.poll() is None, self.output()

    def output(self):
        return (self.folder / f"{self.port}.log").read_text()

    def kill(self):
        """kill -9, of its workers too."""
        if self.process is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def stop(self):
        """SIGTERM, and wait for a clean shutdown."""
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()


class RedisServer(Process):
    """Keeps an append-only file in `folder`, so it comes back with its data."""

    def __init__(self, folder, *options):
        super().__init__(folder)
        assert shutil.which("redis-server"), "these tests need redis-server on the PATH"
        self.command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
        self.command += ["--dir", str(self.folder), "--save", "", "--appendonly", "yes"]
        self.command += ["--appendfsync", "no", "--databases", "1024", *options]
        self.command += ["--user", "service", "on", ">secret-of-the-tests", *RIGHTS]
        self._databases = itertools.count()

    def new_url(self, *, restricted=False):
        """The URL of a database that nobody has used; if `restricted`, under the documented ACL."""
        login = "service:secret-of-the-tests@" if restricted else ""
        return f"redis://{login}127.0.0.1:{self.port}/{next(self._databases)}"

    def is_ready(self):
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            with redis.Redis("127.0.0.1", self.port) as client:
                return client.ping()
        except (OSError, redis.RedisError):
            return False


class ObjectStore(Process):
    """A local stand-in for S3, with one bucket at `url`. Its clients need `credentials`."""

    credentials: ClassVar = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def __init__(self, folder):
        super().__init__(folder)
        self.address = f"127.0.0.1:{self.port}"
        self.url = (
            f"s3://logs/archive?endpoint_override={self.address}&scheme=http&region=us-east-1"
        )
        self.environment |= self.credentials
        self.command = [
            sys.executable,
            "-m",
            "moto.server",
            "-H",
            "127.0.0.1",
            "-p",
            str(self.port),
        ]

    def is_ready(self):
        try:
            return httpx.put(f"http://{self.address}/logs", trust_env=False).is_success
        except httpx.TransportError:
            return False


class Server(Process):
    """`regretless serve` on `store`, with further `flags`. `http` is a client for it.

    With a `certificate`, which is the files of one and of its key, it speaks TLS.
    """

    _names = itertools.count()

    def __init__(self, folder, store, *flags, environment=None, certificate=None):
        super().__init__(folder)
        self.store = store
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        trust = ssl.create_default_context(cafile=certificate[0]) if certificate else True
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, verify=trust)
        if certificate:
            flags = (*flags, "--tls-cert", certificate[0], "--tls-key", certificate[1])
        self.environment |= environment or {}
        self.command = [str(Path(sys.executable).with_name("regretless")), "serve"]
        self.command += ["--port", str(self.port), "--store", store, *map(str, flags)]

    def is_ready(self):
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def __exit__(self, *exception):
        self.http.close()
        self.kill()

    def post(self, path, **body):
        """The answer to a call that must succeed."""
        response = self.http.post(path, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def create(self, task="bandit", **spec):
        """The name of a new model."""
        name = f"{task}-{next(self._names)}"
        response = self.http.put(f"/models/{name}", json={"task": task, **spec})
        assert response.status_code == 201, response.text
        return name

    def skip(self, seconds):
        """Move the store's uptime on, which ends windows, and wait until the server knows."""
        beats = {self._advance(1000 * seconds)}
        eventually(lambda: beats.add(self._advance(0)) or len(beats) > 2)

    def _advance(self, milliseconds):
        """Gives the time of the last heartbeat."""
        if self.store.startswith("sqlite"):
            file = sqlite3.connect(self.store.removeprefix("sqlite:///"), PATIENCE)
            with contextlib.closing(file), file:
                file.execute("PRAGMA wal_autocheckpoint = 0")  # see the store's flusher.py
                file.execute("UPDATE clock SET uptime = uptime + ?", (milliseconds,))
                return file.execute("SELECT time FROM clock").fetchone()
        with redis.Redis.from_url(self.store) as client:
            client.hincrby(CLOCK, "uptime", milliseconds)
            return client.hget(CLOCK, "time")

    def stats(self, name="default"):
        response = self.http.get(f"/models/{name}")
        assert response.status_code == 200, response.text
        return response.json()["stats"]
