"""The three corpora, and how a labelling of them is scored."""

import gzip
from dataclasses import dataclass
from pathlib import Path

from regretless.files.measures import spans

Sentences = list[list[str]]

MEASURES = {"ewt-pos": "accuracy", "uner-ewt-small": "span F1", "wnut17": "span F1"}
CREDIT = (
    "Data: UD English EWT (Silveira et al. 2014 and the UD contributors, CC BY-SA 4.0); "
    "Universal NER (Mayhew et al. 2024, CC BY-SA 4.0); "
    "WNUT 2017 (Derczynski, Nichols, van Erp and Limsopatham, CC BY 4.0)."
)


@dataclass(frozen=True)
class Split:
    tokens: Sentences
    labels: Sentences


@dataclass(frozen=True)
class Corpus:
    name: str
    train: Split
    test: Split

    def score(self, predicted: Sentences) -> float:
        """The corpus's measure on its test split, in per cent."""
        pairs = list(zip(predicted, self.test.labels, strict=True))
        if MEASURES[self.name] == "accuracy":
            right = [a == b for pair in pairs for a, b in zip(*pair, strict=True)]
            return 100 * sum(right) / len(right)
        found = [(spans(guess), spans(truth)) for guess, truth in pairs]
        return 200 * sum(len(a & b) for a, b in found) / sum(len(a) + len(b) for a, b in found)


def load(data: Path, name: str) -> Corpus:
    """From `sequence/NAME.{train,test}.tsv.gz`: token, tab, tag; a blank line ends a sentence."""

    def split(part: str) -> Split:
        text = gzip.decompress((data / "sequence" / f"{name}.{part}.tsv.gz").read_bytes()).decode()
        blocks = [block for block in text.split("\n\n") if block.strip()]
        rows = [[line.rsplit("\t", 1) for line in block.split("\n") if line] for block in blocks]
        return Split(*([[cells[column] for cells in each] for each in rows] for column in (0, 1)))

    return Corpus(name, split("train"), split("test"))
