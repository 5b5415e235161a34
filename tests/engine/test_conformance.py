"""What must hold for every layer in the registry."""

import json
import math
from collections import Counter

import pytest

from regretless import Model
from regretless.registry import REGISTRY, load
from tests.engine.streams import COLOURS, IS_RIGHT, digest, every_spec, stream, teach

SPECS = every_spec()
every_layer = pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
BANDITS = {name: spec for name, spec in SPECS.items() if spec["task"] == "bandit"}
every_bandit = pytest.mark.parametrize("spec", BANDITS.values(), ids=BANDITS)


def reverse(value):
    """The same JSON with every object's keys in the opposite order."""
    if isinstance(value, dict):
        return {key: reverse(each) for key, each in reversed(value.items())}
    return [reverse(each) for each in value] if isinstance(value, list) else value


def test_every_layer_is_covered():
    covered = {name for spec in SPECS.values() for name in Model(spec).stack}
    registered = {name for family in REGISTRY.keys() - {"task"} for name in REGISTRY[family]}
    assert registered <= covered


@pytest.mark.parametrize("family", sorted(REGISTRY.keys() - {"task"}))
def test_every_layer_states_its_guarantee_cost_and_source(family):
    for name in REGISTRY[family]:
        text = __import__(load(family, name).__module__, fromlist=["_"]).__doc__
        assert all(f"\n{part}: " in text for part in ("Guarantee", "Cost", "Source")), name


@every_layer
def test_it_learns_and_takes_new_labels_and_features_midway(spec):
    model, colours = teach(Model(spec), 300), [*COLOURS, "mauve"]
    teach(model, 1200, seed=1, colours=colours)
    tests = [asked for asked, _ in stream(spec["task"], 100, seed=2, colours=colours)]
    right = [IS_RIGHT[spec["task"]](model.predict(**a), a["features"]["colour"]) for a in tests]
    assert sum(right) >= 85
    assert model.version == model.stats()["learned"] == 1500


@every_layer
def test_predict_changes_nothing(spec):
    asked_model, quiet_model = Model(spec), Model(spec)
    others = stream(spec["task"], 60, seed=9, colours=[*COLOURS, "unheard of"])
    for (asked, taught), (other, _) in zip(stream(spec["task"], 60), others):
        asked_model.predict(**other)
        asked_model.learn(**asked, **taught)
        quiet_model.learn(**asked, **taught)
    assert digest(asked_model) == digest(quiet_model)


@every_layer
def test_learn_returns_the_earlier_prediction(spec):
    model = Model(spec)
    for seed, colours in enumerate([COLOURS, [*COLOURS, "mauve", "teal"]]):
        for asked, taught in stream(spec["task"], 50, seed, colours):
            assert model.predict(**asked) == model.learn(**asked, **taught)
        model.end_pass()


@every_layer
def test_training_without_answers_gives_the_same_model(spec):
    examples = [asked | taught for asked, taught in stream(spec["task"], 80)]
    answering, silent = Model(spec), Model(spec)
    for example in examples:
        answering.learn(**example)
    pipeline = silent._pipeline
    pipeline.train(pipeline.parse([json.dumps(each).encode() for each in examples]))
    assert digest(answering) == digest(silent)


@every_layer
def test_save_load_and_continue_equals_never_stopping(spec, tmp_path):
    model = teach(Model(spec), 100)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert (loaded.spec, loaded.stats()) == (model.spec, model.stats())
    for asked, taught in stream(spec["task"], 100, seed=1, colours=[*COLOURS, "mauve"]):
        assert loaded.learn(**asked, **taught) == model.learn(**asked, **taught)
    assert digest(loaded) == digest(model)


@every_layer
def test_a_model_that_takes_deltas_equals_the_one_that_learned(spec):
    learner, taker = Model(spec), Model(spec)
    earlier = learner._pipeline.snapshot()
    for seed, colours in enumerate([COLOURS, COLOURS, [*COLOURS, "mauve"]]):
        teach(learner, 60, seed, colours)
        taker._pipeline.apply_delta(learner._pipeline.delta_since(earlier))
        assert digest(taker) == digest(learner) == earlier.digest()
        for asked, _ in stream(spec["task"], 5, seed=7):
            assert taker.predict(**asked) == learner.predict(**asked)
    assert digest(teach(taker, 60, seed=8)) == digest(teach(learner, 60, seed=8))


@every_layer
def test_the_order_of_keys_actions_and_labels_changes_nothing(spec):
    forward, backward = Model(spec), Model(spec)
    for asked, taught in stream(spec["task"], 60):
        example = asked | taught
        turned = reverse(example)
        for field in {"actions", "labels"} & turned.keys() if "tokens" not in turned else ():
            turned[field].reverse()
        assert forward.learn(**example) == backward.learn(**turned)


@every_layer
def test_a_weight_of_zero_teaches_nothing(spec):
    model = teach(Model(spec), 100)
    asked, _ = next(stream(spec["task"], 1, seed=5))
    before = model.predict(**asked)
    for other, taught in stream(spec["task"], 20, seed=6):
        model.learn(**other, **taught, weight=0)
    assert model.predict(**asked) == before


@every_layer
def test_extreme_values_leave_no_nan(spec):
    model, extremes = Model(spec), [0, 1e-300, 1e15, -1e15, 1e-40, 1, 5e-324]
    weights = [1, 1e6, 1e-300, 0, 1e-9]
    for number, (asked, taught) in enumerate(stream(spec["task"], 140)):
        extreme, other = extremes[number % 7], extremes[number // 7 % 7]
        asked["features"] |= {"size": extreme, "vector": [other, extreme]}
        if "reward" in taught:
            asked["actions"][0]["features"]["length"] = extreme
            taught |= {"reward": other, "probability": [1e-300, 1, 1e-9][number % 3]}
        elif "costs" in taught:
            taught["costs"]["red"] = other
        elif spec["task"] == "regression":
            taught["label"] = other
        json.dumps(model.learn(**asked, **taught, weight=weights[number % 5]), allow_nan=False)
    model.end_pass()
    json.dumps([model.predict(**asked), model.stats()], allow_nan=False)
    for name, value in model._pipeline.snapshot().state.items():
        assert not math.isnan(value.sum() if hasattr(value, "sum") else value), name


@every_bandit
def test_probabilities_sum_to_one_and_match_the_frequencies_sampled(spec):
    model, draws = teach(Model(spec), 12), 1500
    asked, _ = next(stream("bandit", 1, seed=3))
    answers = [model.predict(**asked | {"event_id": str(number)}) for number in range(draws)]
    stated = {each["id"]: each["probability"] for each in answers[0]["ranking"]}
    assert sum(stated.values()) == pytest.approx(1, abs=1e-9)
    for answer in answers:
        assert {each["id"]: each["probability"] for each in answer["ranking"]} == stated
        assert answer["probability"] == stated[answer["action"]] > 0
        scores = [each["score"] for each in answer["ranking"][1:]]
        assert scores == sorted(scores, reverse=True)
    counts = Counter(answer["action"] for answer in answers)
    for action, chance in stated.items():
        assert (
            abs(counts[action] - draws * chance) <= 4 * math.sqrt(draws * chance * (1 - chance)) + 1
        )
