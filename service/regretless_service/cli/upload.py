"""`regretless upload`: serve a model file."""

from pathlib import Path

import click

from regretless_service.cli import connection, reading


@click.command()
@click.argument("name")
@click.argument("file", type=reading.MODEL_FILE)
@connection.url_option
@connection.api_key_option
def upload(name: str, file: Path, url: str, api_key: str | None) -> None:
    """Make the model file FILE the service's model NAME, in place of what that had learned."""
    with (
        reading.plain_errors(),
        connection.connect(url, api_key, name) as client,
        reading.Display("Uploading") as display,
        file.open("rb") as saved,
    ):

        def show(done: int, size: int | None) -> None:
            display.show("Uploading", f"{done:,} bytes", done / size if size else None)

        client.upload(saved, progress=show)
    click.echo(f"{client.url} now serves {file} as {name}.", err=True)
