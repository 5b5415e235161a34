"""`regretless demo`: a simulated news site learns which story to put on top."""

import itertools
import random
import signal
import sys
import threading
import time
import webbrowser
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from regretless_service.cli import connection, reading

if TYPE_CHECKING:
    from regretless_client import Client

SECTIONS = ["politics", "sports", "business", "science", "culture", "travel", "food", "games"]
CAME_FROM = {
    "newsletter": "politics",
    "search": "science",
    "social": "sports",
    "bookmark": "business",
}
TIME_OF_DAY = {"morning": "politics", "noon": "food", "evening": "culture", "night": "games"}
DEVICES = ["phone", "tablet", "desktop"]
VISITORS = [
    {"came_from": source, "time_of_day": time, "device": device}
    for source in CAME_FROM
    for time in TIME_OF_DAY
    for device in DEVICES
]

LIVE_RATE = 200
"""Visits a second."""

READERS = 50_000

LIVE_SPEC = {
    "task": "bandit",
    "holdout": {"share": 0.1, "segments": ["device"]},
    "rewards": {"window_seconds": 5, "remember_seconds": 60},
}

_AT_ONCE = 10
_MEAN_DELAY = 6
_LONGEST_DELAY = 40
"""In rounds of `_AT_ONCE` visits."""
_LINES = 15
_BAR = 40


def click_chance(visitor: dict[str, str], section: str) -> float:
    """The truth that the model must find: each source and each hour has its favourite section."""
    by_source = CAME_FROM[visitor["came_from"]] == section
    by_time = TIME_OF_DAY[visitor["time_of_day"]] == section
    return 0.04 + 0.35 * by_source + 0.15 * by_time


def play(client: "Client", seed: int) -> Iterator[bool]:
    """Show each visitor the section that the service picks, and soon report if they clicked."""
    generator = random.Random(seed)
    due: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for turn in itertools.count():
        readers = generator.choices(range(READERS), k=_AT_ONCE)
        visitors = [VISITORS[reader % len(VISITORS)] for reader in readers]
        questions = [
            {"subject": f"reader-{reader}", "features": visitor, "actions": SECTIONS}
            | {"event_id": f"visit-{seed}-{turn * _AT_ONCE + number}"}
            for number, (reader, visitor) in enumerate(zip(readers, visitors))
        ]
        decisions = client.decide_batch(questions)
        for visitor, decision in zip(visitors, decisions):
            clicked = generator.random() < click_chance(visitor, decision.action)
            delay = min(int(generator.expovariate(1 / _MEAN_DELAY)), _LONGEST_DELAY)
            due[turn + delay].append({"event_id": decision.event_id, "reward": int(clicked)})
            yield clicked
        if rewards := due.pop(turn, None):
            client.reward_batch(rewards)


def paced(clicks: Iterator[bool]) -> Iterator[bool]:
    """No faster than `LIVE_RATE`, and with no rush to catch up after a stall."""
    while True:
        ends = time.monotonic() + _AT_ONCE / LIVE_RATE
        yield from itertools.islice(clicks, _AT_ONCE)
        time.sleep(max(ends - time.monotonic(), 0))


def watch(client: "Client", visits: int, seed: int) -> None:
    """Play at a pace that can be followed, until interrupted."""
    clicks = paced(play(client, seed))
    try:
        show(clicks, visits)
        click.echo("Visitors keep coming. Press Ctrl+C to stop.")
        for _ in clicks:
            pass
    except KeyboardInterrupt:
        click.echo()


def show(clicks: Iterator[bool], visits: int) -> None:
    """Print the click rate as it climbs, between that of chance and the best possible."""
    chance = fmean(click_chance(visitor, each) for visitor in VISITORS for each in SECTIONS)
    best = fmean(max(click_chance(visitor, each) for each in SECTIONS) for visitor in VISITORS)

    def line(name: str, rate: float, *, dim: bool = False) -> None:
        bar = "#" * round(_BAR * rate / best)
        click.echo(f"{name:>16}  {rate:6.1%}  {click.style(bar, fg='green', dim=dim)}")

    click.echo(f"A news site has {len(SECTIONS)} sections and room for one on top. For each visit")
    click.echo("it calls /predict, and then tells /reward whether the reader clicked.\n")
    click.echo(f"{'visits':>16}  clicks")
    line("by chance", chance, dim=True)
    # Early lines cover fewer visits, since that is when the rate changes.
    ends = {round(visits * (step / _LINES) ** 1.6) for step in range(1, _LINES + 1)}
    recent: list[bool] = []
    for number, clicked in enumerate(itertools.islice(clicks, visits), 1):
        recent.append(clicked)
        if number in ends:
            rate = fmean(recent)
            line(f"{number - len(recent) + 1:,}-{number:,}", rate)
            recent = []
    line("best possible", best, dim=True)
    click.echo(f"\nThe click rate ended at {rate:.1%}, {rate / chance:.1f} times that of chance.")


@click.command()
@click.option(
    "--visits", type=click.IntRange(100), default=6000, help="Visits to play; a live demo plays on."
)
@click.option("--seed", default=0, help="For the simulated readers.")
@click.option(
    "--live/--no-live",
    default=lambda: sys.stdout.isatty(),
    show_default="in a terminal",
    help="Play slowly and until Ctrl+C, to be watched on the dashboard.",
)
@click.option("--browser/--no-browser", default=True, help="Open the dashboard, if live.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The server's; 0 is any that is free."
)
def demo(visits: int, seed: int, live: bool, browser: bool, port: int) -> None:
    """Watch a simulated news site learn, against a temporary server."""
    from regretless_service.cli.own_server import own_server

    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so the server stops too
    click.echo("Starting a temporary server. The first start compiles the model.", err=True)
    try:
        with reading.plain_errors(), own_server(port) as url, connection.connect(url) as client:
            if live:
                client.create(LIVE_SPEC)
                click.echo(f"The dashboard is at {url}/\n")
                if browser:  # some browsers do not return until they are closed
                    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
                watch(client, visits, seed)
            else:
                show(play(client, seed), visits)
    finally:
        signal.signal(signal.SIGTERM, previous)
    click.echo("To run one of your own: regretless serve")
