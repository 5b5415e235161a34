"""`regretless predict`: answer for each row of files, with no server."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from regretless_service.cli import reading

if TYPE_CHECKING:
    from regretless.files.rows import ReadOptions


@click.command()
@click.argument("files", nargs=-1, required=True, type=reading.DATA_FILE)
@reading.read_options
@click.option("--model", required=True, type=reading.MODEL_FILE, help="The model file.")
@click.option("-k", "k", type=click.IntRange(1), help="How many labels to give for each row.")
@click.option("--threshold", type=float, help="Give only labels that score at least this.")
def predict(
    files: tuple[str, ...],
    options: "ReadOptions",
    model: Path,
    k: int | None,
    threshold: float | None,
) -> None:
    """Write the answer of /predict for each row of FILES, as JSON Lines.

    Each answer has the `line` on which its row starts, and with several files, the `file`. Labels
    in the files are ignored.
    """
    given = {"k": k, "threshold": threshold}
    settings = {name: value for name, value in given.items() if value is not None}
    with reading.plain_errors(), reading.Display("Loading the model", files) as display:
        import msgspec

        from regretless.files import scoring

        encoder, count = msgspec.json.Encoder(), 0
        pipeline = reading.load_model(model)
        for rows, answers in scoring.predict(pipeline, files, settings, options, display.report):
            place = {"file": rows.file} if len(files) > 1 else {}
            lines = [{**place, "line": line, **one} for line, one in zip(rows.lines, answers)]
            click.echo(encoder.encode_lines(lines), nl=False)
            count += len(lines)
            display.show("Predicting", f"{count:,} rows")
