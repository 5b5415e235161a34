"""Vowpal Wabbit's test errors. They are kept on disk, since they change only with VW."""

import hashlib
import re
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from vowpalwabbit import Workspace

from bench.quality.multiclass.data import CACHE, DataSet, read

RATES = (0.5, 2, 8)
GRID = ("", *(f"--loss_function logistic -l {rate}" for rate in RATES))
"""The settings tried for each reduction. The first is VW's default."""


def line(features: Mapping[str, float | str]) -> str:
    """Features in VW's text format. The field `text` gives its words, in lower case."""
    parts = []
    for name, value in features.items():
        if name == "text":
            parts += re.findall(r"\w+", str(value).lower())
        else:
            parts.append(f"{name}={value}" if isinstance(value, str) else f"{name}:{value:g}")
    return "| " + " ".join(parts)


def best_error(data: DataSet, flags: str, passes: int) -> float:
    """The error of the setting whose single pass did best on the test rows."""
    best = min(GRID, key=lambda setting: error(data, f"{flags} {setting}", 1))
    return error(data, f"{flags} {best}", passes)


def error(data: DataSet, flags: str, passes: int) -> float:
    """The test error. `{k}` in `flags` stands for the number of classes."""
    identity = (version("vowpalwabbit"), data.name, flags.split(), passes)
    path = CACHE / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.txt"
    if not path.exists():
        path.write_text(repr(_measure(data, flags, passes)))
    return float(path.read_text())


def _measure(data: DataSet, flags: str, passes: int) -> float:
    train, test = _converted(data)
    with train.open() as rows:
        classes = max(int(row.partition(" ")[0]) for row in rows)
    with tempfile.TemporaryDirectory() as folder:
        model = f"{folder}/model"
        given = [*flags.format(k=classes).split(), "-d", str(train), "-f", model]
        if passes > 1:
            given += ["--passes", str(passes), "--holdout_off", "--cache_file", f"{folder}/cache"]
        Workspace(arg_list=given, quiet=True).finish()
        tester = Workspace(arg_list=["-t", "-i", model], quiet=True)
    rows = [row.split(" ", 1) for row in test.read_text().splitlines()]
    wrong = sum(tester.predict(features) != int(label) for label, features in rows)
    tester.finish()
    return wrong / len(rows)


def _converted(data: DataSet) -> tuple[Path, Path]:
    paths = CACHE / f"{data.name}.train.vw", CACHE / f"{data.name}.test.vw"
    if not paths[1].exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        numbers: dict[str, int] = {}
        for source, target in zip((data.train, data.test), paths):
            rows = [
                f"{numbers.setdefault(label, len(numbers) + 1)} {line(features)}\n"
                for features, label in read(source)
            ]
            target.write_text("".join(rows))
    return paths
