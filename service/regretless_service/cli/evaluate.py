"""`regretless evaluate`: what other specs would have earned, on files or on a service's log."""

import json
import time
from typing import TYPE_CHECKING, Any

import click

from regretless_service.cli import connection, reading

if TYPE_CHECKING:
    from regretless.files.rows import ReadOptions
    from regretless_client import Client

POLL_SECONDS = 0.3


@click.command()
@click.argument("files", nargs=-1, type=reading.DATA_FILE)
@reading.read_options
@click.option("--name", help="Replay the log of the service's model of this name, and no files.")
@click.option(
    "--spec",
    "texts",
    multiple=True,
    help="A candidate: JSON, or a JSON file. May be repeated. If absent, the default bandit.",
)
@click.option(
    "--least-probability",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="The least chance that the files' policy gave any action. It narrows the intervals.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and not a summary.")
@connection.url_option
@connection.api_key_option
def evaluate(
    files: tuple[str, ...],
    options: "ReadOptions",
    name: str | None,
    texts: tuple[str, ...],
    least_probability: float,
    as_json: bool,
    url: str,
    api_key: str | None,
) -> None:
    """Estimate what other bandit specs would have earned on the decisions logged in FILES.

    Each candidate starts from nothing, and predicts each decision before it learns from it.
    """
    if bool(files) == (name is not None):
        raise click.UsageError("give either FILES or --name")
    specs = [reading.new_spec("bandit", text) for text in texts or [None]]
    with reading.plain_errors(), reading.Display("Compiling", files) as display:
        if name is not None:
            with connection.connect(url, api_key, name) as client:
                result = _on_service(client, specs, display)
        else:
            from regretless.evaluation.replay import Replay
            from regretless_service.log.specs import for_engine

            replay = Replay(list(map(for_engine, specs)), least_probability)
            replay.add_files(
                files,
                options,
                display.report,
                lambda: display.show("Replaying", f"{replay.learned:,} rows"),
            )
            result = replay.finish()
    click.echo(json.dumps(result, indent=2) if as_json else _summary(result))


def _on_service(client: "Client", specs: list[dict[str, Any]], display: reading.Display) -> Any:
    path = "/models/{model}/evaluations"
    job = client.request("POST", path, {"candidates": specs}, may_retry=lambda: False)
    path = f"{path}/{job['id']}"
    try:
        while job["status"] == "running":
            display.show("Replaying", "", job["progress"])
            time.sleep(POLL_SECONDS)
            job = client.request("GET", path)
    except KeyboardInterrupt:
        client.request("DELETE", path)
        raise
    if job["status"] != "done":
        raise click.ClickException(f"the evaluation failed: {job['error']}")
    address = client.url + path.format(model=client.model)
    display.say(f"""To promote a candidate: POST {address}/promote {{"candidate": 0}}""")
    return job["result"]


def _summary(result: dict[str, Any]) -> str:
    lines = [
        f"{result['decisions']:,} decisions counted, of {result['learned']:,} learned. "
        f"Intervals are {result['confidence']:.0%}.",
        f"The logged policy earned {_bounded(result['logged'])}.",
    ]
    for number, each in enumerate(result["candidates"]):
        lines += [
            f"\nCandidate {number}: {' > '.join(each['stack'])}\n  {each['detail']}",
            f"  reward {_bounded(each)}, gain {_bounded(each['gain'])}",
            f"  IPS {_figure(each['ips'])}, self-normalised {_figure(each['snips'])}, "
            f"doubly robust {_figure(each['doubly_robust'])}, "
            f"effective sample size {each['effective_sample_size']:,.0f}",
        ]
    return "\n".join(lines)


def _bounded(bounds: dict[str, Any]) -> str:
    estimate, lower, upper = (_figure(bounds[key]) for key in ("estimate", "lower", "upper"))
    return f"{estimate} ({lower} to {upper})"


def _figure(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.4g}"
