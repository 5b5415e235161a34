"""One request, as the functions that serve it see it."""

import hashlib
from typing import NamedTuple

from regretless.errors import ExampleError
from regretless_service.log.specs import Spec
from regretless_service.serving.worker import Worker


class Call(NamedTuple):
    """A request whose route, key and size have been checked."""

    worker: Worker
    model: str
    body: bytes
    event_id: str
    """From the path, if it has one."""
    request_id: str | None
    """`x-ms-client-request-id`, which Microsoft's clients keep when they retry."""

    def retry_token(self) -> str | None:
        """An id that this request shares with its retries alone, if they can be recognised."""
        if not self.request_id:
            return None
        return hashlib.sha256(b"%b\n%b" % (self.request_id.encode(), self.body)).hexdigest()[:32]


def require_bandit(spec: Spec) -> None:
    """Refuse a model of any other task."""
    if spec.task != "bandit":
        raise ExampleError(f"these routes serve bandits, and this is a {spec.task} model")
