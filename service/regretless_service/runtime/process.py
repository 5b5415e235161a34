"""How a worker's process is tuned, so that one large call neither stalls nor swells it."""

import ctypes
import gc
import platform
import sys

GIL_SECONDS = 0.0005
"""How long a thread may keep the event loop waiting, each time that the loop wants to run."""

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def hurry() -> None:
    """Call it before the imports. Starting makes many objects and little garbage: see `settle`."""
    gc.set_threshold(1_000_000)


def tune() -> None:
    """Call it at the start."""
    sys.setswitchinterval(GIL_SECONDS)
    # Left to itself, glibc raises these to fit the largest block so far, and keeps such blocks.
    _keep_freed_memory(largest_block=2**20, most=4 * 2**20)


def tune_for_files() -> None:
    """For a command that streams large blocks, and makes next to no garbage."""
    sys.setswitchinterval(GIL_SECONDS)
    gc.set_threshold(100_000)
    _keep_freed_memory(largest_block=2**25, most=2**27)


def _keep_freed_memory(largest_block: int, most: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, largest_block)
        mallopt(_M_TRIM_THRESHOLD, most)


def settle() -> None:
    """Once started, make the garbage collector's full passes rare, and spare them all that exists.

    A pass over numba's objects takes too long, and so does one over a large batch in flight.
    """
    gc.freeze()
    gc.set_threshold(2000, 5, 500)
