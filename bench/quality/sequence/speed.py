"""Training and tagging speed from raw tokens, beside the peers, and score against training time.

    python -m bench.quality.sequence.speed --data DIR [--plot FILE.svg]

Run it on a quiet machine. Times are wall-clock and include feature extraction, which for the peers
is Python. Each point is a new model. Tagging is the best of three runs over the test split, less
the time to tag nothing, so that loading VW's model does not count. Ours is in batches of 100
sentences, and `singly` with one `Model.predict` for each. The plot follows Figure 3 of
Beygelzimer, Daumé, Langford and Mineiro, Learning Reductions that Really Work.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from bench.quality.sequence import corpora
from bench.quality.sequence.corpora import Corpus
from bench.quality.sequence.systems import VW_FLAGS, CRFsuite, Regretless, System, VowpalWabbit

PASSES = (1, 2, 3, 5)
OURS = "Regretless search"
SYSTEMS: dict[str, Callable[[], System]] = {
    OURS: lambda: Regretless("search"),
    "Regretless independent": lambda: Regretless("independent"),
    "CRFsuite (passive-aggressive)": lambda: CRFsuite("pa"),
    "VW --search": lambda: VowpalWabbit(VW_FLAGS),
}


@dataclass(frozen=True)
class Result:
    seconds: list[float]
    scores: list[float]
    """With `seconds`, an entry for each of `PASSES`."""
    tokens_per_second: float
    one_by_one: float | None
    """Our tokens a second with one `Model.predict` for each sentence."""


def timed(function: Callable[..., Any], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure(system: System, corpus: Corpus) -> Result:
    seconds, scores, test = [], [], corpus.test.tokens
    with tempfile.TemporaryDirectory() as folder:
        extraction = timed(system.prepare, corpus.train, Path(folder))
        for passes in PASSES:
            seconds.append(extraction + timed(system.train, passes))
            scores.append(corpus.score(system.tag(test)))
        busy, idle = (min(timed(system.tag, each) for _ in range(3)) for each in (test, []))
    tokens, one_by_one = sum(map(len, test)), None
    if isinstance(system, Regretless):
        one_by_one = tokens / min(timed(system.tag_one_by_one, test) for _ in range(3))
    return Result(seconds, scores, tokens / (busy - idle), one_by_one)


def plot(results: dict[str, dict[str, Result]], path: Path) -> None:
    figure = Figure(figsize=(4.5 * len(results), 3.8), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(results), squeeze=False)[0], results):
        for (system, result), marker in zip(results[name].items(), "osD^"):
            axes.plot(result.seconds, result.scores, marker=marker, markersize=4, label=system)
        axes.set(title=name, xscale="log", xlabel="seconds of training")
        axes.set_ylabel(f"test {corpora.MEASURES[name]} (%)")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--plot", type=Path, help="where to write score against training time")
    parser.add_argument(
        "--corpora", nargs="+", choices=corpora.MEASURES, default=["ewt-pos", "uner-ewt-small"]
    )
    arguments = parser.parse_args()
    results: dict[str, dict[str, Result]] = {}
    print("| corpus | system | score | 5 passes, s | ours is faster by | tokens/s | by | singly |")
    print("|---" * 8 + "|")
    for name in arguments.corpora:
        corpus, row = corpora.load(arguments.data, name), results.setdefault(name, {})
        for system, make in SYSTEMS.items():
            result = row[system] = measure(make(), corpus)
            seconds, rate, ours = result.seconds[-1], result.tokens_per_second, row[OURS]
            singly = f"{result.one_by_one:,.0f}" if result.one_by_one else ""
            print(
                f"| {name} | {system} | {result.scores[-1]:.1f} | {seconds:.2f} "
                f"| {seconds / ours.seconds[-1]:.1f}× | {rate:,.0f} "
                f"| {ours.tokens_per_second / rate:.1f}× | {singly} |",
                flush=True,
            )
    print(f"\n{corpora.CREDIT}")
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
