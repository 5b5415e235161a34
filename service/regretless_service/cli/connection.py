"""For the commands that call a service: their options, their client, and its errors in words."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from regretless_client import Client, RefusedError

DEFAULT_URL = "http://127.0.0.1:8000"
LOOPBACK = ("127.0.0.1", "localhost", "::1")

CONNECT_SECONDS = 10
ANSWER_SECONDS = 300
"""A new kind of model is compiled first."""
RETRIES = 12
"""With their pauses, they span about half a minute."""

url_option = click.option(
    "--url", default=DEFAULT_URL, envvar="REGRETLESS_URL", show_envvar=True, help="The service."
)
api_key_option = click.option(
    "--api-key",
    envvar="REGRETLESS_API_KEY",
    show_envvar=True,
    help="Sent as `Authorization: Bearer`.",
)


@contextmanager
def connect(url: str, api_key: str | None = None, model: str = "default") -> Iterator["Client"]:
    """A client that waits for a service that goes away, but not for one that was never there."""
    import httpx

    from regretless_client import Client, RefusedError, UnavailableError

    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise click.BadParameter(f"expected one such as {DEFAULT_URL}", param_hint="--url")
    if api_key and not (api_key.isascii() and api_key.isprintable()):
        raise click.BadParameter("a key is printable ASCII", param_hint="--api-key")
    url = str(address.copy_with(userinfo=b"")).rstrip("/")
    with httpx.Client(
        auth=(address.username, address.password) if address.userinfo else None,
        verify=httpx.create_ssl_context(),  # so that SSL_CERT_FILE counts on loopback too
        trust_env=address.host not in LOOPBACK,  # proxies
    ) as http:
        try:
            with Client(url, timeout=CONNECT_SECONDS, retries=0, http=http) as hasty:
                _require_a_listener(hasty)
            with Client(
                url,
                model=model,
                api_key=api_key,
                timeout=ANSWER_SECONDS,
                retries=RETRIES,
                http=http,
            ) as client:
                yield client
        except RefusedError as error:
            raise click.ClickException(_answered(error)) from None
        except UnavailableError as error:
            if isinstance(error.__cause__, RefusedError):
                raise click.ClickException(_answered(error.__cause__)) from None
            raise click.ClickException(f"no answer from {url}: {error}") from None


def _require_a_listener(client: "Client") -> None:
    from regretless_client import RefusedError, UnavailableError

    try:
        with suppress(RefusedError):
            client.request("GET", "/healthz")
    except UnavailableError as error:
        if not error.may_have_arrived:
            raise


def _answered(error: "RefusedError") -> str:
    hint = " (see --api-key)" if error.status in (401, 403) else ""
    return f"the service answered {error.status}: {error.detail}{hint}"
