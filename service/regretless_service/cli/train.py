"""`regretless train`: learn from files, with no server."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regretless_service.cli import reading
from regretless_service.runtime import process

if TYPE_CHECKING:
    from regretless.assembly.pipeline import Pipeline
    from regretless.files.rows import ReadOptions
    from regretless.files.training import Training


@click.command()
@click.argument("files", nargs=-1, required=True, type=reading.DATA_FILE)
@reading.read_options
@click.option("-o", "--output", required=True, type=reading.NEW_FILE, help="The model to write.")
@click.option("--task", help="Start a model for this task, with default settings.")
@click.option("--spec", metavar="JSON|FILE", help="Start a model from this spec.")
@click.option("--model", type=reading.MODEL_FILE, help="Continue from this model file.")
@click.option("--passes", type=click.IntRange(1), default=1, help="The most passes to make.")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 0.5),
    help="The share of rows that judges each pass. [default: 0.1 with several passes, else 0]",
)
@click.option(
    "--shuffle/--no-shuffle",
    default=None,
    help="Keep the files' order if it is time, and the latest rows should count most. "
    "[default: shuffle, except in one pass over a log]",
)
@click.option("--seed", default=0, help="For shuffling and for choosing the held-out rows.")
def train(
    files: tuple[str, ...],
    options: "ReadOptions",
    output: Path,
    task: str | None,
    spec: str | None,
    model: Path | None,
    passes: int,
    holdout: float | None,
    shuffle: bool | None,
    seed: int,
) -> None:
    """Train a model on FILES (`-` is standard input), and write it to a model file.

    Rows are shuffled. Of several passes, the one that does best on held-out rows is kept. A
    summary goes to standard output, as JSON.
    """
    if (model is None) == (task is None and spec is None):
        raise click.UsageError("give --task or --spec for a new model, or --model to continue one")
    if output.exists() and any(file != "-" and output.samefile(file) for file in files):
        raise click.UsageError(f"{output} is also an input, and the model would overwrite it")
    process.tune_for_files()
    with (
        reading.plain_errors(),
        reading.replacing(output) as draft,
        reading.Display("Preparing the model", files) as display,
    ):
        from regretless.files import training

        passes_shown = 0

        def show(run: "Training") -> None:
            nonlocal passes_shown
            if run.share_of_pass is None:
                is_reading = run.is_shuffled or passes > 1
                display.show(
                    "Reading" if is_reading else "Training", f"{run.rows:,} rows" * bool(run.rows)
                )
            else:
                display.show(f"Pass {min(run.passes + 1, passes)}", "", run.share_of_pass)
            if len(run.held_out) > passes_shown:
                passes_shown += 1
                display.say(f"Pass {passes_shown}, held out: {reading.figures(run.held_out[-1])}")

        run = training.train(
            reading.load_model(model) if model else _new_model(task, spec),
            files,
            passes=passes,
            holdout=holdout,
            shuffle=shuffle,
            seed=seed,
            options=options,
            report=display.report,
            on_progress=show,
        )
        draft.write_bytes(run.pipeline.snapshot().to_bytes())
    stats = run.pipeline.stats()
    summary = {
        "rows": run.rows,
        "unlabelled_rows": display.report.unlabelled_rows,
        "bad_rows": display.report.bad_rows,
        "skipped_lines": display.report.skipped_lines,
        "shuffled": run.is_shuffled,
        "passes": run.passes,
        "best_pass": run.best_pass,
        "held_out": run.held_out[run.best_pass - 1] if run.held_out else None,
        "held_out_trivial": run.held_out_trivial,
        "stats": {name: value for name, value in stats.items() if not isinstance(value, list)},
    }
    click.echo(json.dumps(summary, indent=2))


def _new_model(task: str | None, spec: str | None) -> "Pipeline":
    from regretless.assembly.pipeline import Pipeline
    from regretless_service.log.specs import for_engine

    return Pipeline(for_engine(reading.new_spec(task, spec)))
