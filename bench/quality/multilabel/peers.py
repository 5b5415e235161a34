"""napkinXC and Vowpal Wabbit on files in the Extreme Classification format. Results are cached."""

import functools
import gzip
import hashlib
import json
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import vowpalwabbit
from napkinxc import models
from scipy.sparse import csr_matrix

CACHE = Path(__file__).parents[2] / ".cache" / "multilabel"

Rankings = list[list[int]]


class Split(NamedTuple):
    labels: list[list[int]]
    features: csr_matrix
    label_count: int


@functools.cache
def read(path: Path) -> Split:
    with gzip.open(path, "rt") as lines:
        rows, columns, label_count = map(int, next(lines).split())
        labels, features = [], np.zeros((rows, columns), np.float32)
        for row, line in enumerate(lines):
            head, _, tail = line.rstrip("\n").partition(" ")
            labels.append([int(label) for label in head.split(",") if label])
            for column, value in (pair.split(":") for pair in tail.split()):
                features[row, int(column)] = float(value)
    return Split(labels, csr_matrix(features), label_count)


def napkin(model: str, cost: float, train: Split, test: Split) -> Rankings:
    with tempfile.TemporaryDirectory() as folder:
        seed = {"seed": 0} if model == "PLT" else {}
        trained = getattr(models, model)(folder, liblinear_c=cost, threads=1, **seed)
        trained.fit(train.features, train.labels)
        return trained.predict(test.features, top_k=5)


def vowpal(rate: float, train: Split, test: Split) -> Rankings:
    def words(features: csr_matrix) -> str:
        return " ".join(f"{at}:{value:g}" for at, value in zip(features.indices, features.data))

    options = f"--plt {train.label_count} --kary_tree 16 --top_k 5 --loss_function logistic -b 24"
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "model"
        learner = vowpalwabbit.Workspace(f"{options} -l {rate} -f {saved} --quiet")
        for labels, features in zip(train.labels, train.features):
            learner.learn(f"{','.join(map(str, labels))} | {words(features)}")
        learner.finish()
        judge = vowpalwabbit.Workspace(f"-i {saved} -t --top_k 5 --loss_function logistic --quiet")
        return [list(judge.predict(f"| {words(features)}")) for features in test.features]


SETTINGS: dict[str, list[tuple[Callable[..., Rankings], tuple[object, ...]]]] = {
    "VW `--plt`, 1 pass": [(vowpal, (rate,)) for rate in (0.5, 1.5, 4)],
    "napkinXC one-versus-rest, batch": [(napkin, ("BR", cost)) for cost in (1, 3, 10)],
    "napkinXC PLT, batch": [(napkin, ("PLT", cost)) for cost in (1, 3, 10)],
}


def measures(rankings: Rankings, truths: list[list[int]]) -> dict[str, float]:
    """As `regretless test` defines them."""
    pairs = list(zip(rankings, map(set, truths), strict=True))
    found = [(len(truth.intersection(ranking[:5])), len(truth)) for ranking, truth in pairs]
    return {
        "precision@1": np.mean([bool(truth.intersection(best[:1])) for best, truth in pairs]),
        "precision@5": np.mean([hits / 5 for hits, _ in found]),
        "recall@5": np.mean([hits / relevant for hits, relevant in found if relevant]),
    }


def best_of(peer: str, train: Path, test: Path) -> dict[str, float]:
    """The measures of the peer's setting with the best precision@1 on the test split."""
    versions, results = (version("napkinxc"), version("vowpalwabbit")), []
    for run, setting in SETTINGS[peer]:
        identity = repr((run.__name__, setting, versions)).encode()
        digest = hashlib.sha256(identity + train.read_bytes() + test.read_bytes()).hexdigest()
        path = CACHE / f"{digest[:24]}.json"
        if not path.exists():
            result = measures(run(*setting, read(train), read(test)), read(test).labels)
            CACHE.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(result))
        results.append(json.loads(path.read_text()))
    return max(results, key=lambda result: result["precision@1"])
