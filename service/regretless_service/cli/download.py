"""`regretless download`: save a service's model as a model file."""

from pathlib import Path

import click

from regretless_service.cli import reading, remote


@click.command()
@click.argument("name")
@click.argument("file", type=reading.NEW_FILE)
@remote.url_option
@remote.api_key_option
def download(name: str, file: Path, url: str, api_key: str | None) -> None:
    """Save the service's model NAME as the model file FILE."""
    with (
        reading.plain_errors(),
        remote.Remote(url, api_key) as service,
        reading.Display("Downloading") as display,
        reading.replacing(file) as draft,
        service.stream("GET", f"{remote.model_path(name)}/file") as response,
        draft.open("wb") as saved,
    ):
        size, received = int(response.headers.get("Content-Length", 0)), 0
        for piece in response.iter_bytes():
            received += saved.write(piece)
            display.show("Downloading", f"{received:,} bytes", received / size if size else None)
    click.echo(f"Saved {name} as {file} ({received:,} bytes).", err=True)
