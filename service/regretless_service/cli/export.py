"""`regretless export`: save a service's log of a model."""

import contextlib
import sys
from pathlib import Path
from typing import Literal

import click

from regretless_service.cli import connection, reading

Form = Literal["jsonl", "dsjson", "parquet"]
_BY_SUFFIX: dict[str, Form] = {".dsjson": "dsjson", ".parquet": "parquet"}


@click.command()
@click.argument("name")
@click.argument("file", type=reading.NEW_FILE, required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "dsjson", "parquet"]),
    help="JSON Lines, DSJSON for Vowpal Wabbit, or Parquet. [default: by FILE's ending, or jsonl]",
)
@click.option("--after", type=click.IntRange(0), default=0, help="The last `sequence` not wanted.")
@connection.url_option
@connection.api_key_option
def export(
    name: str,
    file: Path | None,
    form: Form | None,
    after: int,
    url: str,
    api_key: str | None,
) -> None:
    """Write the retained log of the service's model NAME to FILE, or to standard output."""
    form = form or _BY_SUFFIX.get(file.suffix if file else "", "jsonl")
    with reading.plain_errors(), contextlib.ExitStack() as stack:
        client = stack.enter_context(connection.connect(url, api_key, name))
        output = sys.stdout.buffer
        if file is not None and str(file) != "-":
            output = stack.enter_context(stack.enter_context(reading.replacing(file)).open("wb"))
        count = client.export(output, format=form, after=after)
    click.echo(f"Exported {count:,} {'bytes' if form == 'parquet' else 'lines'}.", err=True)
