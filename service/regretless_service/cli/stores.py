"""Opening a store, for the commands that go to it directly."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from regretless_service.store.interface import Store


def opened(url: str, flag: str) -> "Store":
    """The store at `url`, or an error that names `flag`."""
    from regretless_service.store import open_store

    try:
        return open_store(url)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=flag) from None
