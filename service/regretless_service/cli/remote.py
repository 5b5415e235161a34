"""Calls to a running service, for the commands that make them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import click

if TYPE_CHECKING:
    import httpx

DEFAULT_URL = "http://127.0.0.1:8000"
ATTEMPTS = 8

url_option = click.option(
    "--url", default=DEFAULT_URL, envvar="REGRETLESS_URL", show_envvar=True, help="The service."
)
api_key_option = click.option(
    "--api-key",
    envvar="REGRETLESS_API_KEY",
    show_envvar=True,
    help="Sent as `Authorization: Bearer`.",
)


def model_path(name: str) -> str:
    return f"/models/{quote(name, safe='')}"


class RefusedError(click.ClickException):
    """The service answered with an error."""

    def __init__(self, response: "httpx.Response") -> None:
        self.status = response.status_code
        try:
            problem = response.json()
            first = (problem.get("errors") or [problem])[0]
            self.pointer: str = first.get("pointer") or ""
            self.detail: str = first["detail"]
        except (ValueError, LookupError, AttributeError):
            self.pointer, self.detail = "", response.reason_phrase
        place = f"{self.pointer}: " if self.pointer else ""
        hint = " (see --api-key)" if self.status in (401, 403) else ""
        super().__init__(f"the service answered {self.status}: {place}{self.detail}{hint}")


class Remote:
    """A connection to one service."""

    def __init__(self, url: str, api_key: str | None = None) -> None:
        import httpx

        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise click.BadParameter(f"expected one such as {DEFAULT_URL}", param_hint="--url")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise click.BadParameter("a key is printable ASCII", param_hint="--api-key")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._client = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else None,
            timeout=httpx.Timeout(300, connect=10),  # a new kind of model is compiled first
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),  # proxies
        )
        self._was_reached = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        may_retry: Callable[[], bool] = lambda: True,
    ) -> Any:
        """Make a call that is safe to repeat, and repeat it while the service is away."""
        import httpx
        import msgspec

        content = None if body is None else msgspec.json.encode(body)
        headers = {"Content-Type": "application/json"}
        failure: click.ClickException
        for attempt in range(1, ATTEMPTS + 1):
            try:
                response = self._client.request(method, path, content=content, headers=headers)
            except httpx.TransportError as error:
                failure = self._unreachable(error)
                if not self._was_reached:
                    break
            else:
                self._was_reached = True
                if response.is_success:
                    return self._answer(response)
                failure = RefusedError(response)
                if response.status_code not in (429, 502, 503, 504):
                    break
            if attempt < ATTEMPTS:
                time.sleep(0.1 * 2**attempt)
                if not may_retry():
                    break
        raise failure

    @contextmanager
    def stream(self, method: str, path: str, **arguments: Any) -> Iterator["httpx.Response"]:
        """Make a call once, with a body or an answer too large to hold."""
        import httpx

        try:
            with self._client.stream(method, path, **arguments) as response:
                if not response.is_success:
                    response.read()
                    raise RefusedError(response)
                yield response
        except httpx.TransportError as error:
            raise self._unreachable(error) from None

    def _answer(self, response: "httpx.Response") -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise click.ClickException(f"{self.url} does not answer as Regretless does") from None

    def _unreachable(self, error: Exception) -> click.ClickException:
        return click.ClickException(f"no answer from {self.url}: {error or type(error).__name__}")
