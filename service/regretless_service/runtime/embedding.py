"""Runs sentence models off the event loop, in one thread that all of a worker's models share."""

import asyncio
import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from regretless.errors import SpecError
from regretless.host import Encoder, load_encoder, loaded_encoder
from regretless_service.errors import UnavailableError

TURN_SECONDS = 0.02
"""How long one call's texts may have the thread before the other calls have their turn."""


def _yield_to_the_event_loop() -> None:
    if sys.platform == "linux":  # Elsewhere, this would slow the whole process.
        with contextlib.suppress(OSError):
            os.nice(10)


_thread = ThreadPoolExecutor(1, "embedding", _yield_to_the_event_loop)


async def check_encoder(spec: Mapping[str, Any]) -> Encoder | None:
    """That of a completed spec, if it has one, or a `SpecError`. At first it may be downloaded."""
    features = spec["features"]
    if "embed" not in features:
        return None
    named = features["embedding_model"], features["embedding_digest"]
    return loaded_encoder(*named) or await asyncio.to_thread(load_encoder, *named)


async def encoder_of(spec: Mapping[str, Any]) -> Encoder:
    """For a stored spec that embeds. If this worker cannot have it, another may."""
    try:
        encoder = await check_encoder(spec)
    except SpecError as error:
        raise UnavailableError(error.detail) from None
    assert encoder is not None
    return encoder


async def embed(encoder: Encoder, texts: Iterable[str]) -> dict[str, bytes]:
    """Each text's vector."""
    vectors = {text: encoder.recall(text) or b"" for text in texts}
    missing = [text for text, vector in vectors.items() if not vector]

    def take_turn(rest: Iterator[str]) -> None:
        ends = time.monotonic() + TURN_SECONDS
        for text in rest:
            vectors[text] = encoder.embed(text)
            if time.monotonic() > ends:
                return

    rest = iter(missing)
    while missing and not vectors[missing[-1]]:
        await asyncio.get_running_loop().run_in_executor(_thread, take_turn, rest)
    return vectors
