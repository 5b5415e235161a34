"""`regretless test`: measure a model on labelled files, with no server."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regretless_service.cli import reading

if TYPE_CHECKING:
    from regretless.files.rows import ReadOptions


@click.command("test")
@click.argument("files", nargs=-1, required=True, type=reading.DATA_FILE)
@reading.read_options
@click.option("--model", required=True, type=reading.MODEL_FILE, help="The model file.")
def measure(files: tuple[str, ...], options: "ReadOptions", model: Path) -> None:
    """Measure a model on the labelled rows of FILES, and print the figures as JSON.

    The model learns nothing from them. `trivial` has the figures of the best answer that uses no
    feature.
    """
    with reading.plain_errors(), reading.Display("Loading the model", files) as display:
        from regretless.files.scoring import evaluate

        measures = evaluate(
            reading.load_model(model),
            files,
            options,
            display.report,
            lambda so_far: display.show("Testing", f"{so_far.rows:,} rows"),
        )
    result = {"rows": measures.rows, **measures.values(), "trivial": measures.trivial()}
    click.echo(json.dumps(result, indent=2))
