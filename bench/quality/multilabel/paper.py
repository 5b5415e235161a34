"""The experiment of "Multilabel reductions: what is my loss optimising?", §6, and its Figure 1.

    python -m bench.quality.multilabel.paper [--seeds N] [--plot docs/images/multilabel.png]

Points come from two Gaussians in the plane, each with five labels of its own. A point has either
the first four (generic) or the fifth (specific); in the second Gaussian, the last four or the one
before them. As printed, the two sets are equally likely, so all five marginals tie. In the variant,
the generic set has probability 0.6. Each model makes one pass over 10,000 examples, with its
defaults, and is tested on 1,000 more.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from regretless.assembly.pipeline import Pipeline
from regretless.inputs.requests import PredictRequest

TRAINING, TEST, DEPTH = 10_000, 1_000, 5
LABEL_SETS = [[[4], [0, 1, 2, 3]], [[5], [6, 7, 8, 9]]]
"""By Gaussian, the specific set and the generic one."""
VARIANTS = {"As printed": 0.5, "Variant": 0.6}
SPECS = {
    "ova": {"optimize": "precision"},
    "pal": {"reduction": "pal"},
    "plt": {"reduction": "plt"},
    "ova_n": {"optimize": "recall"},
    "pal_n": {"reduction": "pal_n"},
    "pol": {"reduction": "pol"},
}


def draw(count: int, generic: float, generator: np.random.Generator) -> list[dict]:
    sides, kinds = generator.integers(2, size=count), generator.random(count) < generic
    points = generator.normal(size=(count, 2)) + (1 - 2 * sides)[:, None]
    return [
        {"features": {"x": point}, "labels": LABEL_SETS[side][kind]}
        for point, side, kind in zip(points.tolist(), sides.tolist(), kinds.tolist())
    ]


def curves(generic: float, seed: int) -> dict[str, np.ndarray]:
    """For each reduction, precision@k and recall@k in percent, for k from 1 on."""
    examples = draw(TRAINING + TEST, generic, np.random.default_rng(seed))
    bodies = [json.dumps(example).encode() for example in examples]
    reader = Pipeline({"task": "multilabel"})
    taught = reader.parse(bodies[:TRAINING])
    asked = reader.parse(bodies[TRAINING:], [PredictRequest()] * TEST)
    truths = [example["labels"] for example in examples[TRAINING:]]
    sizes, results = np.array([[len(truth)] for truth in truths]), {}
    for name, spec in SPECS.items():
        model = Pipeline({"task": "multilabel", "seed": seed, **spec})
        model.train(taught)
        answers = zip(model.predict(asked), truths)
        hits = [[int(each["id"]) in truth for each in got["labels"]] for got, truth in answers]
        found = np.cumsum(hits, axis=1)
        both = [found.mean(axis=0) / np.arange(1, DEPTH + 1), (found / sizes).mean(axis=0)]
        results[name] = 100 * np.array(both)
    return results


def plot(means: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5.6), layout="constrained")
    depths = range(1, DEPTH + 1)
    for row, (variant, results) in zip(
        figure.subplots(2, 2, sharex=True, sharey="col"), means.items()
    ):
        for measure, (axes, title) in enumerate(zip(row, ["Precision", "Recall"])):
            for name, colour, marker in [("pal", "#0b62a4", "o"), ("pal_n", "#d1600a", "s")]:
                axes.plot(depths, results[name][measure], color=colour, marker=marker, label=name)
            axes.set_title(f"{variant}: generic set at {VARIANTS[variant]}", loc="left", size=10)
            axes.set(ylabel=f"{title}@k, %", xticks=depths)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
    figure.axes[0].legend(frameon=False)
    figure.supxlabel("k", size=10)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="not needed: the data is simulated")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    means = {}
    for variant, generic in VARIANTS.items():
        runs = [curves(generic, seed) for seed in range(arguments.seeds)]
        means[variant] = {name: np.mean([run[name] for run in runs], axis=0) for name in SPECS}
    print("| P@1 / R@1, % |", " | ".join(f"`{name}`" for name in SPECS), "|")
    print("|---" * (len(SPECS) + 1) + "|")
    for variant, results in means.items():
        cells = (f"{result[0, 0]:.1f} / {result[1, 0]:.1f}" for result in results.values())
        print(f"| {variant} |", " | ".join(cells), "|")
    if arguments.plot:
        plot(means, arguments.plot)


if __name__ == "__main__":
    main()
