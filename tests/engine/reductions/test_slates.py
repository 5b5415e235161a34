"""Slates: distinct actions, conditional probabilities, baselines, and learning slot by slot."""

import itertools
import json
import random
from collections import Counter

import msgspec
import pytest

from regretless import Model
from regretless.errors import ExampleError
from regretless.features.training import Observation, TrainingExample, add_labels
from regretless.inputs.requests import PredictRequest
from tests.engine.streams import COLOURS, digest, teach

DEFAULT, LINEAR = {"task": "bandit"}, {"task": "bandit", "learner": "linear"}
both_learners = pytest.mark.parametrize("spec", [DEFAULT, LINEAR], ids=["default", "linear"])
ACTIONS = [*COLOURS, "mauve", "teal"]


def choice(model, features=None, **fields):
    """What the engine chose, before it is worded."""
    body = json.dumps({"features": features, **fields}).encode()
    request = msgspec.json.decode(body, type=PredictRequest)
    return model._pipeline.choose(model._pipeline.parse([body], [request]))[0]


def lessons(answer):
    """For each slot of an answer, the fields that learn it, but for the reward."""
    shown = [slot["action"] for slot in answer["slots"]]
    return [
        {"slot": slot["id"], "earlier": shown[:place], "action": slot["action"]}
        | {"probability": slot["probability"]}
        for place, slot in enumerate(answer["slots"])
    ]


@both_learners
def test_a_count_gives_distinct_actions_and_the_first_slot_is_the_headline(spec):
    answer = Model(spec).predict(actions=ACTIONS, exclude=["teal"], slots=3)
    slots = answer["slots"]
    assert [slot["id"] for slot in slots] == ["0", "1", "2"]
    assert len({slot["action"] for slot in slots} - {"teal"}) == 3
    assert [slot["probability"] for slot in slots] == pytest.approx([1 / 4, 1 / 3, 1 / 2])
    assert (answer["action"], answer["probability"]) == (
        slots[0]["action"],
        slots[0]["probability"],
    )
    ranked = {each["id"]: each["probability"] for each in answer["ranking"]}
    assert ranked == dict.fromkeys(ACTIONS, 1 / 4) | {"teal": 0}
    assert slots[0].keys() == {"id", "action", "probability"}


@both_learners
def test_an_observation_teaches_what_the_same_fields_in_the_body_do(spec):
    told, observing, rng = Model(spec), Model(spec), random.Random(2)
    examples = []
    for number in range(60):
        asked = {"features": {"n": number % 4}, "actions": [*ACTIONS, 7, "é"], "exclude": ["red"]}
        asked |= rng.choice([{}, {"slots": 3}, {"slots": [{"id": "top"}, {"id": 5}]}])
        answer = told.predict(**asked)
        plain = [{name: answer[name] for name in ("action", "probability")}]
        for label in lessons(answer) if "slots" in asked else plain:
            reward, weight = rng.random(), rng.choice([None, 2])
            told.learn(**asked, **label, reward=reward, weight=weight)
            taken = label["action"], label["probability"], reward, label.get("earlier", ())
            examples.append(
                TrainingExample(json.dumps(asked).encode(), Observation(*taken), weight)
            )
    batch = observing._pipeline.parse([example.body for example in examples])
    add_labels(batch, examples)
    observing._pipeline.train(batch)
    assert digest(observing) == digest(told)


def test_a_slate_is_drawn_as_often_as_its_probabilities_multiply_to():
    model, draws = teach(Model(LINEAR | {"explore": "softmax"}), 12), 3000
    counts, stated = Counter(), {}
    for number in range(draws):
        asked = {"actions": COLOURS, "slots": 2, "event_id": str(number)}
        first, second = model.predict({"colour": "red"}, **asked)["slots"]
        pair, chance = (first["action"], second["action"]), first["probability"]
        assert (
            stated.setdefault(pair, chance * second["probability"])
            == chance * second["probability"]
        )
        counts[pair] += 1
    assert sum(stated.values()) == pytest.approx(1)
    for pair, chance in stated.items():
        assert abs(counts[pair] - draws * chance) <= 4 * (draws * chance) ** 0.5


def test_exclusions_are_refused_or_filled_exactly_as_brute_force_says():
    model, rng, outcomes = Model(LINEAR), random.Random(0), Counter()
    for _ in range(600):
        actions = rng.sample("abcdef", rng.randint(2, 6))
        exclude = rng.sample(actions, rng.randint(0, 1))
        barred = [rng.sample("abcdefz", rng.randint(0, 5)) for _ in range(rng.randint(1, 5))]
        asked = {"actions": actions, "exclude": exclude}
        asked["slots"] = [{"id": place, "exclude": each} for place, each in enumerate(barred)]
        # In the request's order, so the first is the baseline.
        possible = [
            slate
            for slate in itertools.permutations(actions, len(barred))
            if all(action not in each + exclude for action, each in zip(slate, barred))
        ]
        outcomes[bool(possible)] += 1
        if not possible:
            with pytest.raises(ExampleError, match="slot"):
                model.predict(**asked)
            continue
        answer, chosen = model.predict(**asked), choice(model, **asked)
        assert tuple(slot.baseline for slot in chosen.picks) == possible[0]
        for place, slot in enumerate(chosen.picks):
            distribution = chosen.distribution_of(slot)
            assert distribution.keys() == {slate[place] for slate in possible}
            assert sum(distribution.values()) == pytest.approx(1)
            assert distribution[slot.action] == slot.probability > 0
            possible = [slate for slate in possible if slate[place] == slot.action]
        model.learn(**asked, **rng.choice(lessons(answer)), reward=rng.random())
    assert min(outcomes.values()) > 100


@both_learners
def test_learning_a_slot_returns_that_slots_earlier_prediction(spec):
    model, rng = teach(Model(spec), 30), random.Random(1)
    slots = [{"id": "top", "features": {"size": 2}}, {"id": 7, "exclude": ["red"]}, {"id": "side"}]
    for number in range(30):
        asked = {"actions": ACTIONS, "slots": slots, "event_id": str(number)}
        answer, place = model.predict({"colour": "red"}, **asked), number % 3
        chosen = choice(model, {"colour": "red"}, **asked)
        distribution = chosen.distribution_of(chosen.picks[place])
        learned = model.learn(
            {"colour": "red"}, **asked, **lessons(answer)[place], reward=rng.random()
        )
        slot = answer["slots"][place]
        assert (learned["action"], learned["probability"]) == (slot["action"], slot["probability"])
        ranked = {each["id"]: each["probability"] for each in learned["ranking"]}
        assert ranked == dict.fromkeys(ACTIONS, 0) | distribution
        assert "slots" not in learned


@both_learners
@pytest.mark.parametrize("by", ["position", "features"])
def test_each_slot_learns_its_own_best_action_in_any_order(spec, by):
    model, rng, best = Model(spec), random.Random(2), {"wide": "teal", "narrow": "red"}
    right = []
    for number in range(500):
        shapes = rng.sample(list(best), 2) if by == "features" else list(best)
        slots = [{"id": i, "features": {"shape": each}} for i, each in enumerate(shapes)]
        asked = {"actions": ACTIONS, "slots": slots if by == "features" else 2}
        seen = list(zip(shapes, lessons(model.predict(**asked, event_id=str(number)))))
        for shape, lesson in rng.sample(seen, rng.randint(1, 2)):
            right.append(lesson["action"] == best[shape])
            model.learn(**asked, **lesson, reward=float(right[-1]))
    assert sum(right[-100:]) >= 85


def test_a_count_is_its_list_and_a_spliced_body_trains_as_learn_does():
    spec = LINEAR | {"features": {"crosses": [["colour", "colour"]]}}
    answering, silent, bodies = Model(spec), Model(spec), []
    asked = {"features": {"colour": "red"}, "actions": list(range(14))}
    stored = json.dumps(asked | {"slots": 12})
    for place, lesson in enumerate(lessons(answering.predict(**asked, slots=12))):
        slots = [{"id": each} for each in range(12)]
        answering.learn(**asked, slots=slots, **lesson | {"slot": place}, reward=place % 3)
        bodies.append(f"{stored[:-1]},{json.dumps(lesson | {'reward': place % 3})[1:]}".encode())
    silent._pipeline.train(silent._pipeline.parse(bodies))
    assert digest(answering) == digest(silent)


def test_a_mixed_batch_answers_as_its_items_do_alone_whatever_the_order_of_actions():
    model = teach(Model(LINEAR), 20)
    before, slots = digest(model), [2, None, [{"id": "x", "exclude": ["red"]}], 3]
    items = [
        {"actions": ACTIONS[: 3 + number % 3], "slots": slots[number % 4], "event_id": str(number)}
        for number in range(12)
    ]
    bodies = [json.dumps(item).encode() for item in items]
    requests = [msgspec.json.decode(body, type=PredictRequest) for body in bodies]
    answers = model._pipeline.predict(model._pipeline.parse(bodies, requests))
    assert answers == [model.predict(**item | {"actions": item["actions"][::-1]}) for item in items]
    assert digest(model) == before


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"slots": 0}, "/slots"),
        ({"slots": []}, "/slots"),
        ({"slots": 4}, "/slots"),
        ({"slots": [{"id": 1}, {"id": "1"}]}, "/slots/1/id"),
        ({"slots": [{"id": 0}, {"id": 1, "exclude": COLOURS}]}, "/slots/1"),
        ({"slots": [{"id": 0}, {"id": 1, "exclude": ["x" * 300]}]}, "/slots/1/exclude"),
        ({"slots": [{"id": 0}, {"id": 1, "features": {"a": 1e99}}]}, "/slots/1/features/a"),
        ({"slots": None}, "/slot"),
        ({"slot": None}, "/slot"),
        ({"slot": "9"}, "/slot"),
        ({"earlier": []}, "/earlier"),
        ({"earlier": ["pink"]}, "/earlier/0"),
        ({"earlier": ["red"]}, "/action"),
        ({"slots": [{"id": 0}, {"id": 1, "exclude": ["red"]}]}, "/action"),
        ({"slots": [{"id": 0}, {"id": 1}, {"id": 2, "exclude": ["green"]}]}, "/action"),
    ],
)
def test_a_slot_that_cannot_have_been_shown_is_refused(fields, pointer):
    model = Model(LINEAR)
    lesson = {"slots": 2, "slot": 1, "earlier": ["blue"], "action": "red"}
    with pytest.raises(ExampleError) as caught:
        model.learn(actions=COLOURS, probability=0.5, reward=1, **lesson | fields)
    assert (caught.value.pointer, model.version) == (pointer, 0)


def test_other_tasks_refuse_slots():
    with pytest.raises(ExampleError, match="takes no `slots`"):
        Model({"task": "binary"}).predict(slots=2)
