"""Decoders written in plain Python, and the parser in the examples."""

import itertools
import math
import random
import runpy
from pathlib import Path

import pytest

from regretless import Decoder, ExampleError, Model, SpecError
from tests.engine.streams import digest

EXAMPLE = Path(__file__).parents[2] / "examples" / "dependency_parser.py"
POLICIES = ["reference", "learned", "mixed"]


def parity(search, bits, truth=None):
    """The running parity of some bits, which needs the decision before."""
    out = []
    for at, bit in enumerate(bits):
        state = {"state": f"{out[-1:]}{bit}".replace(" ", "")}
        out.append(search.predict(state, ["even", "odd"], truth and truth[at]))
        search.loss(truth is not None and out[-1] != truth[at])
    return out


def parities(count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        bits = rng.choices([0, 1], k=4)
        yield bits, [["even", "odd"][total % 2] for total in itertools.accumulate(bits)]


def trained(decoder, count=40, seed=0):
    for example in parities(count, seed):
        decoder.learn(*example)
    return decoder


@pytest.mark.parametrize(("roll_in", "roll_out"), list(itertools.product(POLICIES, POLICIES)))
def test_it_learns_under_every_setting(roll_in, roll_out):
    decoder = trained(Decoder(parity, roll_in=roll_in, roll_out=roll_out), 120)
    assert all(decoder.predict(bits) == truth for bits, truth in parities(20, 1))


def test_learn_returns_the_earlier_prediction_and_predict_ignores_the_reference():
    decoder = Decoder(parity, roll_in="reference")
    for bits, truth in parities(10, 0):
        assert decoder.predict(bits) == decoder.predict(bits, truth) == decoder.learn(bits, truth)


@pytest.mark.parametrize(
    ("roll_out", "mixture", "half_life", "path"),
    [
        ("reference", 0.5, 0, "safe"),
        ("learned", 0.5, 0, "bold"),
        ("mixed", 1, 0, "safe"),
        ("mixed", 1, 5, "bold"),
    ],
)
def test_learned_roll_outs_can_beat_a_poor_reference(roll_out, mixture, half_life, path):
    """The bold road is best, but the reference takes a wrong turn on it."""

    def walk(search):
        road = search.predict({"at": "start"}, ["safe", "bold"], "bold")
        turn = search.predict({"at": road}, ["left", "right"], "left")
        search.loss(1 if road == "safe" else 3 if turn == "left" else 0)
        return road

    settings = {"roll_out": roll_out, "mixture": mixture, "half_life": half_life}
    decoder = Decoder(walk, roll_in="reference", **settings)
    for _ in range(60):
        decoder.learn()
    assert decoder.predict() == path


def test_a_loss_alone_is_enough():
    def pick(search, word):
        letter = search.predict({"word": word}, ["a", "b", "c"])
        search.loss(letter != word[0])
        return letter

    decoder, words = Decoder(pick), ["ant", "bee", "cat"]
    for word in words * 10:
        decoder.learn(word)
    assert [decoder.predict(word) for word in words] == ["a", "b", "c"]


def test_save_load_and_continue_equals_never_stopping(tmp_path):
    settings = {"roll_in": "mixed", "roll_out": "mixed", "half_life": 50}
    decoder = trained(Decoder(parity, **settings), 5)
    decoder.save(tmp_path / "model")
    loaded = Decoder.load(tmp_path / "model", parity, **settings)
    assert digest(trained(loaded, 5, 1).model) == digest(trained(decoder, 5, 1).model)


calls = itertools.count()
FAULTS = {
    "at least one action": lambda search: search.predict({}, []),
    "each a string": lambda search: search.predict({}, [1, 2]),
    "none of the actions": lambda search: search.predict({}, ["a", "b"], "c"),
    "repeated": lambda search: search.loss(search.predict({}, ["a", "b", "a"], "a") == "b"),
    "finite": lambda search: search.loss(math.nan),
    "mixes kinds": lambda search: search.loss(search.predict({"x": [1, "a"]}, ["a", "b"]) == "a"),
    "act alike": lambda search: search.predict({}, [str(next(calls)), "other"]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_late_in_a_run_is_named_and_changes_nothing(message):
    def decode(search):
        parity(search, [1, 1], ["odd", "even"])
        FAULTS[message](search)

    decoder = Decoder(decode)
    before = digest(decoder.model)
    with pytest.raises(ExampleError, match=message):
        decoder.learn()
    assert digest(decoder.model) == before


def test_learning_needs_a_loss():
    with pytest.raises(ExampleError, match=r"search\.loss"):
        Decoder(lambda search: search.predict({}, ["a", "b"], "a")).learn()


@pytest.mark.parametrize(
    "settings", [{"roll_in": "oracle"}, {"roll_out": None}, {"mixture": 2}, {"half_life": -1}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(SpecError, match=next(iter(settings))):
        Decoder(parity, **settings)


def test_it_needs_a_cost_sensitive_model():
    with pytest.raises(SpecError, match="cost_sensitive"):
        Decoder(parity, Model({"task": "multiclass"}))


def test_the_example_parser_learns_its_toy_grammar(capsys):
    runpy.run_path(EXAMPLE)["main"]([])
    assert float(capsys.readouterr().out.split()[-1].rstrip("%")) > 97


def test_the_example_parser_reads_a_treebank(tmp_path, capsys):
    rows = ["# text = Don't go", "1-2\tDon't", "1\tDo\t_\tAUX\t_\t_\t3", "2\tn't\t_\tPART\t_\t_\t3"]
    (tmp_path / "bank").write_text("\n".join([*rows, "3\tgo\t_\tVERB\t_\t_\t0\n\n"]) * 10)
    runpy.run_path(EXAMPLE)["main"]([tmp_path / "bank"] * 2)
    assert capsys.readouterr().out.endswith("100.0%\n")
