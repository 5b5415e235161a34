"""Compiles in a process of its own: `python -m regretless.ahead PART`, given a spec.

Compiling holds the GIL, so two cores take two processes. One begins with the layers, while the
other compiles the reader of requests, which the first needs last.
"""

import gc
import json
import logging
import os
import sys
from typing import Any

from regretless.assembly.pipeline import Pipeline
from regretless.catalogue.catalogue import Catalogue
from regretless.evaluation import betting

WHOLE, READER, CATALOGUE = "whole", "reader", "catalogue"


def is_compiled(spec: dict[str, Any]) -> bool:
    """Whether the disk has all that serving a model of this spec needs, but for a catalogue."""
    return Pipeline.is_compiled(spec) and (spec["task"] != "bandit" or betting.is_compiled())


def parts() -> tuple[str, ...]:
    """Those to run side by side, for a spec."""
    return (READER, WHOLE) if (os.cpu_count() or 1) > 1 else (WHOLE,)


def command(part: str) -> tuple[str, ...]:
    """It reads the spec as JSON on its standard input."""
    return (sys.executable, "-P", "-m", "regretless.ahead", part)


def _compile(spec: dict[str, Any], part: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # A server's other models come first.
    logging.disable(logging.WARNING)  # Whoever started this has said that it compiles.
    gc.disable()  # Compiling makes millions of objects, and keeps most of them.
    if part == CATALOGUE:
        Catalogue({})
        return
    if part == READER:
        Pipeline.compile_reader(spec)
    else:
        Pipeline(spec)
    if spec["task"] == "bandit":
        betting.prepare()


if __name__ == "__main__":
    _compile(json.load(sys.stdin), sys.argv[1])
    os._exit(0)  # All is on disk, and taking numba's objects apart would take a second.
