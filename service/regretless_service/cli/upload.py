"""`regretless upload`: serve a model file."""

from collections.abc import Iterator
from pathlib import Path

import click

from regretless_service.cli import reading, remote


@click.command()
@click.argument("name")
@click.argument("file", type=reading.MODEL_FILE)
@remote.url_option
@remote.api_key_option
def upload(name: str, file: Path, url: str, api_key: str | None) -> None:
    """Make the model file FILE the service's model NAME, in place of what that had learned."""
    with (
        reading.plain_errors(),
        remote.Remote(url, api_key) as service,
        reading.Display("Uploading") as display,
        file.open("rb") as saved,
    ):
        size = file.stat().st_size

        def pieces() -> Iterator[bytes]:
            while piece := saved.read(1 << 20):
                yield piece
                display.show("Uploading", f"{saved.tell():,} bytes", saved.tell() / size)

        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        path = f"{remote.model_path(name)}/file"
        with service.stream("PUT", path, content=pieces(), headers=headers):
            pass
    click.echo(f"{service.url} now serves {file} as {name}.", err=True)
