"""Replicas agree only if code that was just compiled rounds as code from the cache does.

The cache includes the code that came with the package, which is built for no processor in
particular.
"""

import random
import subprocess
import sys
from pathlib import Path

from regretless import Model
from regretless.native.cache import FunctionCache
from tests.engine.streams import stream

SPECS = [
    {"task": "bandit"},
    {"task": "regression"},
    {"task": "multilabel"},
    {"task": "multiclass"},
    {"task": "multiclass", "learner": "network"},
]


def digests():
    for spec in SPECS:
        model, rng = Model(spec), random.Random(0)
        for asked, taught in stream(spec["task"], 300):
            features = asked["features"] | {"wide": [rng.random() for _ in range(37)]}
            model.learn(**asked | {"features": features}, **taught)
        yield model._pipeline.snapshot().digest()


def print_with_fresh_learners():
    load = FunctionCache.load_overload
    FunctionCache.save_overload = lambda *_: None
    FunctionCache.load_overload = lambda cache, *arguments: (
        None if ".learners." in cache._function.__module__ else load(cache, *arguments)
    )
    print(*digests())


def test_a_fresh_compile_learns_the_same_bits_as_a_cached_one():
    cached = list(digests())
    program = (
        "from tests.engine.native.test_same_bits import print_with_fresh_learners as run; run()"
    )
    command, root = [sys.executable, "-c", program], Path(__file__).parents[3]
    assert subprocess.check_output(command, cwd=root, text=True).split() == cached
