"""Which group of a holdout a subject is in."""

import hashlib

from regretless_service.log.decisions import Group
from regretless_service.log.spec_fields import Holdout


def group_of(unit: str, salt: str, holdout: Holdout | None) -> Group | None:
    """`unit` is the subject, or else the event id. The hash is permanent, like a stored format."""
    if holdout is None:
        return None
    digest = hashlib.blake2b(f"{salt}\n{unit}".encode(), digest_size=8).digest()
    return "holdout" if int.from_bytes(digest) < holdout.share * 2**64 else "model"
