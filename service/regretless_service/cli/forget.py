"""`regretless forget`: take a period out of what a service's model has learned."""

from datetime import UTC, datetime, timedelta

import click

from regretless_service.cli import connection, reading


def _time(ctx: click.Context, param: click.Parameter, text: str) -> datetime:
    """A time that cannot be mistaken for one in another zone."""
    try:
        if text.isdecimal():
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(text))
        time = datetime.fromisoformat(text)
        if time.tzinfo is not None:
            return time.astimezone(UTC)
    except (ValueError, OverflowError):
        detail = "give a time such as 2026-03-02T09:30Z, or milliseconds since 1970"
        raise click.BadParameter(detail) from None
    raise click.BadParameter("give its zone, as in 2026-03-02T09:30Z or 2026-03-02T09:30+01:00")


@click.command()
@click.argument("name")
@click.option(
    "--from",
    "start",
    metavar="TIME",
    callback=_time,
    required=True,
    help="The period's first moment.",
)
@click.option("--to", "end", metavar="TIME", callback=_time, required=True, help="Its last.")
@connection.url_option
@connection.api_key_option
def forget(name: str, start: datetime, end: datetime, url: str, api_key: str | None) -> None:
    """Make the service's model NAME one that never learned from a period.

    A TIME is ISO 8601 with a zone, such as 2026-03-02T09:30Z, or milliseconds since 1970. The
    model learns the rest of its log again, which may take minutes.
    """
    if end < start:
        raise click.BadParameter("it is before --from", param_hint="--to")
    with reading.plain_errors(), connection.connect(url, api_key, name) as client:
        result = client.forget(start, end)
    period = f"{start.isoformat()} to {end.isoformat()}"
    click.echo(f"{name} forgot {result.forgotten:,} decisions and examples, from {period}.")
    snapshot = f"{client.url}/models/{name}/snapshots/{result.snapshot}"
    click.echo(f"To undo it: POST {snapshot}/rollback")
