"""`regretless catalogue` and `regretless interactions`: load tables into a service's catalogue."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from regretless_service.cli import connection, reading

if TYPE_CHECKING:
    from regretless_client import Client

Row = dict[str, Any]

_LATEST_SECONDS = 10**11
"""As milliseconds that is in 1973, so a smaller time is in seconds."""


def _pairs(_: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = dict(each.partition("=")[::2] for each in given)
    if not all(pairs.values()):
        raise click.BadParameter(f"write it as {param.metavar}")
    return pairs


def _bounds(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: float(least) for name, least in _pairs(ctx, param, given).items()}
    except ValueError:
        raise click.BadParameter(f"write it as {param.metavar}") from None


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("files", nargs=-1, required=True, type=reading.DATA_FILE),
        click.option("--model", required=True, metavar="NAME", help="Created if there is none."),
        click.option("--format", help="csv, jsonl or parquet. [default: detected]"),
        click.option("--encoding", help="Such as cp1251. [default: detected]"),
        click.option("--skip-bad-rows", is_flag=True, help="Report and count them, and go on."),
        connection.url_option,
        connection.api_key_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@_shared_options
@click.option("--id", "identity", default="id", metavar="COLUMN", help="Holds the item's id.")
@click.option("--value", metavar="COLUMN", help="Holds what a feature flag answers for the item.")
@click.option(
    "--split",
    multiple=True,
    callback=_pairs,
    metavar="COLUMN=SEPARATOR",
    help="Make a column a list, as in 'genres=|'. Repeatable.",
)
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave it out. Repeatable.")
@click.option("--remove-others", is_flag=True, help="Then remove the items that FILES lack.")
def catalogue(
    files: tuple[str, ...],
    model: str,
    url: str,
    api_key: str | None,
    identity: str,
    value: str | None,
    split: dict[str, str],
    ignore: tuple[str, ...],
    remove_others: bool,
    **reading_options: Any,
) -> None:
    """Add or replace the items in FILES, in the catalogue of a service's model.

    A row is an item, and its other columns are its features. It is safe to run again. A summary
    goes to standard output, as JSON.
    """
    loaded: set[str] = set()

    def item_of(row: Row) -> Row:
        item = {"id": _take(row, identity, "--id")}
        if value:
            item["value"] = _take(row, value, "--value")
        if remove_others:
            loaded.add(str(item["id"]))
        if row.keys() == {"features"} and isinstance(row["features"], dict):
            row = row["features"]
        for column, separator in split.items():
            if isinstance(text := row.get(column), str):
                row[column] = [part for each in text.split(separator) if (part := each.strip())]
        for column in ignore:
            row.pop(column, None)
        return item | {"features": row}

    with (
        reading.plain_errors(),
        connection.connect(url, api_key, model) as client,
        reading.Display("Loading items", files) as display,
    ):
        from regretless_service.cli.table_sender import TableSender

        sender = TableSender(client, "catalogue", display, reading_options)
        answers = sender.send(files, [identity, *split], item_of)
        summary = {"stored": sum(each["stored"] for each in answers), "removed": 0}
        if remove_others and summary["stored"]:
            display.show("Removing other items", "")
            summary["removed"] = _remove_others(client, loaded)
        summary["total"] = client.update_catalogue().total
    click.echo(json.dumps(summary | {"bad_rows": display.report.bad_rows}, indent=2))


@click.command()
@_shared_options
@click.option("--subject", default="subject", metavar="COLUMN", help="Holds who liked the item.")
@click.option("--action", default="action", metavar="COLUMN", help="Holds the item's id.")
@click.option(
    "--time",
    metavar="COLUMN",
    help="Holds when: ISO 8601, or seconds or milliseconds since 1970. [default: time, if any]",
)
@click.option(
    "--at-least",
    multiple=True,
    callback=_bounds,
    metavar="COLUMN=NUMBER",
    help="Take only such rows, as in rating=4. Repeatable.",
)
def interactions(
    files: tuple[str, ...],
    model: str,
    url: str,
    api_key: str | None,
    subject: str,
    action: str,
    time: str | None,
    at_least: dict[str, float],
    **reading_options: Any,
) -> None:
    """Tell a service's model what subjects liked: each row of FILES is a subject and an item.

    It is safe to run again. A summary goes to standard output, as JSON.
    """

    def interaction_of(row: Row) -> Row | None:
        for column, least in at_least.items():
            if not isinstance(value := _take(row, column, "--at-least"), int | float):
                raise ValueError(f"`{column}` is not a number")
            if value < least:
                return None
        when = _take(row, time, "--time") if time else row.get("time")
        return {
            "subject": _take(row, subject, "--subject"),
            "action": _take(row, action, "--action"),
            "time": None if when is None else _milliseconds(when),
        }

    with (
        reading.plain_errors(),
        connection.connect(url, api_key, model) as client,
        reading.Display("Loading interactions", files) as display,
    ):
        from regretless_service.cli.table_sender import TableSender

        sender = TableSender(client, "interactions", display, reading_options)
        answers = sender.send(files, [subject, action], interaction_of)
        summary = {name: sum(each[name] for each in answers) for name in ("stored", "unlisted")}
        if summary["unlisted"]:
            display.report.note(f"{summary['unlisted']:,} of them name no item in the catalogue")
    click.echo(json.dumps(summary | {"bad_rows": display.report.bad_rows}, indent=2))


def _take(row: Row, column: str, flag: str) -> Any:
    if column not in row:
        others = ", ".join(list(row)[:20])
        raise ValueError(
            f"the row has no `{column}`; {flag} names another column. It has: {others}"
        )
    return row.pop(column)


def _milliseconds(time: Any) -> int:
    try:
        if isinstance(time, str) and not time.isdecimal():
            moment = datetime.fromisoformat(time)
            return int(1000 * moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        number = float(time)
        return int(1000 * number if number < _LATEST_SECONDS else number)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"{str(time)[:80]!r} is no time, such as 2026-03-02T09:30Z") from None


def _remove_others(client: "Client", kept: set[str]) -> int:
    others: list[str] = []
    cursor: int | None = 0
    while cursor is not None:
        page = client.list_items(cursor=cursor, limit=1000)
        others += [item.id for item in page.items if item.id not in kept]
        cursor = page.next
    client.update_catalogue(remove=others)
    return len(others)
