"""What every summary of the log has in common."""

from typing import Any

from msgspec import Struct

from regretless_service.log.records import Record
from regretless_service.log.specs import Spec
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry


class Aggregator(Struct, forbid_unknown_fields=True):
    """A summary of a model's log. It must depend on nothing but the entries, and never raise."""

    def add(self, entry: Entry, record: Record) -> None:
        """Take in the next entry, of whatever kind."""
        raise NotImplementedError

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        """Add to a model's `stats`, which has the engine's figures and the store's counters."""
        raise NotImplementedError
