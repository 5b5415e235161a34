"""Renaming, retiring and restoring labels, in every task that has them."""

import pytest

from regretless import ExampleError, Model
from regretless.assembly.label_edits import change_label
from regretless.inputs.label_change import Rename, Restore, Retire
from tests.engine.streams import digest, stream, teach

SPECS = {
    "multiclass": {"task": "multiclass"},
    "multilabel": {"task": "multilabel"},
    "plt": {"task": "multilabel", "reduction": "plt"},
    "cost_sensitive": {"task": "cost_sensitive"},
}
every_task = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
RED = {"colour": "red"}


def scores(model, **fields):
    return {each["id"]: each["score"] for each in model.predict(RED, **fields)["labels"]}


def renamed(value, names):
    if isinstance(value, dict):
        return {names.get(key, key): renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [renamed(each, names) for each in value]
    return names.get(value, value)


@every_task
def test_a_renamed_label_keeps_its_learning_and_answers_to_every_name(spec, tmp_path):
    model, twin = teach(Model(spec), 60), teach(Model(spec), 60)
    model.rename_label("red", "rouge")
    model.rename_label("red", "écarlate")
    model.rename_label("green", 7)
    model.save(tmp_path / "model")
    model, names = Model.load(tmp_path / "model"), {"red": "écarlate", "green": "7"}
    assert scores(model) == renamed(scores(twin), names)
    assert list(scores(model, candidates=["red", "rouge", "écarlate"])) == ["écarlate"]

    for number, (asked, taught) in enumerate(stream(spec["task"], 30, 1, ["red", "green", "new"])):
        model.learn(**asked, **renamed(taught, {"red": ["red", "rouge", "écarlate"][number % 3]}))
        twin.learn(**asked, **taught)
    # The order in which an example's labels are learned follows their names.
    assert scores(model) == pytest.approx(renamed(scores(twin), names), abs=0.05)
    assert model.stats()["labels"] == twin.stats()["labels"]

    model.rename_label("rouge", "red")
    assert model.predict(RED)["labels"][0]["id"] == "red"


def test_two_names_of_one_label_count_once():
    twice, once = (teach(Model({"task": "multilabel", "reduction": "pal_n"}), 30) for _ in "12")
    for model, labels in [(twice, ["red", "rouge", "blue"]), (once, ["red", "blue"])]:
        model.rename_label("red", "rouge")
        model.learn(RED, labels=labels)
    assert scores(twice) == pytest.approx(scores(once))
    assert twice.stats() == once.stats()


@every_task
def test_a_retired_label_stays_away_until_it_is_restored(spec, tmp_path):
    model = teach(Model(spec), 100)
    count = model.stats()["labels"]
    model.retire_label("red")
    model.save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    assert len(scores(model, k=2)) == 2
    assert scores(model, candidates=["red"]) == {}
    for asked, taught in stream(spec["task"], 20, seed=1):
        assert "red" not in [each["id"] for each in model.learn(**asked, **taught)["labels"]]
    assert (model.stats()["labels"], model.stats()["labels_retired"]) == (count - 1, 1)
    model.restore_label("red")
    assert "red" in scores(model)


def test_actions_of_a_cost_sensitive_model_follow_their_labels():
    model, twin = (teach(Model(SPECS["cost_sensitive"]), 100) for _ in "12")
    before = scores(model, actions=["red", "green", "blue"])
    model.rename_label("red", "rouge")
    model.retire_label("blue")
    after = scores(model, actions=["rouge", "green", "blue"])
    assert after == {"rouge": before["red"], "green": before["green"]}
    model.learn(RED, actions=["rouge", "green"], costs={"rouge": 9})
    twin.learn(RED, actions=["red", "green"], costs={"red": 9})
    assert scores(model)["rouge"] == scores(twin)["red"] > before["red"]


@pytest.mark.parametrize(
    ("old", "new", "code", "pointer"),
    [
        ("purple", "violet", "unknown_label", "/label"),
        ("red", "green", "label_taken", "/to"),
        ("red", "blue", "label_taken", "/to"),
        ("red", "azure", "label_taken", "/to"),
        ("red", "", "invalid_request", "/to"),
        (None, "rouge", "invalid_request", "/label"),
        ("red", "r" * 257, "limit_exceeded", "/to"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(old, new, code, pointer):
    model = teach(Model(SPECS["multiclass"]), 20)
    model.rename_label("blue", "azure")
    before = digest(model)
    with pytest.raises(ExampleError) as refusal:
        model.rename_label(old, new)
    assert (refusal.value.code, refusal.value.pointer, digest(model)) == (code, pointer, before)


@pytest.mark.parametrize("task", ["multiclass", "binary"])
def test_replaying_a_change_that_cannot_be_made_does_nothing(task):
    model = teach(Model({"task": task}), 20)
    before = digest(model)
    for change in [Rename("red", "green"), Rename("a", "b"), Retire("a"), Restore("a")]:
        assert change_label(model._pipeline, change) is False
    assert digest(model) == before
    with pytest.raises(ExampleError):
        model.retire_label("a")
