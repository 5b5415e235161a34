"""The `sequence` task: its features, its search and its spans."""

import itertools
import json
import random

import numpy as np
import pytest

from regretless import ExampleError, Model
from regretless.assembly.pipeline import Pipeline
from regretless.errors import LimitError
from regretless.files.measures import spans
from regretless.inputs.limits import Limits
from regretless.native import compiled
from tests.engine.streams import digest

POLICIES = ["reference", "learned", "mixed"]
BIO = ["O", "B-a", "I-a", "B-b", "I-b"]


def tagger(name="search", **settings):
    return Model({"task": "sequence", "reduction": {"name": name, **settings}})


def noise(count, seed=0):
    """Sentences whose labels mean nothing, and are often not valid BIO."""
    rng = random.Random(seed)
    for _ in range(count):
        length = rng.randrange(1, 9)
        yield rng.choices("pqrst", k=length), rng.choices(BIO, k=length)


def echoes(count, seed):
    """Every label repeats the first token, which is soon out of sight."""
    rng = random.Random(seed)
    for first in rng.choices(["up", "down"], k=count):
        length = rng.randrange(6, 12)
        yield [first, *rng.choices("xyz", k=length - 1)], [first] * length


def accuracy(model, sentences):
    pairs = [zip(model.predict(tokens=tokens)["labels"], labels) for tokens, labels in sentences]
    right = [guess == label for pair in pairs for guess, label in pair]
    return sum(right) / len(right)


def taught(model, sentences):
    for tokens, labels in sentences:
        model.learn(tokens=tokens, labels=labels)
    return model


def test_an_untrained_model_finds_nothing_and_an_empty_sentence_is_harmless():
    model = tagger()
    assert model.predict(tokens=["a", {"b": 1}, ""]) == {"labels": ["O", "O", "O"]}
    assert model.learn(tokens=[], labels=[]) == {"labels": []}
    assert model.stats()["progressive_loss"] is model.stats()["progressive_span_f1"] is None
    model.learn(tokens=["a"], labels=[7])
    assert model.predict(tokens=["b", "c"]) == {"labels": ["7", "7"]}


@pytest.mark.parametrize(("roll_in", "roll_out"), list(itertools.product(POLICIES, POLICIES)))
def test_earlier_labels_carry_what_the_window_cannot_see(roll_in, roll_out):
    model = taught(tagger(roll_in=roll_in, roll_out=roll_out), echoes(300, 0))
    assert accuracy(model, echoes(50, 1)) > 0.97


def test_the_independent_classifier_cannot():
    assert accuracy(taught(tagger("independent"), echoes(300, 0)), echoes(50, 1)) < 0.8


def test_a_learned_roll_in_recovers_from_its_own_mistakes():
    """The first token misleads one time in three. After it, only a weak hint says otherwise."""

    def sentences(count, seed):
        rng = random.Random(seed)
        for label, other in rng.choices(["ab", "ba"], k=count):
            hints = [other if rng.random() < 0.3 else label for _ in range(20)]
            yield [{"hint": hint} for hint in hints], [label] * 20

    scores = {
        roll_in: accuracy(taught(tagger(roll_in=roll_in), sentences(400, 0)), sentences(200, 1))
        for roll_in in ("reference", "learned")
    }
    assert scores["learned"] > scores["reference"] + 0.03


@compiled
def fourth_costs(search, sentence, tags, truth):
    search.path = truth.copy()
    search._find_costs(sentence, 3, tags, truth, search.horizon)
    return search.costs


@pytest.mark.parametrize("horizon", [1, 2, 5])
def test_a_cost_is_the_loss_of_the_roll_out(horizon):
    """A policy that repeats its last label turns one wrong label into `horizon` more."""
    model = taught(tagger(roll_out="learned", horizon=horizon), echoes(300, 0))
    model.predict(tokens=["up", *"xyzxyzxy"])
    task, search = (level.layer for level in model._pipeline._stack.levels[:2])
    up = task.labels.names().index("up")
    costs = fourth_costs(search, task.example, task.tags, np.full(9, up))
    assert (costs[up], costs[1 - up]) == (0, 1 + horizon)


@pytest.mark.parametrize(("mixture", "pure"), [(0, "learned"), (1, "reference")])
def test_the_ends_of_a_mixture_are_the_pure_policies(mixture, pure):
    mixed = taught(tagger(roll_in="mixed", roll_out="mixed", mixture=mixture), noise(60))
    plain = taught(tagger(roll_in=pure, roll_out=pure), noise(60))
    assert mixed.stats() == plain.stats()


@pytest.mark.parametrize("name", ["search", "independent"])
def test_output_is_valid_bio_and_stats_are_hamming_loss_and_span_f1(name):
    model, wrong, tokens_seen, right, found, true = tagger(name, span_bonus=0.5), 0, 0, 0, 0, 0
    for number, (tokens, labels) in enumerate(noise(400)):
        weight = 1 + number % 3
        guess = model.learn(tokens=tokens, labels=labels, weight=weight)["labels"]
        for before, label in itertools.pairwise(["O", *guess]):
            assert not label.startswith("I-") or before[1:] == label[1:]
        starts = {start for start, _, _ in spans(labels)}
        valid = ["B" + label[1:] if at in starts else label for at, label in enumerate(labels)]
        misses = sum(a != b for a, b in zip(guess, valid)) if number else len(valid)
        wrong, tokens_seen = wrong + weight * misses, tokens_seen + weight * len(tokens)
        right += weight * len(spans(guess) & spans(labels))
        found, true = found + weight * len(spans(guess)), true + weight * len(spans(labels))
    stats = model.stats()
    assert right > 50
    assert stats["progressive_loss"] == pytest.approx(wrong / tokens_seen)
    assert stats["progressive_span_precision"] == pytest.approx(right / found)
    assert stats["progressive_span_recall"] == pytest.approx(right / true)
    assert stats["progressive_span_f1"] == pytest.approx(2 * right / (found + true))


def test_a_span_may_be_taught_without_its_b():
    tokens = ["in", "New", "York"]
    model = taught(tagger(), [(tokens, ["O", "I-LOC", "I-LOC"])] * 10)
    assert model.predict(tokens=tokens)["labels"] == ["O", "B-LOC", "I-LOC"]


def test_a_span_bonus_finds_more_spans():
    def found(bonus):
        model = taught(tagger(span_bonus=bonus), noise(100))
        return sum(len(spans(model.predict(tokens=t)["labels"])) for t, _ in noise(50, 1))

    assert found(-0.5) < found(0) < found(0.5)


@pytest.mark.parametrize(
    ("letters", "mark"),
    [
        ("abcdefgh", lambda word: word + "ing"),
        ("abcdefgh", lambda word: "un" + word),
        ("abcdefgh", str.title),
        ("абвгдежз", str.title),
        ("абвгдежз", lambda word: word + "ый"),
        ("あいうえお", lambda word: "".join(chr(ord(kana) + 0x60) for kana in word)),
    ],
)
def test_spelling_labels_words_that_were_never_seen(letters, mark):
    def sentences(count, seed):
        rng = random.Random(seed)
        for _ in range(count):
            labels = rng.choices(["plain", "marked"], k=4)
            words = ["".join(rng.choices(letters, k=9)) for _ in labels]
            yield [mark(w) if label == "marked" else w for w, label in zip(words, labels)], labels

    assert accuracy(taught(tagger(), sentences(100, 0)), sentences(30, 1)) > 0.97


@pytest.mark.parametrize(
    ("offset", "wrap"), [*((n, str) for n in (-2, -1, 1, 2)), (-1, dict), (1, dict)]
)
def test_a_token_sees_its_neighbours(offset, wrap):
    def sentences(count, seed):
        rng = random.Random(seed)
        for _ in range(count):
            words = rng.choices("ab", k=6)
            labels = [words[at + offset] if 0 <= at + offset < 6 else "-" for at in range(6)]
            yield [{"kind": word} for word in words] if wrap is dict else words, labels

    assert accuracy(taught(tagger("independent"), sentences(200, 0)), sentences(30, 1)) > 0.97


def test_a_string_is_an_object_with_only_a_word():
    objects = [([{"word": word} for word in tokens], labels) for tokens, labels in noise(30)]
    assert digest(taught(tagger(), objects)) == digest(taught(tagger(), noise(30)))


def test_the_spec_handles_and_crosses_the_fields_of_tokens():
    model = Model({"task": "sequence", "features": {"text": ["gloss"], "crosses": [["*", "*"]]}})
    cases = list(itertools.product([0, 1], [0, 1]))
    for flip, which in cases * 40:
        token = {"gloss": ["ÉTÉ", "HIVER"][which]}
        model.learn({"flip": bool(flip)}, tokens=[token], labels=[flip ^ which])
    for flip, which in cases:
        answer = model.predict({"flip": bool(flip)}, tokens=[{"gloss": ["été", "hiver"][which]}])
        assert answer["labels"] == [str(flip ^ which)]


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"labels": ["O"]}, "/tokens"),
        ({"tokens": ["a"]}, "/labels"),
        ({"tokens": "a b", "labels": ["O", "O"]}, "/tokens"),
        ({"tokens": ["a", "b"], "labels": ["O"]}, "/labels"),
        ({"tokens": ["a", None], "labels": ["O", "O"]}, "/tokens/1"),
        ({"tokens": ["a"], "labels": [""]}, "/labels/0"),
        ({"tokens": ["a"], "labels": ["x" * 257]}, "/labels/0"),
        ({"tokens": ["a", {"n": 1e16}], "labels": ["new", "O"]}, "/tokens/1/n"),
        ({"tokens": [{"n": [1, "a"]}], "labels": ["O"]}, "/tokens/0/n"),
        ({"tokens": ["a"] * 10_001, "labels": ["O"] * 10_001}, "/tokens"),
        ({"tokens": ["a"], "labels": ["O"], "k": 2}, "/k"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(fields, pointer):
    model = taught(tagger(), noise(3))
    before = digest(model)
    with pytest.raises(ExampleError) as caught:
        model.learn(**fields)
    assert (caught.value.pointer, digest(model)) == (pointer, before)


@pytest.mark.parametrize(
    "body",
    [
        {"tokens": [{"a": 1, "b": 2}] * 6},
        {"features": {"a": 1, "b": 2}, "tokens": ["word"] * 11},
    ],
)
def test_limits_count_the_features_of_all_tokens(body):
    pipeline = Pipeline({"task": "sequence"}, Limits(features=10, crossed_features=20))
    assert len(pipeline.parse([json.dumps(body | {"tokens": body["tokens"][1:]}).encode()])) == 1
    with pytest.raises(LimitError):
        pipeline.parse([json.dumps(body).encode()])
