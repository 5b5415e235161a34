import numpy as np
import pytest

from regretless.structures.dense import dot


@pytest.mark.parametrize("length", [0, 1, 31, 32, 33, 64, 100, 384])
def test_dot_reads_as_many_numbers_as_its_first_vector_has(length):
    first, second = np.random.default_rng(0).normal(size=(2, length + 40)).astype(np.float32)
    expected = first[:length].astype(float) @ second[:length].astype(float)
    assert dot(first[:length], second) == pytest.approx(expected, abs=1e-4)
