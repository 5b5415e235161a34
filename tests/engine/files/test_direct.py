"""The quick way through sparse text must teach what the usual way does."""

import gzip
import random

import pytest

from regretless.assembly.pipeline import Pipeline
from regretless.files import spool
from regretless.files.direct import Direct
from regretless.files.rows import FileError, ReadOptions, Report
from regretless.files.training import train

NUMBERS = ["1", "0", "-2", "0.125", "+.5", "07.", "-3e2", "1.5E-3", "0.12345678901234567890", "-0"]
LABELS = {
    "binary": ["1", "-1", "1 2.5", "0 'tag", "-1 1 0 'tag"],
    "multiclass": ["a", "b 3", "é", "7", "x\tb"],
    "multilabel": ["a,b", "c", "b,c,d"],
    "cost_sensitive": ["a:1 b:0", "a:0.5 b c:2"],
}


def vw_line(chance, task):
    if chance.random() < 0.03:
        return chance.choice(["", "  ", "| unlabelled", "1| tagged"])
    parts = [chance.choice(LABELS[task]) + " "]
    names = chance.sample(["a", "b", "n", "naïve", 'q"\\', "5", "005", "x" * 40], 8)
    for _ in range(chance.randint(1, 3)):
        parts.append(chance.choice(["| ", "|n ", "|m\t", "|n ", "|s:2 ", "|a "]))
        for name in (names.pop() for _ in range(chance.randint(0, 2))):
            value = chance.choice(["", "", f":{chance.choice(NUMBERS)}", ":oslo", ":東京都"])
            parts.append(name + value + chance.choice([" ", "  "]))
        parts.append(chance.choice(["", "", "twice twice:2 ", ":3 "]))
    return "".join(parts)


def libsvm_line(chance, task):
    label = chance.choice({"binary": ["+1", "-1"], "multilabel": ["1,2", "3", "1, 4", ""]}[task])
    pairs = [
        f"{at}:{chance.choice(NUMBERS)}" for at in chance.sample(range(9), chance.randrange(4))
    ]
    return " ".join([label, *pairs]) + chance.choice(["", " ", " # note"])


def trained(path, task, **arguments):
    report = Report()
    run = train(Pipeline({"task": task}), [path], report=report, **arguments)
    return run.pipeline.snapshot().digest(), run.rows, report.unlabelled_rows


@pytest.mark.parametrize(
    ("suffix", "task"),
    [*(("vw", task) for task in LABELS), ("svm", "binary"), ("svm", "multilabel")],
)
def test_it_teaches_the_same_model_to_the_bit(tmp_path, suffix, task):
    chance, line = random.Random(0), vw_line if suffix == "vw" else libsvm_line
    path = tmp_path / f"rows.{suffix}"
    path.write_text("\r\n".join(line(chance, task) for _ in range(3000)))
    assert Direct.of([path], Pipeline({"task": task}), ReadOptions(), Report())
    usual = trained(path, task, shuffle=False, options=ReadOptions(skip_bad_rows=True))
    assert trained(path, task, shuffle=False) == usual


def test_sorted_files_larger_than_a_window_are_mixed(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "WINDOW_BYTES", 20_000)
    monkeypatch.setattr(spool, "PAGE_BYTES", 100)
    paths = [tmp_path / "yes.vw.gz", tmp_path / "no.vw"]
    paths[0].write_bytes(gzip.compress(b"1 | all\n" * 10_000))
    paths[1].write_text("-1 | all\n" * 10_000)
    run = train(Pipeline({"task": "binary"}), paths)
    assert run.rows == 20_000
    assert run.pipeline.stats()["progressive_loss"] == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    "bad", ["maybe | x", "1 | x:1x", "1 | x:", "1 | x:1.2.3", "1 x", "1 | x:9e14 x:9e14", "1 | x:-"]
)
def test_the_first_bad_line_is_named_whatever_the_order(tmp_path, bad):
    path = tmp_path / "rows.vw"
    path.write_text("1 | x\n" * 40 + f"{bad}\n" * 500)
    with pytest.raises(FileError, match="line 41:"):
        trained(path, "binary")
