"""How a worker's process is tuned, so that one large call neither stalls nor swells it."""

import ctypes
import gc
import platform
import sys

GIL_SECONDS = 0.0005
"""How long a thread may keep the event loop waiting, each time that the loop wants to run."""

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune() -> None:
    """Call it at the start."""
    sys.setswitchinterval(GIL_SECONDS)
    if platform.libc_ver()[0] == "glibc":
        # Left to itself, it raises these to fit the largest block so far, and keeps such blocks.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 4 * 2**20)


def settle() -> None:
    """Once started, make the garbage collector's full passes rare, and spare them all that exists.

    A pass over numba's objects takes too long, and so does one over a large batch in flight.
    """
    gc.freeze()
    gc.set_threshold(2000, 5, 500)
