"""The library's API: specs, refusals, answers and model files."""

import doctest
import math
import struct

import pytest

import regretless.model
from regretless import ExampleError, Model, ModelFileError, SpecError
from regretless.assembly.pipeline import Pipeline
from regretless.assembly.spec import complete, keeps_learning
from regretless.errors import NewerFormatError
from regretless.registry import REGISTRY
from regretless.saving.model_file import Snapshot
from tests.engine.streams import stream, teach

LINEAR = {"task": "bandit", "learner": "linear"}
CHOICE = {"actions": ["a", "b"], "action": "a", "probability": 0.5, "reward": 1}


def test_the_example_in_the_docstring():
    assert doctest.testmod(regretless.model) == (0, 3)


@pytest.mark.parametrize("task", REGISTRY["task"])
def test_a_completed_spec_is_complete(task):
    spec = complete({"task": task})
    assert complete(spec) == spec
    assert spec["features"]["hashing"] == 2


@pytest.mark.parametrize(
    ("spec", "pointer", "words"),
    [
        ({}, "/task", "choose one of"),
        ({"task": "bandits"}, "/task", "did you mean `bandit`"),
        ({"task": "binary", "explore": "squarecb"}, "/explore", "not known here"),
        ({"task": "bandit", "reduction": "oaa"}, "/reduction", "`mtr`"),
        ({"task": "bandit", "learner": {"name": "linear", "rat": 1}}, "/learner/rat", "`rate`"),
        ({"task": "bandit", "learner": {"name": "linear", "rate": 0}}, "/learner/rate", "> 0"),
        (LINEAR | {"explore": {"name": "squarecb", "gamma": math.nan}}, "/explore/gamma", ""),
        (
            {"task": "bandit", "learner": {"name": "linear", "loss": "logistic"}},
            "/learner",
            "[0, 1]",
        ),
        ({"task": "binary", "features": {"crosses": [["a"]]}}, "/features/crosses/0", "length"),
        (
            {"task": "binary", "features": {"text": ["a"], "categorical": ["a"]}},
            "/features",
            "both",
        ),
        ({"task": "binary", "seed": -1}, "/seed", ">= 0"),
    ],
)
def test_a_bad_spec_is_refused_with_the_cause(spec, pointer, words):
    with pytest.raises(SpecError) as raised:
        complete(spec)
    assert raised.value.pointer == pointer
    assert words in raised.value.detail


def test_only_an_explorers_parameters_change_on_a_live_model():
    def spec(epsilon, **more):
        return complete(LINEAR | {"explore": {"name": "epsilon_greedy", "epsilon": epsilon}} | more)

    assert not keeps_learning(spec(0.1), spec(0.1, seed=1))
    model = teach(Model(spec(0.1)), 100)
    model._pipeline.retune(spec(0.6))
    asked, _ = next(stream("bandit", 1))
    chances = sorted(each["probability"] for each in model.predict(**asked)["ranking"])
    assert (chances, model.version) == (pytest.approx([0.2, 0.2, 0.6]), 100)


def test_naming_a_further_field_keeps_what_was_learned():
    def spec(**features):
        return complete({"task": "multiclass", "features": features})

    first = spec(text=["title"], crosses=[["a", "b"]])
    wider = spec(text=["title", "body"], categorical=["zip"], crosses=[["b", "a"], ["a", "c"]])
    assert keeps_learning(first, wider)
    for other in (spec(text=["title"]), spec(categorical=["title"], crosses=[["a", "b"]])):
        assert not keeps_learning(first, other)
    model = teach(Model(first), 100)
    asked, _ = next(stream("multiclass", 1))
    before = model.predict(**asked)
    model._pipeline.retune(wider)
    assert model.predict(**asked) == before
    for _ in range(5):
        model.learn({"body": "REFUND"}, label="billing")
    assert model.predict({"body": "refund!"})["label"] == "billing", "it is read as text"


@pytest.mark.parametrize(
    ("task", "example", "pointer"),
    [
        ("bandit", CHOICE | {"actions": []}, "/actions"),
        ("bandit", CHOICE | {"actions": ["a", 7, "7"]}, "/actions/2"),
        ("bandit", CHOICE | {"action": "c"}, "/action"),
        ("bandit", CHOICE | {"exclude": ["a", "b"]}, "/exclude"),
        ("bandit", CHOICE | {"probability": 0}, "/probability"),
        ("bandit", CHOICE | {"reward": math.inf}, "/reward"),
        ("bandit", CHOICE | {"weight": 1e7}, "/weight"),
        ("bandit", CHOICE | {"label": "a"}, "/label"),
        ("bandit", CHOICE | {"rewrad": 1}, "/rewrad"),
        ("bandit", CHOICE | {"features": {"a": [1, math.nan]}}, "/features/a/1"),
        ("binary", {"label": 1}, "/label"),
        ("regression", {"label": True}, "/label"),
        ("regression", {"label": 1e16}, "/label"),
        ("multiclass", {}, "/label"),
        ("multiclass", {"label": 1.5}, "/label"),
        ("multilabel", {"labels": ["x" * 300]}, "/labels/0"),
        ("cost_sensitive", {"costs": {}}, "/costs"),
        ("cost_sensitive", {"costs": {"c": 1}, "actions": ["a"]}, "/costs/c"),
    ],
)
def test_a_bad_example_is_refused_and_changes_nothing(task, example, pointer):
    model = teach(Model({"task": task, "learner": "linear"}), 5)
    before = model._pipeline.snapshot().digest()
    with pytest.raises(ExampleError) as raised:
        model.learn(**example)
    assert raised.value.pointer == pointer
    assert model._pipeline.snapshot().digest() == before


def test_label_answers():
    model = Model({"task": "multiclass"})
    assert model.predict() == {"label": None, "labels": []}
    for label in [*range(7), "7"] * 40:
        model.learn({"x": str(label)}, label=label)

    def ids(**fields):
        return [each["id"] for each in model.predict({"x": "7"}, **fields)["labels"]]

    assert (len(ids()), len(ids(k=100)), ids(k=1), ids(threshold=0.5)) == (5, 8, ["7"], ["7"])
    assert ids(candidates=[2, 7, "unknown"]) == ["7", "2"]


def test_costs_generalise_through_action_features_to_an_action_never_seen():
    model = Model({"task": "cost_sensitive"})
    for number in range(300):
        sizes = {f"{number}-{size}": size for size in (number % 5, 5 + number % 4)}
        actions = [{"id": name, "features": {"size": size}} for name, size in sizes.items()]
        model.learn(actions=actions, costs={name: size / 10 for name, size in sizes.items()})
    actions = [{"id": name, "features": {"size": len(name)}} for name in ("largest", "s", "mean")]
    assert [each["id"] for each in model.predict(actions=actions)["labels"]] == [
        "s",
        "mean",
        "largest",
    ]


def test_an_excluded_action_is_ranked_with_no_chance():
    answer = Model(LINEAR).predict(actions=["a", "b", "c"], exclude=["a", "gone"])
    chances = {each["id"]: each["probability"] for each in answer["ranking"]}
    assert chances == pytest.approx({"a": 0, "b": 0.5, "c": 0.5})


def test_a_damaged_newer_or_huge_model_file_is_refused():
    data = teach(Model(LINEAR), 50)._pipeline.snapshot().to_bytes()
    for damaged in (
        b"",
        b"not a model" * 9,
        data[:-1],
        data[:99] + bytes([data[99] ^ 1]) + data[100:],
    ):
        with pytest.raises(ModelFileError):
            Pipeline.from_bytes(damaged)
    with pytest.raises(NewerFormatError, match="upgrade"):
        Pipeline.from_bytes(data[:8] + struct.pack("<I", 99) + data[12:])
    with pytest.raises(ModelFileError, match="more than 100 bytes"):
        Pipeline.from_bytes(data, max_bytes=100)


@pytest.mark.parametrize(
    ("field", "spoil"),
    [
        ("stripes.table", lambda table: table[:3]),
        ("stripes.table", lambda table: table.astype("<i8")),
        ("stripes.width", lambda width: 1000 * width),
        ("stripes.index.slots", lambda slots: slots[:-1]),
        ("stripes.index.slots", lambda slots: slots | 1),
        ("stripes.index.count", lambda count: -1),
        ("labels.count", lambda count: count + 1),
        ("labels.text", lambda text: text[:1]),
        ("labels.offsets", lambda offsets: 7),
        ("learned", str),
    ],
)
def test_a_model_file_whose_parts_do_not_fit_is_refused(field, spoil):
    snapshot = teach(Model({"task": "multiclass"}), 20)._pipeline.snapshot()
    name = next(name for name in snapshot.state if name.endswith(field))
    spoiled = Snapshot(snapshot.spec, snapshot.state | {name: spoil(snapshot.state[name])})
    with pytest.raises(ModelFileError, match="does not fit"):
        Pipeline.from_bytes(spoiled.to_bytes())
