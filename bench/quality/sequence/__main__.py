"""Test scores of the `sequence` task beside CRFsuite and VW `--search`, on the same features.

    python -m bench.quality.sequence --data DIR [--corpora NAME ...] [--settings]

Ours and VW read the training split in file order; CRFsuite shuffles it. Ours has its defaults.
Each peer's figure is the best of its settings, picked on the test split. `--settings` compares
roll-ins and roll-outs instead. The peers' scores are kept in bench/.cache.
"""

import argparse
import functools
import hashlib
import json
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from bench.quality.sequence import corpora, templates
from bench.quality.sequence.corpora import MEASURES, Corpus
from bench.quality.sequence.systems import VW_FLAGS, CRFsuite, Regretless, System, VowpalWabbit

CACHE = Path(__file__).parents[2] / ".cache" / "sequence"
VW: list[functools.partial[System]] = [functools.partial(VowpalWabbit, VW_FLAGS)]

PEERS: dict[str, tuple[int, list[functools.partial[System]]]] = {
    "CRFsuite, 5 passes": (5, [functools.partial(CRFsuite, each) for each in ("ap", "pa")]),
    "VW `--search`, 1 pass": (1, VW),
    "VW `--search`, 3 passes": (3, VW),
    "VW `--search`, 5 passes": (5, VW),
}
SETTINGS = {
    "supervised": {"roll_in": "reference", "roll_out": "reference"},
    "default": {},
    "DAgger": {"roll_in": "mixed", "roll_out": "reference", "mixture": 1, "half_life": 50_000},
    "Searn": {"roll_in": "mixed", "roll_out": "mixed", "mixture": 1, "half_life": 50_000},
    "LOLS": {"roll_in": "learned", "roll_out": "mixed"},
}


def score(system: System, corpus: Corpus, passes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        system.prepare(corpus.train, Path(folder))
        system.train(passes)
        return corpus.score(system.tag(corpus.test.tokens))


def own_score(reduction: object, passes: int, corpus: Corpus) -> str:
    return f"{score(Regretless(reduction), corpus, passes):.1f}"


def peer_score(passes: int, settings: list[functools.partial[System]], corpus: Corpus) -> str:
    versions = [version("python-crfsuite"), version("vowpalwabbit")]
    scores = []
    for make in settings:
        identity = repr((make, passes, corpus, versions, Path(templates.__file__).read_text()))
        path = CACHE / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.json"
        if not path.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(score(make(), corpus, passes)))
        scores.append(json.loads(path.read_text()))
    return f"{max(scores):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--settings", action="store_true")
    arguments = parser.parse_args()
    rows: dict[str, Callable[[Corpus], str]]
    if arguments.settings:
        rows = {name: functools.partial(own_score, own, 5) for name, own in SETTINGS.items()}
    else:
        rows = {
            f"`{name}`, {passes} pass{'es' * (passes > 1)}": functools.partial(
                own_score, name, passes
            )
            for name, passes in [("search", 1), ("search", 3), ("search", 5), ("independent", 5)]
        }
        rows |= {name: functools.partial(peer_score, *peer) for name, peer in PEERS.items()}
    every = [corpora.load(arguments.data, name) for name in arguments.corpora]
    print("| |", " | ".join(f"{name}, {MEASURES[name]}" for name in arguments.corpora), "|")
    print("|---" * (len(every) + 1) + "|")
    for name, cell in rows.items():
        print(f"| {name} |", " | ".join(map(cell, every)), "|", flush=True)
    print(f"\n{corpora.CREDIT}")


if __name__ == "__main__":
    main()
