"""python -m bench.quality.bandit.plot --data DIR: the regret plot of docs/bandits.md."""

from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from bench.quality.bandit.problems import SUITES
from bench.quality.bandit.results import measure
from bench.quality.bandit.simulators import CHANGE

LINES = [("Regretless, untuned", "#0b62d6"), ("VW default", "#8a8f98"), ("VW best", "#d9730d")]


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", default="docs/images/regret.png", type=click.Path(path_type=Path))
def main(data: Path, out: Path) -> None:
    """Plot the total regret on one labelled set and on the first seed of the drift simulator."""
    pendigits = next(each for each in SUITES["bake-off"] if each.name.endswith("pendigits"))
    panels = {
        "pendigits: 10 actions, 16 numbers": (pendigits, "wrong choices so far"),
        "drift: the best actions change midway": (SUITES["drift"][0], "clicks lost so far"),
    }
    figure = Figure(figsize=(9, 3.4), dpi=110, layout="constrained")
    for axes, (title, (problem, unit)) in zip(figure.subplots(1, 2), panels.items()):
        for curves, (label, colour) in zip(measure(problem, data, {}, seeds=1).curves(), LINES):
            axes.plot(np.cumsum(curves.mean(axis=0)), label=label, color=colour, linewidth=2)
        axes.set(title=title, xlabel="decisions", ylabel=unit, xlim=0, ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(nbins=5)
    figure.axes[0].legend(frameon=False)
    figure.axes[1].axvline(CHANGE, color="#8a8f98", linestyle=":")
    out.parent.mkdir(exist_ok=True)
    figure.savefig(out)


if __name__ == "__main__":
    main()
