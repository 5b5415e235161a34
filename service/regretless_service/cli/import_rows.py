"""`regretless import`: stream files into a running service."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from regretless_service.cli import connection, reading

if TYPE_CHECKING:
    from regretless.files.rows import ReadOptions
    from regretless_client import Client


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=reading.DATA_FILE)
@reading.read_options
@click.option("--model", required=True, metavar="NAME", help="The model to teach.")
@click.option("--task", help="Create the model for this task if there is none.")
@click.option("--spec", metavar="JSON|FILE", help="Create the model from this if there is none.")
@connection.url_option
@connection.api_key_option
@click.option("--batch-size", type=click.IntRange(1), default=500, help="The most rows in a call.")
@click.option(
    "--journal-dir",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="REGRETLESS_JOURNAL_DIR",
    show_envvar=True,
    help="Where progress is recorded. [default: in your state folder]",
)
@click.option(
    "--shuffle/--no-shuffle", default=None, help="[default: shuffle a file that is sorted by label]"
)
@click.option("--restart", is_flag=True, help="Forget earlier progress, and teach every row anew.")
@click.option(
    "--in-doubt",
    type=click.Choice(["skip", "resend"]),
    help="What to do with rows of which nobody can tell any more whether they were learned.",
)
def import_rows(
    files: tuple[str, ...],
    options: "ReadOptions",
    model: str,
    task: str | None,
    spec: str | None,
    url: str,
    api_key: str | None,
    batch_size: int,
    journal_dir: Path | None,
    shuffle: bool | None,
    restart: bool,
    in_doubt: str | None,
) -> None:
    """Teach a service's model the labelled rows of FILES, each exactly once.

    Run the same command again to go on after an interruption, or after rows were appended. A
    summary goes to standard output, as JSON.
    """
    with (
        reading.plain_errors(),
        connection.connect(url, api_key, model) as client,
        reading.Display("Importing", files) as display,
    ):
        import platformdirs

        from regretless.files.scoring import require_rows
        from regretless_service.cli.importer import Importer

        if task or spec:
            _create_if_absent(client, reading.new_spec(task, spec), display)
        importer = Importer(
            client=client,
            options=options,
            display=display,
            journals=journal_dir or platformdirs.user_state_path("regretless") / "imports",
            batch_size=batch_size,
            shuffle=shuffle,
            restart=restart,
            in_doubt=in_doubt,
        )
        for file in files:
            importer.send_file(file)
        require_rows(sum(importer.counts.values()), display.report)
    report = display.report
    left_out = {"unlabelled_rows": report.unlabelled_rows, "bad_rows": report.bad_rows}
    click.echo(json.dumps(importer.counts | left_out, indent=2))


def _create_if_absent(client: "Client", spec: dict[str, object], display: reading.Display) -> None:
    from regretless_client import RefusedError

    model = client.model
    try:
        present = client.describe().spec
    except RefusedError as error:
        if error.status != 404:
            raise
        client.create(spec)
        return
    if present["task"] != spec.get("task"):
        raise click.ClickException(f"the model {model} exists, and its task is {present['task']}")
    from regretless_service.log.specs import fill

    asked = fill(spec).flat()
    if differing := [name for name in spec if asked.get(name) != present.get(name)]:
        display.report.note(f"{model} exists, and keeps its own `{differing[0]}`, not --spec's")
