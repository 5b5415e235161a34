"""A struct gives back all the native memory that it took."""

import numpy as np
from numba.core.runtime import _nrt_python, rtsys

from regretless.features.batch import Batch


def test_a_batch_leaves_no_reference_behind():
    def live_after(count):
        for _ in range(count):
            Batch(text=np.zeros(8, np.uint8))
        counts = rtsys.get_allocation_stats()
        return counts.mi_alloc - counts.mi_free

    _nrt_python.memsys_enable_stats()
    try:
        before = live_after(1)
        assert live_after(100) <= before
    finally:
        _nrt_python.memsys_disable_stats()
