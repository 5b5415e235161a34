"""`regretless simulate`: replay a labelled file as a bandit problem."""

import dataclasses
import json
import random
import secrets
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import click

from regretless_service.cli import connection, reading

if TYPE_CHECKING:
    from regretless.files.rows import ReadOptions

Player = Callable[[dict[str, Any], str], bool]
"""Chooses for a request, learns only whether that was the label, and says whether it was."""

_RECENT = 1000


@click.command()
@click.argument("file", type=reading.DATA_FILE)
@reading.read_options
@click.option("--spec", metavar="JSON|FILE", help="The bandit. [default: default settings]")
@click.option("--rows", type=click.IntRange(1), help="Stop after this many.")
@click.option("--shuffle/--no-shuffle", default=True, help="Files are often sorted by label.")
@click.option("--seed", default=0, help="For shuffling and for the bandit's draws.")
@click.option("--url", help="Play against this service. [default: in process]")
@click.option("--model", metavar="NAME", help="With --url, a model to keep. [default: temporary]")
@connection.api_key_option
def simulate(
    file: str,
    options: "ReadOptions",
    spec: str | None,
    rows: int | None,
    shuffle: bool,
    seed: int,
    url: str | None,
    model: str | None,
    api_key: str | None,
) -> None:
    """Replay the labelled FILE as a bandit problem, and print the result as JSON.

    The classes are the actions. For each row the bandit chooses one, and learns only whether it
    was right. In a table, the label is the column `label`, or else the last.
    """
    if model and not url:
        raise click.UsageError("--model names a model of the service at --url")
    bandit = reading.new_spec("bandit", spec)
    with reading.plain_errors(), ExitStack() as stack:
        import msgspec

        from regretless.files.examples import labelled
        from regretless.files.label_notes import note_spellings
        from regretless.files.spool import Spool

        display = stack.enter_context(reading.Display("Reading", [file]))
        spool = stack.enter_context(Spool())
        classes = _gather(file, bandit, options, display, spool.add)
        note_spellings(classes, display.report)
        play = (
            stack.enter_context(_over_http(url, api_key, model, bandit))
            if url
            else _in_process(bandit)
        )
        batches = spool.bodies(random.Random(seed) if shuffle else None)
        total, actions = min(rows or spool.rows, spool.rows), sorted(classes)
        # A model that is kept may have been played before, and its event ids must be new.
        run = secrets.token_hex(4) if model else seed
        right, recent = 0, deque[bool](maxlen=_RECENT)
        for number, body in enumerate(islice(chain.from_iterable(batches), total), 1):
            row = labelled(body)
            assert row is not None
            request = {
                "features": msgspec.Raw(row.features),
                "actions": actions,
                "event_id": f"simulation-{run}-{number}",
            }
            recent.append(play(request, str(row.label)))
            right += recent[-1]
            if number % 50 == 0:
                lately = f"{sum(recent) / len(recent):.1%} right of late"
                display.show("Playing", lately, number / total)
    result = {
        "rows": total,
        "actions": len(actions),
        "error": 1 - right / total,
        "recent_error": 1 - sum(recent) / len(recent),
        "chance_error": 1 - 1 / len(actions),
        "best_single_action_error": 1 - max(classes.values()) / classes.total(),
    }
    click.echo(json.dumps(result, indent=2))


def _gather(
    file: str,
    bandit: dict[str, Any],
    options: "ReadOptions",
    display: reading.Display,
    keep: Callable[[list[bytes]], None],
) -> Counter[str]:
    """Keep the labelled rows of a file, and count their classes."""
    from regretless.assembly.spec import complete
    from regretless.errors import ExampleError
    from regretless.features.feature_spec import FeatureRules, FeatureSpec
    from regretless.features.parser import parse
    from regretless.files.examples import labelled
    from regretless.files.formats import read_rows
    from regretless.files.rows import FileError
    from regretless.files.scoring import require_rows
    from regretless.inputs.limits import Limits

    options = dataclasses.replace(options, label_may_be_last=True)
    features = complete({"task": "bandit", "features": bandit.get("features", {})})["features"]
    rules, limits = FeatureRules(FeatureSpec(**features)), Limits()
    classes: Counter[str] = Counter()
    report = display.report
    for rows in read_rows([file], {"task": "multiclass", "features": features}, options, report):
        kept = []
        for line, body in zip(rows.lines, rows.bodies):
            try:
                row = labelled(body)
                parse([body], rules, limits)
            except ExampleError as error:
                report.reject(FileError(str(error), rows.file, line), options)
                continue
            if row is None or row.label is None:
                report.unlabelled_rows += 1
            else:
                classes[str(row.label)] += 1
                kept.append(body)
        keep(kept)
        if len(classes) > limits.actions:
            raise click.ClickException(f"the label has over {limits.actions:,} values; see --label")
        display.show("Reading", f"{classes.total():,} rows")
    require_rows(classes.total(), report)
    return classes


def _in_process(spec: dict[str, Any]) -> Player:
    import msgspec

    from regretless.assembly.pipeline import Pipeline
    from regretless.assembly.spec import complete
    from regretless.inputs.requests import PredictRequest

    pipeline = Pipeline(complete(spec))

    def play(request: dict[str, Any], label: str) -> bool:
        question = PredictRequest(**request)
        pipeline.check(question)
        (answer,) = pipeline.predict(pipeline.parse([msgspec.json.encode(request)], [question]))
        is_right: bool = answer["action"] == label
        outcome = {key: answer[key] for key in ("action", "probability")} | {"reward": +is_right}
        pipeline.train(pipeline.parse([msgspec.json.encode(request | outcome)]))
        return is_right

    return play


@contextmanager
def _over_http(
    url: str, api_key: str | None, kept: str | None, spec: dict[str, Any]
) -> Iterator[Player]:
    name = kept or f"simulation-{secrets.token_hex(4)}"

    def play(request: dict[str, Any], label: str) -> bool:
        features = json.loads(bytes(request["features"]))
        decision = client.decide(features, actions=request["actions"], event_id=request["event_id"])
        client.reward(decision.event_id, int(decision.action == label))
        return decision.action == label

    with connection.connect(url, api_key, name) as client:
        client.create(spec)
        try:
            yield play
        finally:
            if not kept:
                client.delete()
