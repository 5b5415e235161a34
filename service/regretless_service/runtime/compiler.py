"""Makes pipelines without stalling the server.

Compiling holds the GIL for seconds, so a stack that is not in the disk cache is first compiled by
subprocesses.
"""

import asyncio
import contextlib
import json
import logging
from collections import deque
from typing import Any

from regretless.host import Catalogue, Pipeline, Snapshot, ahead, betting, read_spec
from regretless.inputs.limits import Limits
from regretless_service.errors import UnavailableError

logger = logging.getLogger(__name__)

ANY_SIZE = 2**62


class Compiler:
    """Compiles one stack at a time; stacks that are compiled already do not wait for it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._lock, self._catalogue_lock = asyncio.Lock(), asyncio.Lock()
        self.is_busy = False
        """Whether a stack is being compiled."""
        self._ready: deque[dict[str, Any]] = deque(maxlen=32)
        """Recent specs that need no compiling. Asking the cache costs as much as a small model."""

    async def build(self, spec: dict[str, Any]) -> Pipeline:
        """A pipeline that has learned nothing."""
        await self.compile(spec)
        return await asyncio.to_thread(Pipeline, spec, self._limits)

    async def open(self, file: bytes, max_bytes: int = ANY_SIZE) -> Pipeline:
        """The pipeline in a model file."""
        await self.compile(await asyncio.to_thread(read_spec, file))
        return await asyncio.to_thread(Pipeline.from_bytes, file, self._limits, max_bytes)

    async def build_catalogue(self, settings: dict[str, Any]) -> Catalogue:
        """An empty catalogue."""
        await self.compile_catalogue()
        return await asyncio.to_thread(Catalogue, settings)

    async def open_catalogue(self, file: bytes) -> Catalogue | None:
        """That of a model file or a checkpoint, if its spec has one."""
        if "catalogue" not in await asyncio.to_thread(read_spec, file):
            return None
        await self.compile_catalogue()
        snapshot = await asyncio.to_thread(Snapshot.from_bytes, file, ANY_SIZE)
        return await asyncio.to_thread(Catalogue.from_snapshot, snapshot)

    async def compile_catalogue(self) -> None:
        """All catalogues share their code."""
        if not await asyncio.to_thread(Catalogue.is_compiled):
            async with self._catalogue_lock:
                if not await asyncio.to_thread(Catalogue.is_compiled):
                    logger.info("Compiling the catalogue, which can take half a minute, once")
                    await _compile_apart({}, ahead.CATALOGUE)

    async def compile(self, spec: dict[str, Any]) -> None:
        """Have the disk cache hold all that a spec needs."""
        if spec in self._ready:
            return
        await self._fill_cache(spec)
        if spec["task"] == "bandit":
            await asyncio.to_thread(betting.prepare)
        self._ready.append(spec)

    async def _fill_cache(self, spec: dict[str, Any]) -> None:
        if await asyncio.to_thread(ahead.is_compiled, spec):
            return
        async with self._lock:
            if await asyncio.to_thread(ahead.is_compiled, spec):
                return
            logger.info("Compiling a %s model, which can take half a minute, once", spec["task"])
            self.is_busy = True
            try:
                await asyncio.gather(*(_compile_apart(spec, part) for part in ahead.parts()))
            finally:
                self.is_busy = False


async def _compile_apart(spec: dict[str, Any], part: str) -> None:
    process = await asyncio.create_subprocess_exec(
        *ahead.command(part),
        stdin=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        _, complaint = await process.communicate(json.dumps(spec).encode())
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
    if process.returncode:
        logger.error("Compiling failed:\n%s", complaint.decode(errors="replace"))
        raise UnavailableError("the stack could not be compiled; see the server's log")
