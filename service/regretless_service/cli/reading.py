"""What the commands that read data files share: options, progress and messages."""

import dataclasses
import functools
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.progress import Progress

    from regretless.assembly.pipeline import Pipeline

Command = Callable[..., None]

DATA_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
MODEL_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


def _delimiter(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    value = "\t" if value in ("tab", "\\t") else value
    if value is not None and (len(value) != 1 or value in ' "\r\n'):
        raise click.BadParameter("give one character other than a space or a quote, or `tab`")
    return value


def _names(_: click.Context, __: click.Parameter, value: str | None) -> list[str]:
    return [name.strip() for name in value.split(",")] if value else []


def _actions(_: click.Context, __: click.Parameter, value: str | None) -> list[str]:
    if value and value.isdecimal():
        if not 0 < int(value) <= 100_000:
            raise click.BadParameter("a count of actions is from 1 to 100000")
        return [str(number) for number in range(1, int(value) + 1)]
    return _names(_, __, value)


def _columns(_: click.Context, __: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as FIELD=NAME, such as weight=importance")
    return dict(pair.split("=", 1) for pair in pairs)


_OPTIONS = [
    click.option(
        "--format",
        help="jsonl, csv, parquet, libsvm, vw, dsjson, fasttext or conll. [default: detected]",
    ),
    click.option("--encoding", help="Such as cp1251. [default: detected]"),
    click.option("--skip-bad-rows", is_flag=True, help="Report and count them, and go on."),
    click.option("--label", metavar="NAME", help="Short for --column label=NAME."),
    click.option("--positive", metavar="LABEL", help="The binary label that means true."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_columns,
        metavar="FIELD=NAME",
        help="The column that holds label, weight, action, probability, reward, actions or "
        "event_id, by name or by number from 1. In CoNLL: token or label. Repeatable.",
    ),
    click.option("--ignore", multiple=True, metavar="NAME", help="Leave a column out. Repeatable."),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether a table's first row names its columns. [default: detected]",
    ),
    click.option(
        "--names", callback=_names, metavar="A,B,…", help="The columns of a table with no header."
    ),
    click.option("--delimiter", callback=_delimiter, help="Of a table. [default: detected]"),
    click.option("--decimal", type=click.Choice([".", ","]), help="[default: detected]"),
    click.option("--exact-names", is_flag=True, help="Keep the case and spaces of column names."),
    click.option(
        "--actions",
        callback=_actions,
        metavar="N|A,B,…",
        help="The actions of a bandit log whose rows do not list them; N means 1 to N.",
    ),
    click.option(
        "--multiline/--no-multiline",
        default=None,
        help="Whether a VW example spans several lines. [default: detected]",
    ),
]


def read_options(command: Command) -> Command:
    """Give a command the options for reading files, gathered in its argument `options`."""

    @functools.wraps(command)
    def gathered(label: str | None, **arguments: Any) -> None:
        from regretless.files.rows import ReadOptions

        if label is not None:
            arguments["columns"]["label"] = label
        names = [field.name for field in dataclasses.fields(ReadOptions) if field.name in arguments]
        options = ReadOptions(**{name: arguments.pop(name) for name in names})
        command(options=options, **arguments)

    for option in reversed(_OPTIONS):
        option(gathered)
    # Click lists a function's options last first, and the command's own should lead.
    parameters = gathered.__click_params__  # type: ignore[attr-defined]
    parameters[:] = parameters[-len(_OPTIONS) :] + parameters[: -len(_OPTIONS)]
    return gathered


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn bad input and failures of the file system into a message and exit status 1."""
    from regretless.errors import RegretlessError

    try:
        yield
    except RegretlessError as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly, as a pipe into `head` expects
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise click.ClickException(f"{place}{error.strerror or error}") from None


def new_spec(task: str | None, text: str | None) -> dict[str, Any]:
    """The spec that `--task` and `--spec` give between them."""
    spec = _parse_spec(text) if text else {}
    if task and spec.setdefault("task", task) != task:
        raise click.UsageError(f"the spec's task is {spec['task']}, not {task}")
    return spec


def _parse_spec(text: str) -> dict[str, Any]:
    """The value of `--spec`: JSON, or the path of a JSON file."""
    try:
        spec = json.loads(text if text.lstrip().startswith("{") else Path(text).read_bytes())
    except (ValueError, OSError) as error:
        detail = f"give a JSON object, or a file that holds one ({error})"
        raise click.BadParameter(detail, param_hint="--spec") from None
    if not isinstance(spec, dict):
        raise click.BadParameter("a spec is a JSON object", param_hint="--spec")
    return spec


def load_model(path: Path) -> "Pipeline":
    from regretless.assembly.pipeline import Pipeline
    from regretless.errors import ModelFileError

    try:
        return Pipeline.from_bytes(path.read_bytes(), max_bytes=2**62)
    except ModelFileError as error:
        raise click.ClickException(f"{path}: {error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new file that takes the place of `path` only if all goes well."""
    if path.exists() and not path.is_file():  # such as /dev/null
        yield path
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise click.ClickException(f"there is no folder {path.parent}")
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.touch()
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Display:
    """A progress bar on standard error, with notes above it. Off a terminal, only the notes."""

    def __init__(self, activity: str, files: Sequence[str] = ()) -> None:
        from regretless.files.rows import Report

        self._bar = _progress_bar(activity) if sys.stderr.isatty() else None
        is_sized = all(file != "-" and os.path.isfile(file) for file in files)
        self._size = sum(map(os.path.getsize, files)) if is_sized else 0
        self.report: Report = Report(on_note=lambda text: self.say(f"Note: {text}"))

    def __enter__(self) -> "Display":
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._bar:
            self._bar.stop()
        if failure is None and self.report.unlabelled_rows:
            self.say(f"Rows left out for having no label: {self.report.unlabelled_rows:,}")
        if self.report.skipped_lines:
            self.say(f"Lines skipped for being no decision: {self.report.skipped_lines:,}")
        if failure is None and self.report.bad_rows:
            self.say(f"Bad rows skipped: {self.report.bad_rows:,}")

    def say(self, text: str) -> None:
        if self._bar:
            self._bar.console.print(text)
        else:
            click.echo(text, err=True)

    def show(self, activity: str, detail: str, share: float | None = None) -> None:
        """Update the bar: to `share`, or else to how much of the files has been read."""
        if not self._bar:
            return
        if share is None and self._size:
            share = self.report.bytes_read / self._size
        total = None if share is None else 1.0
        self._bar.update(
            self._bar.task_ids[0], description=activity, detail=detail, total=total, completed=share
        )


def _progress_bar(activity: str) -> "Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True, markup=False, highlight=False, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(activity, total=None, detail="")
    return bar


def figures(values: dict[str, float | None]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in values.items() if value is not None)
