"""The native building blocks, against Python's own."""

import random

import numpy as np

from regretless.native import Integers, compiled
from regretless.native.cache import source_stamp
from regretless.structures.index import Index
from regretless.structures.sorting import argsort


@compiled
def claim_all(index: Index, keys: Integers, rows: Integers, found: Integers) -> None:
    for i in range(len(keys)):
        found[i] = index.find(keys[i])
        rows[i], _ = index.claim(keys[i])


def test_the_index_agrees_with_a_dictionary_while_it_grows_and_evicts():
    rng = random.Random(0)
    pool = [rng.getrandbits(64) - 2**63 for _ in range(1500)] + list(range(500))
    keys = np.array([pool[int(len(pool) * rng.random() ** 3)] for _ in range(30_000)])
    index, rows, found = Index(300), np.empty_like(keys), np.empty_like(keys)
    claim_all(index, keys, rows, found)
    row_of, key_at = {}, {}
    for key, row, earlier in zip(keys.tolist(), rows.tolist(), found.tolist()):
        assert earlier == row_of.get(key, -1)
        row_of.pop(key_at.get(row), None)
        row_of[key], key_at[row] = row, key
    assert (index.count, len(row_of)) == (300, 300)
    assert index.evicted == np.sum(found < 0) - 300


def test_argsort_is_stable():
    for size in 0, 1, 7, 1000:
        values, order = (
            np.random.default_rng(size).integers(20, size=size),
            np.empty(size, np.int64),
        )
        argsort(values, order)
        assert order.tolist() == np.argsort(values, kind="stable").tolist()


def test_a_modules_cache_key_covers_what_it_imports(tmp_path, monkeypatch):
    from regretless.native import cache

    (tmp_path / "regretless").mkdir()
    (tmp_path / "layer_under_test.py").write_text("if False:\n    from regretless.part import a")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(cache, "_SOURCE_ROOT", tmp_path)
    monkeypatch.setattr(cache, "_read", cache._read.__wrapped__)
    __import__("layer_under_test")
    stamps = set()
    for source in "a = 1", "a = 2":
        (tmp_path / "regretless" / "part.py").write_text(source)
        stamps.add(source_stamp.__wrapped__("layer_under_test"))
    assert len(stamps) == 2
