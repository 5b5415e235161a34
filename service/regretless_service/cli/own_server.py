"""A throwaway server: on loopback, with a store in a temporary folder."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import httpx

_START_SECONDS = 600


@contextmanager
def own_server(port: int = 0) -> Iterator[str]:
    """Run a server, and give its URL once it is ready. The user's settings do not reach it."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            raise click.ClickException(f"cannot listen on port {port}: {error.strerror}") from None
        port = probe.getsockname()[1]
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("REGRETLESS_") or name == "REGRETLESS_CACHE_DIR"
    }
    with tempfile.TemporaryDirectory(prefix="regretless-") as folder:
        log = Path(folder, "server.log")
        program = [sys.executable, "-c", "from regretless_service.cli import main; main()"]
        flags = ["--host=127.0.0.1", f"--port={port}", f"--store=sqlite:///{folder}/store.db"]
        with log.open("wb") as output:
            server = subprocess.Popen(
                [*program, "serve", *flags],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            url = f"http://127.0.0.1:{port}"
            if not _becomes_ready(server, url):
                raise click.ClickException(f"the server did not start:\n{log.read_text()[-2000:]}")
            yield url
        finally:
            server.terminate()
            try:
                server.wait(20)
            except subprocess.TimeoutExpired:
                server.kill()
                server.wait()


def _becomes_ready(server: "subprocess.Popen[bytes]", url: str) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            try:
                if client.get(f"{url}/readyz").is_success:
                    return True
            except httpx.TransportError:
                pass
            time.sleep(0.1)
    return False
