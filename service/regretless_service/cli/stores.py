"""Opening a store, for the commands that go to it directly."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from regretless_service.store.interface import Store


def opened(url: str, flag: str) -> "Store":
    """The store at `url`, or an error that names `flag` and shows no part of a password."""
    from regretless.errors import RegretlessError
    from regretless_service.settings import passwords_in
    from regretless_service.store import open_store

    try:
        return open_store(url)
    except ValueError as error:
        detail = str(error)
        if passwords_in(url) and not isinstance(error, RegretlessError):
            detail = "the URL cannot be used; check its options, and percent-encode its password"
        raise click.BadParameter(detail, param_hint=flag) from None
