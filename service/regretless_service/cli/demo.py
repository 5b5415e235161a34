"""`regretless demo`: a simulated news site learns which story to put on top."""

import random
import signal
import sys
from collections.abc import Iterator
from statistics import fmean

import click

from regretless_service.cli import reading, remote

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

_AT_ONCE = 10
_LINES = 15
_BAR = 40


def click_chance(visitor: dict[str, str], section: str) -> float:
    """The truth that the model must find: each source and each hour has its favourite section."""
    by_source = CAME_FROM[visitor["came_from"]] == section
    by_time = TIME_OF_DAY[visitor["time_of_day"]] == section
    return 0.04 + 0.35 * by_source + 0.15 * by_time


def play(service: remote.Remote, visits: int, seed: int) -> Iterator[bool]:
    """Show each visitor the section that the service picks, and report whether they clicked."""
    generator = random.Random(seed)
    for start in range(0, visits, _AT_ONCE):
        visitors = generator.choices(VISITORS, k=min(_AT_ONCE, visits - start))
        questions = [
            {"features": visitor, "actions": SECTIONS, "event_id": f"visit-{seed}-{number}"}
            for number, visitor in enumerate(visitors, start)
        ]
        decisions = service.call("POST", "/predict/batch", {"items": questions})["items"]
        clicks = [
            generator.random() < click_chance(visitor, decision["action"])
            for visitor, decision in zip(visitors, decisions)
        ]
        rewards = [
            {"event_id": decision["event_id"], "reward": int(clicked)}
            for decision, clicked in zip(decisions, clicks)
        ]
        service.call("POST", "/reward/batch", {"items": rewards})
        yield from clicks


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
    for number, clicked in enumerate(clicks, 1):
        recent.append(clicked)
        if number in ends:
            rate = fmean(recent)
            line(f"{number - len(recent) + 1:,}-{number:,}", rate)
            recent = []
    line("best possible", best, dim=True)
    click.echo(f"\nThe click rate ended at {rate:.1%}, {rate / chance:.1f} times that of chance.")


@click.command()
@click.option("--visits", type=click.IntRange(100), default=6000, help="How many to simulate.")
@click.option("--seed", default=0, help="For the simulated readers.")
def demo(visits: int, seed: int) -> None:
    """Watch a simulated news site learn, against a temporary server."""
    from regretless_service.cli.own_server import own_server

    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so the server stops too
    click.echo("Starting a temporary server. The first start compiles the model.", err=True)
    try:
        with reading.plain_errors(), own_server() as url, remote.Remote(url) as service:
            show(play(service, visits, seed), visits)
    finally:
        signal.signal(signal.SIGTERM, previous)
    click.echo("To run one of your own: regretless serve")
