"""The public data sets, each as a file to train on and a file to test on."""

import csv
import gzip
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(__file__).parents[2] / ".cache" / "multiclass"
CREDIT = (
    "Data: banking77 (Casanueva and others, PolyAI); ALOI (Geusebroek, Burghouts and Smeulders; "
    "features by Rocha and Goldenstein); MNIST (LeCun, Cortes and Burges); letter (Slate); "
    "pendigits (Alpaydin and Alimoglu); segment (Vision Group, University of Massachusetts); "
    "covertype (Blackard, Dean and Anderson); nursery (Rajkovic, Bohanec and Zupan)."
)
TABULAR = ("mnist", "letter", "pendigits", "segment", "covertype", "nursery")
_SPLIT = {"banking77": "text/banking77", "aloi": "extreme/aloi"}


@dataclass(frozen=True)
class DataSet:
    name: str
    train: Path
    test: Path


def find(data: Path, name: str) -> DataSet:
    """A set that comes in one file is split: its first four fifths train, and the rest test."""
    if name in _SPLIT:
        return DataSet(name, *(data / f"{_SPLIT[name]}.{p}.csv.gz" for p in ("train", "test")))
    found = DataSet(name, CACHE / f"{name}.train.csv.gz", CACHE / f"{name}.test.csv.gz")
    if not found.test.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        header, *lines = gzip.decompress(
            (data / "tabular" / f"{name}.csv.gz").read_bytes()
        ).splitlines(True)
        cut = len(lines) * 4 // 5
        for path, part in ((found.train, lines[:cut]), (found.test, lines[cut:])):
            path.write_bytes(gzip.compress(b"".join([header, *part]), 1))
    return found


def read(path: Path) -> Iterator[tuple[dict[str, float | str], str]]:
    """Each row's features, without those that are empty or zero, and its label."""
    with gzip.open(path, "rt", newline="") as file:
        rows = csv.reader(file)
        names = next(rows)[:-1]
        for *cells, label in rows:
            given = ((name, cell) for name, cell in zip(names, cells) if cell not in ("", "0"))
            yield {name: _value(cell) for name, cell in given}, label


def _value(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell
