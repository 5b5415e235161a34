"""The two ways to carry out a call's steps: blocking, and on asyncio."""

import asyncio
import concurrent.futures
import contextlib
import logging
import os
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any, Generic, Self, TypeVar

import httpx

from regretless_client.calls import Calls
from regretless_client.errors import ClientError
from regretless_client.steps import Detach, Patience, Pause, Send, Steps
from regretless_client.transfers import Source

logger = logging.getLogger("regretless_client")

DEFAULT_URL = "http://127.0.0.1:8000"
MOST_DETACHED = 10_000
"""Cancellations that may wait in the background. In a long outage, further ones are dropped."""
DETACHED_AT_ONCE = 4
"""So that they leave the connections to the calls that somebody is waiting for."""

T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)


class _Connected(Calls, Generic[Http]):
    _http: Http

    def __init__(
        self,
        url: str | None = None,
        *,
        model: str = "default",
        api_key: str | None = None,
        timeout: float = 10.0,
        retries: int = 3,
        http: Http | None = None,
        model_in_path: bool = False,
    ) -> None:
        """A client for one `model`.

        `url` and `api_key` default to `REGRETLESS_URL` and `REGRETLESS_API_KEY`. `timeout` is in
        seconds, for each attempt. An `http` of your own sets TLS, proxies and the pool, can be
        shared by several clients, and is yours to close. `model_in_path` lets a proxy route by
        model, and needs servers later than 0.1.0.
        """
        self.url = (url or os.environ.get("REGRETLESS_URL") or DEFAULT_URL).rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise ValueError(f"the URL must start with http:// or https://, as {DEFAULT_URL} does")
        if retries < 0 or not timeout > 0:
            raise ValueError("`timeout` must be positive, and `retries` at least 0")
        self.model, self._model_in_path = model, model_in_path
        self._patience = Patience(timeout, retries)
        self._headers = {"Content-Type": "application/json"}
        if key := api_key or os.environ.get("REGRETLESS_API_KEY"):
            self._headers["Authorization"] = f"Bearer {key}"
        self._owns_http = http is None
        self._detached: set[Any] = set()
        self._open(http)

    def _open(self, http: Http | None) -> None:
        raise NotImplementedError

    def _start(self, steps: Steps[object]) -> "asyncio.Task[Any] | concurrent.futures.Future[Any]":
        raise NotImplementedError

    def _pieces(self, source: Source) -> Iterator[bytes] | AsyncIterator[bytes]:
        raise NotImplementedError

    def _request(self, step: Send) -> httpx.Request:
        body, headers = step.body, self._headers
        if isinstance(body, Source):
            kind = {"Content-Type": "application/octet-stream", "Content-Length": str(body.size)}
            headers = headers | kind
        return self._http.build_request(
            step.method,
            self.url + step.path,
            content=self._pieces(body) if isinstance(body, Source) else body,
            headers=headers,
            timeout=httpx.Timeout(step.seconds, connect=min(step.seconds, self._patience.timeout)),
        )

    def _detach(self, steps: Steps[object]) -> None:
        if len(self._detached) >= MOST_DETACHED:
            logger.warning("An unused decision was not cancelled: too many are waiting")
            return
        work = self._start(steps)
        self._detached.add(work)
        work.add_done_callback(self._finished)

    def _finished(self, work: Any) -> None:
        self._detached.discard(work)
        if reason := "the client was closed" if work.cancelled() else work.exception():
            logger.warning("An unused decision was not cancelled: %s", reason)


class Client(_Connected[httpx.Client]):
    """A blocking client. Threads may share one."""

    def _open(self, http: httpx.Client | None) -> None:
        self._http = http or httpx.Client()
        self._background = concurrent.futures.ThreadPoolExecutor(DETACHED_AT_ONCE, "regretless")
        self._closed = threading.Event()

    def _start(self, steps: Steps[object]) -> concurrent.futures.Future[Any]:
        return self._background.submit(self._run, steps)

    def _pieces(self, source: Source) -> Iterator[bytes]:
        return iter(source)

    def _send(self, step: Send) -> httpx.Response:
        if step.sink is None:
            return self._http.send(self._request(step))
        with contextlib.closing(self._http.send(self._request(step), stream=True)) as response:
            if response.is_success:
                for piece in response.iter_bytes():
                    step.sink.write(piece, response.headers.get("Content-Length"))
            else:
                response.read()
        return response

    def _run(self, steps: Steps[T]) -> T:
        answer: httpx.Response | Exception | None = None
        while True:
            try:
                step = steps.send(answer)
            except StopIteration as end:
                result: T = end.value
                return result
            match step:
                case Send():
                    try:
                        answer = self._send(step)
                    except httpx.TransportError as error:
                        answer = error
                case Pause(seconds):
                    if self._closed.wait(seconds):
                        raise ClientError("the client was closed")
                case Detach(others):
                    self._detach(others)

    def close(self) -> None:
        """Wait up to `timeout` for the cancellations under way, and let go of the connections."""
        concurrent.futures.wait(self._detached.copy(), self._patience.timeout)
        self._closed.set()
        self._background.shutdown(wait=False, cancel_futures=True)
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(_Connected[httpx.AsyncClient]):
    """A client for asyncio, with the calls of `Client` as coroutines."""

    def _open(self, http: httpx.AsyncClient | None) -> None:
        self._http = http or httpx.AsyncClient()
        self._turns = asyncio.Semaphore(DETACHED_AT_ONCE)

    def _start(self, steps: Steps[object]) -> asyncio.Task[Any]:
        async def in_turn() -> None:
            async with self._turns:
                await self._run(steps)

        return asyncio.create_task(in_turn())

    async def _pieces(self, source: Source) -> AsyncIterator[bytes]:
        pieces = iter(source)
        while piece := await asyncio.to_thread(next, pieces, b""):
            yield piece

    async def _send(self, step: Send) -> httpx.Response:
        if step.sink is None:
            return await self._http.send(self._request(step))
        response = await self._http.send(self._request(step), stream=True)
        async with contextlib.aclosing(response):
            if response.is_success:
                size = response.headers.get("Content-Length")
                async for piece in response.aiter_bytes():
                    await asyncio.to_thread(step.sink.write, piece, size)
            else:
                await response.aread()
        return response

    async def _run(self, steps: Steps[T]) -> T:
        answer: httpx.Response | Exception | None = None
        while True:
            try:
                step = steps.send(answer)
            except StopIteration as end:
                result: T = end.value
                return result
            match step:
                case Send():
                    try:
                        answer = await self._send(step)
                    except httpx.TransportError as error:
                        answer = error
                case Pause(seconds):
                    await asyncio.sleep(seconds)
                case Detach(others):
                    self._detach(others)

    async def close(self) -> None:
        """Wait up to `timeout` for the cancellations under way, and let go of the connections."""
        if self._detached:
            _, unfinished = await asyncio.wait(self._detached, timeout=self._patience.timeout)
            for task in unfinished:
                task.cancel()
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
