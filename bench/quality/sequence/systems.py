"""Each system from raw tokens: `prepare` once, then `train` for some passes, then `tag`."""

import re
from pathlib import Path
from typing import Protocol

import msgspec
import pycrfsuite
import vowpalwabbit

from bench.quality.sequence.corpora import Sentences, Split
from bench.quality.sequence.templates import extract
from regretless import Model
from regretless.inputs.requests import PredictRequest, decode

VW_FLAGS = "--search_history_length 2 --search_rollout none"
"""Two earlier labels, as we have. Its default roll-outs are slow, and Hamming loss needs none."""

BATCH = 100
_REQUEST = msgspec.json.Decoder(PredictRequest)


class System(Protocol):
    def prepare(self, split: Split, folder: Path) -> None:
        """Extract the features."""

    def train(self, passes: int) -> None:
        """Train a new model."""

    def tag(self, sentences: Sentences) -> Sentences: ...


class Regretless:
    """Sentences cross into native code in batches, as they do from a file or `/predict/batch`."""

    def __init__(self, reduction: object) -> None:
        self.spec = {"task": "sequence", "reduction": reduction}
        self.model = Model(self.spec)

    def prepare(self, split: Split, folder: Path) -> None:
        pairs = zip(split.tokens, split.labels)
        bodies = [msgspec.json.encode({"tokens": words, "labels": tags}) for words, tags in pairs]
        self.batch = self.model._pipeline.parse(bodies)

    def train(self, passes: int) -> None:
        self.model = Model(self.spec)
        for _ in range(passes):
            self.model._pipeline.train(self.batch)

    def tag(self, sentences: Sentences) -> Sentences:
        pipeline, labels = self.model._pipeline, []
        for start in range(0, len(sentences), BATCH):
            bodies = [
                msgspec.json.encode({"tokens": each}) for each in sentences[start : start + BATCH]
            ]
            requests = [decode(_REQUEST, body) for body in bodies]
            for request in requests:
                pipeline.check(request)
            labels += [
                each["labels"] for each in pipeline.predict(pipeline.parse(bodies, requests))
            ]
        return labels

    def tag_one_by_one(self, sentences: Sentences) -> Sentences:
        return [self.model.predict(tokens=tokens)["labels"] for tokens in sentences]


class CRFsuite:
    """A first-order chain, decoded by Viterbi."""

    def __init__(self, algorithm: str, **parameters: float) -> None:
        self.algorithm, self.parameters = algorithm, parameters

    def prepare(self, split: Split, folder: Path) -> None:
        self.path = str(folder / "model.crfsuite")
        self.trainer = pycrfsuite.Trainer(self.algorithm, self.parameters, verbose=False)
        for tokens, labels in zip(split.tokens, split.labels):
            self.trainer.append(extract(tokens), labels)

    def train(self, passes: int) -> None:
        self.trainer.set("max_iterations", passes)
        self.trainer.train(self.path)
        self.tagger = pycrfsuite.Tagger()
        self.tagger.open(self.path)

    def tag(self, sentences: Sentences) -> Sentences:
        return [self.tagger.tag(extract(tokens)) for tokens in sentences]


class VowpalWabbit:
    """`--search_task sequence` on files, which is its fastest way in from Python."""

    _RESERVED = re.compile(r"[\s:|]")

    def __init__(self, flags: str) -> None:
        self.flags = flags.split()

    def prepare(self, split: Split, folder: Path) -> None:
        self.folder, self.names = folder, sorted({tag for tags in split.labels for tag in tags})
        numbers = {name: str(number) for number, name in enumerate(self.names, 1)}
        self._write("train.vw", split.tokens, [[numbers[t] for t in tags] for tags in split.labels])

    def train(self, passes: int) -> None:
        folder = self.folder
        task = ["--search", len(self.names), "--search_task", "sequence", "-b", 23, *self.flags]
        repeat = ["--passes", passes, "-c", "-k", "--holdout_off"] if passes > 1 else []
        saving = ["-f", folder / "model.vw", "--predict_only_model"]
        self._run("-d", folder / "train.vw", *task, *repeat, *saving)

    def tag(self, sentences: Sentences) -> Sentences:
        folder = self.folder
        self._write("test.vw", sentences, [[""] * len(tokens) for tokens in sentences])
        self._run("-t", "-d", folder / "test.vw", "-i", folder / "model.vw", "-p", folder / "tags")
        lines = [line.split() for line in (folder / "tags").read_text().splitlines()]
        return [[self.names[int(number) - 1] for number in line] for line in lines if line]

    def _write(self, name: str, sentences: Sentences, labels: Sentences) -> None:
        with (self.folder / name).open("w", encoding="utf-8") as file:
            for tokens, tags in zip(sentences, labels):
                safe = [t if t.isalnum() else self._RESERVED.sub(_stand_in, t) for t in tokens]
                rows = [f"{tag} | {' '.join(row)}\n" for tag, row in zip(tags, extract(safe))]
                file.write("".join(rows) + "\n")

    @staticmethod
    def _run(*arguments: object) -> None:
        vowpalwabbit.Workspace(arg_list=["--quiet", *map(str, arguments)]).finish()


def _stand_in(reserved: re.Match[str]) -> str:
    return {":": "\N{RATIO}", "|": "\N{BROKEN BAR}"}.get(reserved[0], "\N{OPEN BOX}")
