"""Filters, exclusions and `skip` are exact, and leave no eligible item out of reach."""

import random

import pytest

from regretless import ExampleError
from tests.engine.catalogue.shops import candidates, like, shop, visit

COLOURS = ["red", "dark red", "blue", "5"]


def random_features(rng):
    features = {
        "colour": rng.choice([*COLOURS, 5]),
        "tags": rng.sample("abcdefgh", rng.randrange(3)),
        "price": rng.choice([rng.randrange(-3, 9), 5 + rng.random() / 1000, -0.0]),
        "size": {"eu": rng.sample(range(36, 46), 2)},
        "sale": rng.random() < 0.3,
    }
    return {name: value for name, value in features.items() if rng.random() < 0.9}


def random_filter(rng):
    every = {
        "colour": rng.choice([*COLOURS, 5, ["red", 5]]),
        "tags": rng.choice(["a", ["b", "c"]]),
        "price": rng.choice([0, 5, {"max": 5}, {"min": -1, "max": 5.0005}, {"min": 5.0002}]),
        "size.eu": rng.choice([40, [36, 37], {"min": 44}]),
        "sale": rng.random() < 0.5,
    }
    return {name: every[name] for name in rng.sample(sorted(every), rng.randint(1, 3))}


def passes(features, conditions):
    def listed(value):
        return value if isinstance(value, list) else [value]

    def meets(value, wanted):
        if not isinstance(wanted, dict):
            return value == wanted
        return value is not None and wanted.get("min", -99) <= value <= wanted.get("max", 99)

    flat = features | {"size.eu": features.get("size", {}).get("eu")}
    return all(
        any(meets(value, each) for value in listed(flat.get(name)) for each in listed(wanted))
        for name, wanted in conditions.items()
    )


def test_a_filter_gives_just_what_passes_while_items_change():
    rng, model, items = random.Random(0), shop(0, candidates=400), {}
    for _ in range(150):
        changed = {rng.randrange(400): random_features(rng) for _ in range(60)}
        removed = set(rng.sample(range(400), 10)) - changed.keys()
        model.catalogue.update(
            [{"id": each, "features": own} for each, own in changed.items()], remove=removed
        )
        items = {each: own for each, own in (items | changed).items() if each not in removed}
        conditions, excluded = random_filter(rng), rng.sample(range(400), 20)
        wanted = {each for each, own in items.items() if passes(own, conditions)} - {*excluded}
        if wanted:
            assert candidates(model, filter=conditions, exclude=excluded) == wanted
        else:
            with pytest.raises(ExampleError, match="no item is left"):
                model.predict(filter=conditions, exclude=excluded)


def test_two_wide_conditions_that_leave_twenty_find_them_all():
    rare = set(range(50_001, 60_000, 500))
    model = shop(
        60_000, lambda number: {"odd": number % 2, "even": number % 2 == 0 or number in rare}
    )
    for _ in range(2):
        assert candidates(model, filter={"odd": 1, "even": True}) == rare
    model.catalogue.update([{"id": 1, "features": {"odd": 1, "even": True}}], remove=[50_001])
    assert candidates(model, filter={"odd": 1, "even": True}) == rare - {50_001} | {1}


@pytest.mark.parametrize(
    ("asked", "pointer"),
    [
        ({"filter": {"aisle": "a1", "colour": "red"}}, "/filter/colour"),
        ({"filter": {"aisle": []}}, "/filter/aisle"),
        ({"filter": {"aisle": None}}, "/filter/aisle"),
        ({"filter": {"aisle": {"above": 1}}}, "/filter/aisle"),
        ({"filter": {"aisle": {"min": "a"}}}, "/filter/aisle/min"),
        ({"filter": {"aisle": {"min": 2, "max": 1}}}, "/filter/aisle"),
        ({"filter": {"aisle": list(range(1001))}}, "/filter/aisle"),
        ({"filter": {"aisle": "a1"}, "actions": [1]}, "/filter"),
        ({"filter": {"aisle": "a1"}, "slots": 3}, "/slots"),
        ({"exclude": list(range(20))}, "/exclude"),
    ],
)
def test_a_refusal_points_at_its_cause(asked, pointer):
    with pytest.raises(ExampleError) as refusal:
        shop(20).predict(**asked)
    assert refusal.value.pointer == pointer


@pytest.mark.parametrize(("skip", "left"), [("none", 20), ("liked", 18), ("shown", 15)])
def test_skip_leaves_out_what_the_subject_liked_or_saw(skip, left):
    like(model := shop(20, skip=skip), "ada", 0)
    clicks = iter([1, 0, 0, 0])
    visit(model, lambda _: next(clicks), subject="ada", exclude=[0])
    assert len(candidates(model, subject="ada")) == left
    assert len(candidates(model, subject="bob")) == len(candidates(model)) == 20


def test_a_subject_can_page_through_the_whole_catalogue():
    model = shop(300, skip="shown", candidates=5)
    shown = [item for _ in range(30) for item in visit(model, bool, 10, subject="ada")]
    assert sorted(shown) == list(range(300))
    with pytest.raises(ExampleError, match="skip: shown"):
        model.predict(subject="ada")


def test_the_baseline_leads_the_candidates_as_far_as_it_is_eligible():
    like(model := shop(), "ada", 5)
    page = model.predict(slots=3, baseline=[150, "unknown", 7, 99], exclude=[7])
    assert [each["id"] for each in page["actions"][:3]] == ["150", "99", "5"]


def test_bare_ids_get_their_stored_features():
    own = {"id": "2", "features": {"aisle": "mine"}}
    stored, given, unknown = shop().predict(actions=[1, own, "new"])["actions"]
    assert (stored["features"]["aisle"], given, unknown) == ("a1", own, "new")
