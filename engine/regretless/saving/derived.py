"""The arrays that a model file leaves out, because they follow from the rest of it."""

from collections.abc import Collection, Iterator

import numpy as np

from regretless.learners.bayesian.basis import SLOTS
from regretless.learners.bayesian.journal import CLEAR, OBSERVE
from regretless.learners.bayesian.learner import Bayesian
from regretless.learners.bayesian.pool import Pool
from regretless.native import Struct, compiled
from regretless.native.state import stored_fields
from regretless.structures.index import Index

_ALWAYS = ("basis.frequencies",)
_WHILE_YOUNG = ("pool.means", "pool.assumed", "pool.covariances")
_TAIL_SLOTS = "tail.index.slots"


def derived_names(task: Struct) -> frozenset[str]:
    """What `derive` can make again."""
    names = []
    for prefix, learner in _learners(task):
        is_young = not learner.pool.journal.is_closed
        names += [prefix + name for name in _ALWAYS + (_WHILE_YOUNG if is_young else ())]
        if is_young and not learner.tail.index.evicted:
            names.append(prefix + _TAIL_SLOTS)
    return frozenset(names)


def derive(task: Struct, stored: Collection[str]) -> None:
    """Complete a new task that has taken the `stored` fields, or raise a `ValueError`."""
    for prefix, learner in _learners(task):
        pool, index = learner.pool, learner.tail.index
        if prefix + "pool.journal.size" not in stored:  # Format 1 had no journal.
            pool.journal.is_closed = pool.count > 0
        elif prefix + "pool.covariances" not in stored:
            if not _can_replay(pool):
                raise ValueError(f"the parts of `{prefix}pool` do not fit each other")
            pool.replay(learner.basis)
        room = min(len(index.keys), len(index.credits), index.capacity)
        if prefix + _TAIL_SLOTS not in stored and 0 <= index.count <= room:
            credits = index.credits.copy()
            _claim_again(index)
            index.credits = credits


def compile_deriving(task: Struct) -> None:
    """Have `derive` ready for a new task, so that opening a file compiles nothing more."""
    for _, learner in _learners(task):
        learner.pool.replay(learner.basis)
        _claim_again(learner.tail.index)


@compiled
def _claim_again(index: Index) -> None:
    """Where no key was ever evicted, the same keys in the same order fill the same slots."""
    count, index.count = index.count, 0
    for row in range(count):
        index.claim(index.keys[row])


def _learners(task: Struct) -> Iterator[tuple[str, Bayesian]]:
    for name, holder, field in stored_fields(task):
        if isinstance(holder, Bayesian) and field.name == "updates":
            yield name.removesuffix(field.name), holder


def _can_replay(pool: Pool) -> bool:
    journal = pool.journal
    if journal.is_closed or not 0 <= journal.size <= min(len(journal.codes), len(journal.values)):
        return False
    codes = journal.codes[: journal.size]
    kinds, coordinates, blocks = codes & 255, codes >> 8 & 255, codes >> 16
    made = np.maximum.accumulate(np.where(kinds == CLEAR, blocks + 1, 0))
    return (
        made.max(initial=0) == pool.count <= pool.capacity
        and bool(np.all((blocks >= 0) & (blocks < made) & (kinds <= OBSERVE)))
        and bool(np.all(coordinates[kinds == OBSERVE] <= SLOTS))
    )
