"""`regretless export`: save a service's log of a model."""

import contextlib
import sys
from pathlib import Path

import click

from regretless_service.cli import reading, remote


@click.command()
@click.argument("name")
@click.argument("file", type=reading.NEW_FILE, required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "dsjson"]),
    help="JSON Lines, or DSJSON for Vowpal Wabbit. By default, jsonl unless FILE is *.dsjson.",
)
@click.option("--after", type=click.IntRange(0), default=0, help="The last `sequence` not wanted.")
@remote.url_option
@remote.api_key_option
def export(
    name: str, file: Path | None, form: str | None, after: int, url: str, api_key: str | None
) -> None:
    """Write the retained log of the service's model NAME to FILE, or to standard output."""
    form = form or ("dsjson" if file and file.suffix == ".dsjson" else "jsonl")
    path, query = f"{remote.model_path(name)}/log", {"format": form, "after": after}
    with reading.plain_errors(), contextlib.ExitStack() as stack:
        service = stack.enter_context(remote.Remote(url, api_key))
        output = sys.stdout.buffer
        if file is not None and str(file) != "-":
            output = stack.enter_context(stack.enter_context(reading.replacing(file)).open("wb"))
        lines = 0
        with service.stream("GET", path, params=query) as response:
            for piece in response.iter_bytes():
                output.write(piece)
                lines += piece.count(b"\n")
    click.echo(f"Exported {lines:,} lines.", err=True)
