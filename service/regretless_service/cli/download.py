"""`regretless download`: save a service's model as a model file."""

from pathlib import Path

import click

from regretless_service.cli import connection, reading


@click.command()
@click.argument("name")
@click.argument("file", type=reading.NEW_FILE)
@connection.url_option
@connection.api_key_option
def download(name: str, file: Path, url: str, api_key: str | None) -> None:
    """Save the service's model NAME as the model file FILE."""
    with (
        reading.plain_errors(),
        connection.connect(url, api_key, name) as client,
        reading.Display("Downloading") as display,
        reading.replacing(file) as draft,
        draft.open("wb") as saved,
    ):

        def show(done: int, size: int | None) -> None:
            display.show("Downloading", f"{done:,} bytes", done / size if size else None)

        received = client.download(saved, progress=show)
    click.echo(f"Saved {name} as {file} ({received:,} bytes).", err=True)
