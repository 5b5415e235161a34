"""Cells: small values beside a model's log, which workers change by comparing and swapping.

The store knows nothing of what they mean. So what rests on them is written once, in Python.
"""

import base64
import hashlib

from msgspec import Struct

NEVER = 2**52
"""An uptime that is never reached."""


class Cell(Struct, gc=False):
    key: bytes
    value: bytes = b""
    """Empty if there is no such cell."""
    due: int = NEVER
    """An uptime. From then on it is among the `waking` if it `wakes`, and otherwise may be gone."""
    wakes: bool = False
    """One that does counts as `pending`."""
    owner: str = ""
    """It is `listed` under this, if any."""
    sequence: int = 0
    """Of a log entry, by which it is listed. In a `Swap`, -n stands for the swap's nth entry."""


def owner_of(subject: str) -> str:
    """What a subject's open decisions are listed under. Two subjects may share it."""
    return base64.b64encode(hashlib.blake2b(subject.encode(), digest_size=6).digest()).decode()
