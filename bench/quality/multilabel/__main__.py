"""Precision and recall on four public sets, beside Vowpal Wabbit and napkinXC.

    python -m bench.quality.multilabel --data DIR [--only TEXT] [--seeds N]

Ours run with their defaults, as `regretless train` runs them: one pass in file order, or up to ten
shuffled passes, of which a held-out tenth of the training rows chooses one. Each peer's figure is
the best of three settings, picked on the test split.
"""

import argparse
import functools
from pathlib import Path
from statistics import mean

from bench.quality.multilabel import peers
from regretless.assembly.pipeline import Pipeline
from regretless.files.scoring import evaluate
from regretless.files.training import train

SETS = ("bibtex", "delicious", "enron", "yeast")
SHOWN = ("precision@1", "precision@5", "recall@5")
CREDIT = (
    "Data, as Mulan distributes it: bibtex (Katakis, Tsoumakas and Vlahavas 2008), delicious "
    "(Tsoumakas, Katakis and Vlahavas 2008), enron (UC Berkeley Enron Email Analysis Project; "
    "Read), yeast (Elisseeff and Weston 2001)."
)
OURS = {
    "default (`ova`), 1 pass": ({}, 1),
    "default (`ova`), up to 10 passes": ({}, 10),
    "`optimize: recall` (`ova_n`), 1 pass": ({"optimize": "recall"}, 1),
    "`pal`, 1 pass": ({"reduction": "pal"}, 1),
    "`plt`, 1 pass": ({"reduction": "plt"}, 1),
}


def ours(spec: dict, passes: int, seeds: int, taught: Path, tested: Path) -> dict[str, float]:
    results = []
    for seed in range(seeds if passes > 1 else 1):
        training = train(
            Pipeline({"task": "multilabel", **spec}),
            [taught],
            passes=passes,
            seed=seed,
            shuffle=passes > 1,
        )
        results.append(evaluate(training.pipeline, [tested]).values())
    return {name: mean(result[name] for result in results) for name in SHOWN}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", default="", help="only the rows whose name has this text")
    parser.add_argument(
        "--seeds", type=int, default=3, help="shuffles to average several passes over"
    )
    arguments = parser.parse_args()
    rows = {name: functools.partial(ours, *own, arguments.seeds) for name, own in OURS.items()}
    rows |= {name: functools.partial(peers.best_of, name) for name in peers.SETTINGS}

    folder = arguments.data / "multilabel"
    files = [[folder / f"{name}.{split}.txt.gz" for split in ("train", "test")] for name in SETS]
    print("| P@1 / P@5 / R@5, % |", " | ".join(SETS), "|")
    print("|---" * (len(SETS) + 1) + "|")
    for name, run in rows.items():
        if arguments.only in name:
            results = [run(*pair) for pair in files]
            cells = [" / ".join(f"{100 * each[shown]:.1f}" for shown in SHOWN) for each in results]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)
    print(f"\n{CREDIT}")


if __name__ == "__main__":
    main()
