"""python -m bench.quality.multiclass.figures --data DIR [--out FILE]

Figures 1 and 2 of Learning Reductions that Really Work: how the error of one-against-all follows
that of its binary classifiers.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import click
import matplotlib.pyplot as plt
import msgspec

from bench.quality.multiclass.data import CREDIT, read
from regretless.assembly.pipeline import Pipeline
from regretless.inputs.requests import PredictRequest

Rows = Sequence[tuple[dict[str, float | str], str]]

TWO_CLASS_SETS = [
    "abalone",
    "adult",
    "connect-4",
    "covertype",
    "letter",
    "magic",
    "marketing",
    "mushroom",
    "nursery",
    "pendigits",
    "segment",
]
MORE_CREDIT = (
    "abalone (Nash and others); adult (Becker and Kohavi); connect-4 (Tromp); magic (Bock and "
    "others); marketing (Impact Resources); mushroom (Schlimmer)."
)


def errors(reduction: str, rows: Rows, sizes: Sequence[int]) -> Iterator[tuple[float, float]]:
    """After each number of rows, the binary and the multiclass error on the last fifth."""
    pipeline, cut = Pipeline({"task": "multiclass", "reduction": reduction}), len(rows) * 4 // 5
    classes, tests = len({label for _, label in rows}), rows[cut:]
    asked = [msgspec.json.encode({"features": x, "k": classes}) for x, _ in tests]
    batch = pipeline.parse(asked, [msgspec.json.decode(b, type=PredictRequest) for b in asked])
    for start, end in zip([0, *sizes], sizes):
        taught = [{"features": x, "label": y} for x, y in rows[start : min(end, cut)]]
        pipeline.train(pipeline.parse(list(map(msgspec.json.encode, taught))))
        binary = wrong = 0
        for (_, label), answer in zip(tests, pipeline.predict(batch)):
            ayes = {each["id"] for each in answer["labels"] if each["score"] > 0.5}
            binary, wrong = binary + len(ayes ^ {label}), wrong + (answer["label"] != label)
        yield binary / classes / len(tests), wrong / len(tests)


def two_classes(path: Path) -> Rows:
    """Of a set's first 5,000 rows, those of the two commonest classes."""
    rows = list(islice(read(path), 5000))
    kept = dict(Counter(label for _, label in rows).most_common(2))
    return [row for row in rows if row[1] in kept]


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", default="docs/images/one-against-all.png", type=click.Path(path_type=Path))
def main(data: Path, out: Path) -> None:
    """Draw both figures, and print the second as a table."""
    figure, (first, second) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
    points = [
        point
        for name in TWO_CLASS_SETS
        for point in errors("oaa_binary", two_classes(data / f"tabular/{name}.csv.gz"), (30, 4000))
    ]
    first.plot([0, 0.55], [0, 0.55], color="grey", linestyle=":", label="the bound, (K − 1)ε")
    first.plot(*zip(*points), "o", label="a data set, after 30 rows or all")
    first.set_title("Two classes: oaa_binary")

    rows, sizes = list(read(data / "tabular/mnist.csv.gz")), (100, 300, 1000, 3000, 12000)
    curves = {
        name: list(errors(name, rows, sizes)) for name in ("oaa_binary", "oaa_weighted", "oaa")
    }
    for (name, curve), marker in zip(curves.items(), "os^"):
        second.plot(*zip(*curve), marker=marker, label=name)
    second.set_title("MNIST, from 100 to 12,000 rows")
    for axes in (first, second):
        axes.set(xlabel="mean binary error, ε", ylabel="multiclass error")
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.legend(frameon=False)
    out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(out, dpi=100)

    print(f"| MNIST rows: binary, multiclass error | {' | '.join(curves)} |\n|---|---|---|---|")
    for size, pairs in zip(sizes, zip(*curves.values())):
        print(f"| {size} |", *(f"{100 * one:.1f}, {100 * many:.1f} |" for one, many in pairs))
    print(f"\n{CREDIT} Also {MORE_CREDIT}")


if __name__ == "__main__":
    main()
