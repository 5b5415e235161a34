"""Items and histories are stored exactly, within their limits."""

import random

import numpy as np
import pytest

from regretless import ExampleError, Model, SpecError
from regretless.catalogue.attributes import key_of
from tests.engine.catalogue.shops import candidates, digest, like, shop, signals, visit


def figures(model, *names):
    return [model.stats()["catalogue"][name] for name in names]


def test_items_are_added_replaced_and_removed():
    model = shop(3)
    model.catalogue.update([{"id": "1", "features": {"size": "a\nb"}}, {"id": "é"}], remove=[0, 9])
    assert list(model.catalogue) == [
        {"id": "1", "features": {"size": "a\nb"}},
        {"id": "2", "features": {"aisle": "a2"}},
        {"id": "é", "features": {}},
    ]
    assert (model.catalogue.get(0), model.catalogue.get(2)["id"]) == (None, "2")
    assert {each["id"] for each in model.predict()["ranking"]} == {"1", "2", "é"}


@pytest.mark.parametrize(
    ("item", "pointer"),
    [
        ({"features": {}}, "/id"),
        ({"id": "x" * 257}, "/id"),
        ({"id": "gone"}, "/id"),
        ({"id": "x", "price": 4}, "/price"),
        ({"id": "x", "features": [1]}, "/features"),
        ({"id": "x", "features": {"retrieval": 1}}, "/features/retrieval"),
        ({"id": "x", "features": {"sizes": [1, "large"]}}, "/features/sizes"),
        ({"id": "x", "features": {"price": 1e16}}, "/features/price"),
        ({"id": "x", "features": {"text": "x" * 20_000}}, ""),
        ({"id": "x", "features": {"vector": [1] * 2000}}, "/features"),
    ],
)
def test_a_bad_item_is_named_and_changes_nothing(item, pointer):
    before = digest(model := shop(3))
    with pytest.raises(ExampleError) as refusal:
        model.catalogue.update([{"id": "good"}, item], remove=["gone"])
    assert refusal.value.pointer.startswith(f"/items/1{pointer}")
    assert digest(model) == before


@pytest.mark.parametrize(
    ("catalogue", "pointer"),
    [(True, ""), ({"skip": "seen"}, "/skip"), ({"limits": {"items": 0}}, "/limits/items")],
)
def test_bad_settings_are_refused(catalogue, pointer):
    with pytest.raises(SpecError) as refusal:
        Model({"task": "bandit", "catalogue": catalogue})
    assert refusal.value.pointer == f"/catalogue{pointer}"


def test_a_model_without_one_says_so():
    model = Model({"task": "bandit"})
    assert "catalogue" not in model.spec
    with pytest.raises(SpecError, match="add"):
        model.catalogue.update([{"id": 1}])
    with pytest.raises(ExampleError):
        model.predict(actions=["a"], filter={"size": 1})


def test_items_and_bytes_past_their_limits_are_refused():
    model = shop(5, limits={"items": 5, "bytes": 200})
    with pytest.raises(ExampleError, match=r"catalogue\.limits\.items"):
        model.catalogue.update([{"id": "more"}])
    with pytest.raises(ExampleError, match=r"catalogue\.limits\.bytes"):
        model.catalogue.update([{"id": 0, "features": {"text": "x" * 200}}])
    model.catalogue.update([{"id": "more"}], remove=[0])
    assert figures(model, "items") == [5]


def test_a_history_keeps_the_latest_likes_whatever_order_they_come_in():
    model = shop(10, skip="liked", limits={"history": 3})
    for item in (5, 9, 1, 7, 2, 9):
        like(model, "ada", item, time=1000 * item)
    assert set(range(10)) - candidates(model, subject="ada") == {5, 7, 9}


@pytest.mark.parametrize("limits", [{"subjects": 20}, {"interactions": 40}])
def test_idle_subjects_give_way(limits):
    model = shop(10, skip="liked", limits=limits)
    for subject in range(200):
        like(model, subject, 3, 4)
        like(model, "regular", 1, 2, time=1000 * subject)
    assert figures(model, "subjects", "interactions") == [20, 40]
    assert figures(model, "evicted_subjects") >= [181]
    assert candidates(model, subject="regular").isdisjoint({1, 2})
    assert len(candidates(model, subject=0)) == 10


def test_likes_of_items_that_are_never_listed_take_bounded_room():
    model = shop(5, skip="liked", limits={"items": 10})
    like(model, "ada", 1, *range(100, 400))
    assert model.catalogue._stored._contents.items.rows.end < 20
    assert candidates(model, subject="ada") == {0, 2, 3, 4}


def test_a_like_counts_before_its_item_is_listed_and_after_it_comes_back():
    model = shop(3, skip="liked")
    like(model, "ada", 1, 7)
    model.catalogue.update(remove=[1])
    model.catalogue.update([{"id": 1}, {"id": 7}])
    assert candidates(model, subject="ada") == {0, 2}


def test_repeating_interactions_changes_nothing():
    like(model := shop(), "ada", 1, 2, 3, time=5000)
    before = digest(model)
    like(model, "ada", 1, 2, 3, time=5000)
    assert digest(model) == before


def test_an_erased_subject_leaves_no_trace_in_retrieval():
    model, control = shop(), shop()
    for each in (model, control):
        like(each, "bob", 1, 2)
        like(each, "eve", 1, 3)
    like(model, "ada", 1, 2, 77)
    assert signals(model, 77, subject="bob") != signals(control, 77, subject="bob")
    model.catalogue.erase("ada")
    for item in (1, 2, 3, 77):
        assert signals(model, item, subject="bob") == signals(control, item, subject="bob")
    arrays = model.catalogue._stored.snapshot().state.values()
    assert not any(key_of("ada") in np.ravel(each).tolist() for each in arrays)


def test_the_default_baseline_stays_in_order_of_popularity():
    rng, model = random.Random(0), shop(40)
    fans, listed = [set() for _ in range(40)], set(range(40))
    for _ in range(1500):
        item, subject, lot = int(40 * rng.random() ** 2), rng.randrange(60), rng.random()
        if lot < 0.03:
            model.catalogue.erase(subject)
            fans = [each - {subject} for each in fans]
        elif lot < 0.08:
            model.catalogue.update(remove=[item])
            listed.discard(item)
        elif lot < 0.25:
            model.catalogue.update([{"id": item}])
            listed.add(item)
        else:
            like(model, subject, item)
            fans[item].add(subject)
    counts = [len(fans[int(each["id"])]) for each in model.predict()["actions"]]
    assert counts == sorted((len(fans[item]) for item in listed), reverse=True)


def test_a_loaded_model_goes_on_as_if_it_had_never_stopped(tmp_path):
    def play(model, first):
        return [
            visit(model, lambda item: item % 7 == 0, subject=number % 9, event_id=str(number))
            for number in range(first, first + 30)
        ]

    play(model := shop(skip="shown"), 0)
    model.save(tmp_path / "model")
    loaded, before = Model.load(tmp_path / "model"), digest(model)
    model.predict(subject=1, filter={"aisle": "a1"})
    assert digest(loaded) == digest(model) == before
    assert play(loaded, 30) == play(model, 30)
    assert (digest(loaded), loaded.stats()) == (digest(model), model.stats())
