"""The multiclass reductions: the paper's examples, known optima, and what all of them promise."""

import json
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from regretless import Model, SpecError
from regretless.reductions.multiclass.tournament import Tournament
from regretless.registry import REGISTRY

every_reduction = pytest.mark.parametrize("reduction", REGISTRY["multiclass"])


def taught(reduction, examples, task="multiclass", **spec):
    model = Model({"task": task, "reduction": reduction, **spec})
    field = "label" if task == "multiclass" else "costs"
    bodies = [json.dumps({"features": x, field: y}).encode() for x, y in examples]
    model._pipeline.train(model._pipeline.parse(bodies))
    return model


def noise(chances, count=8000):
    """Labels that no feature explains. They first arrive in the order given."""
    drawn = random.Random(0).choices(list(chances), list(chances.values()), k=count)
    return [({}, label) for label in [*chances, *drawn]]


def guesses(model, count=300):
    """The share of each answer, over questions that differ only in a feature never seen."""
    answers = Counter(model.predict({"id": f"q{number}"})["label"] for number in range(count))
    return {label: times / count for label, times in answers.items()}


def clusters(classes, count, seed=0):
    centres, rng = np.random.default_rng(0).normal(size=(classes, 16)), np.random.default_rng(seed)
    return [
        ({"x": rng.normal(centres[label], 0.2).tolist()}, str(label))
        for label in rng.integers(classes, size=count)
    ]


def error(model, examples):
    return np.mean([model.predict(x, k=1)["label"] != y for x, y in examples])


def ids(answer):
    return [each["id"] for each in answer["labels"]]


def scores(answer):
    return {each["id"]: each["score"] for each in answer["labels"]}


def test_three_classes_on_a_line_defeat_one_against_all_but_not_all_pairs():
    rng = random.Random(0)
    line = [
        ({"x": label + rng.uniform(-0.2, 0.2)}, str(label))
        for label in rng.choices([1, 2, 3], k=6000)
    ]
    errors = {
        reduction: error(taught(reduction, line), line[:300])
        for reduction in ("oaa_binary", "all_pairs", "softmax")
    }
    # No line parts class 2 from the others, so on its third of the examples the answer is a guess.
    assert errors["oaa_binary"] == pytest.approx(1 / 3 * 2 / 3, abs=0.06)
    assert errors["all_pairs"] == errors["softmax"] == 0


def test_under_noise_the_binary_form_guesses_and_the_regression_form_does_not():
    examples = noise({"b": 0.29, "a": 0.42, "c": 0.29})
    assert guesses(taught("oaa", examples)) == {"a": 1}
    even = dict.fromkeys("abc", 1 / 3)
    assert guesses(taught("oaa_binary", examples)) == pytest.approx(even, abs=0.09)


def test_weighting_lets_a_class_with_less_than_half_say_yes():
    examples = noise({"a": 0.44} | dict.fromkeys("bcdefghi", 0.07))
    assert guesses(taught("oaa_binary", examples))["a"] < 0.25
    assert guesses(taught("oaa_weighted", examples)) == {"a": 1}


@pytest.mark.parametrize(
    "reduction", ["oaa", "softmax", "all_pairs", "ecoc", "filter_tree", "ect", "recall_tree"]
)
def test_a_consistent_reduction_finds_the_likeliest_class_in_the_less_likely_half(reduction):
    model = taught(reduction, noise({"a": 0.28, "b": 0.28, "c": 0.43, "d": 0.01}, 30000))
    assert model.predict({})["label"] == "c"


@pytest.mark.parametrize("reduction", ["oaa", "softmax", "ecoc", "recall_tree"])
def test_scores_converge_to_the_probabilities(reduction):
    chances = {"a": 0.1, "b": 0.6, "c": 0.25, "d": 0.05}
    answer = taught(reduction, noise(chances, 30000)).predict({})
    assert scores(answer) == pytest.approx(chances, abs=0.06)


@every_reduction
def test_k_and_candidates(reduction):
    model = taught(reduction, clusters(70, 1500))
    for features, _ in clusters(70, 5, seed=1):
        everything = model.predict(features, k=100)
        assert sorted(ids(everything), key=int) == [str(label) for label in range(70)]
        assert sorted(scores(everything).values(), reverse=True) == [*scores(everything).values()]
        for k in (1, 7):
            assert model.predict(features, k=k)["labels"] == everything["labels"][:k]
        wanted = [ids(everything)[place] for place in (60, 0, 45)]
        answer = model.predict(features, candidates=[*wanted, "unknown"])
        assert (answer["label"], sorted(ids(answer))) == (everything["label"], sorted(wanted))
        assert ids(model.predict(features, candidates=wanted[:1])) == wanted[:1]
        assert model.predict(features, candidates=["unknown"])["label"] is None


@every_reduction
def test_a_retired_class_is_never_answered(reduction):
    model, (features, _) = taught(reduction, clusters(9, 500)), clusters(9, 1, seed=1)[0]
    first = model.predict(features)["label"]
    model.retire_label(first)
    assert set(ids(model.predict(features, k=9))) == set("012345678") - {first}


@pytest.mark.parametrize("reduction", ["oaa", "softmax", "all_pairs", "recall_tree"])
def test_candidates_on_an_example_spare_the_other_classes(reduction):
    model = taught(reduction, noise({"a": 0.1, "b": 0.3, "c": 0.6}, 300))
    for _ in range(300):
        model.learn({}, label="a", candidates=["b"])
        model.learn({}, label="b", candidates=["a"])
    assert model.predict({})["label"] == "c"


@pytest.mark.parametrize(
    "reduction",
    [
        "lomtree",
        {"name": "recall_tree", "shortlist": 8},
        {"name": "all_pairs", "finalists": 4},
    ],
    ids=lambda each: each if isinstance(each, str) else each["name"],
)
def test_many_classes_are_told_apart_without_scoring_them_all(reduction):
    assert error(taught(reduction, clusters(100, 8000)), clusters(100, 300, seed=1)) < 0.1


def test_output_codes_take_more_classes_than_bits():
    examples = [({"name": f"n{label}"}, str(label)) for label in range(100)]
    assert error(taught({"name": "ecoc", "bits": 32}, examples * 20), examples) == 0
    with pytest.raises(SpecError, match="power of two"):
        Model({"task": "multiclass", "reduction": {"name": "ecoc", "bits": 24}})


def test_a_tournament_without_second_chances_is_the_filter_tree():
    examples = clusters(11, 400)
    tree, tournament = (
        taught("filter_tree", examples),
        taught({"name": "ect", "errors": 0}, examples),
    )
    for features, _ in examples[:10]:
        expected = scores(tree.predict(features))
        assert scores(tournament.predict(features)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("classes", "errors"), [(2, 1), (3, 2), (5, 1), (6, 2), (8, 2), (13, 1)])
def test_the_right_class_survives_as_many_wrong_matches_as_promised(classes, errors):
    draw = Tournament(errors=errors)
    sides, pending = {}, [draw.root(classes)]
    while pending:
        if (node := pending.pop()) >= 0 and node // 2 not in sides:
            sides[node // 2] = [draw.child(node, side, classes) for side in (0, 1)]
            pending += sides[node // 2]
    entrants = [node for pair in sides.values() for node in pair]
    assert len(set(entrants)) == len(entrants)
    assert {~node for node in entrants if node < 0} == set(range(classes))

    def outcome(node, right, wrong, played):
        if node < 0:
            return ~node
        if (match := node // 2) not in played:
            pair = [outcome(each, right, wrong, played) for each in sides[match]]
            played[match] = sorted(pair, key=lambda each: (each == right) == (match in wrong))
        return played[match][node % 2]

    def weight(match):
        _, tier, rung = draw._place(match)
        return 1 if rung else errors + 1 - tier

    for count in range(errors + 1):
        for wrong in combinations(sides, count):
            if sum(map(weight, wrong)) <= errors:
                for right in range(classes):
                    assert outcome(draw.root(classes), right, wrong, {}) == right


def test_a_full_lomtree_recycles_nodes_and_stays_a_tree():
    rare_first = clusters(30, 100) + clusters(8, 6000, seed=1)
    model = taught({"name": "lomtree", "routers_per_class": 1}, rare_first)
    tree = model._pipeline._stack.levels[1].layer
    assert tree.size <= 2 * model.stats()["labels"] + 1
    assert tree.named > 3 * (tree.size // 2) + 1
    reached = [tree.top]
    for node in reached:
        if tree.children[2 * node] >= 0:
            pair = tree.children[2 * node : 2 * node + 2]
            assert list(tree.parents[pair]) == [node, node]
            assert tree.visits[node] == tree.visits[pair].min()
            reached += list(pair)
    assert sorted(reached) == list(range(tree.size))
    assert error(model, clusters(8, 200, seed=2)) < 0.05


@pytest.mark.parametrize("reduction", REGISTRY["cost_sensitive"])
def test_the_label_of_least_expected_cost_wins_not_the_one_most_often_cheapest(reduction):
    rng = random.Random(0)
    examples = [
        ({}, {"risky": 10.0 * (rng.random() < 0.3), "safe": 1.0, "dear": 5.0}) for _ in range(4000)
    ]
    answer = taught(reduction, examples, "cost_sensitive").predict({})
    assert ids(answer) == ["safe", "risky", "dear"]
    assert scores(answer) == pytest.approx({"safe": 1, "risky": 3, "dear": 5}, abs=0.6)


def test_the_cost_filter_tree_ignores_a_cost_that_all_labels_share():
    """Noise that is common to all costs drowns a regressor, and cancels in a match."""
    rng, examples = random.Random(0), []
    for _ in range(1500):
        best, common = rng.choice("abcde"), rng.gauss(0, 100)
        examples.append(({"hint": best}, {each: common + (each != best) for each in "abcde"}))
    model = taught("filter_tree", examples, "cost_sensitive")
    assert [model.predict({"hint": best})["label"] for best in "abcde"] == list("abcde")
    assert model.predict({"hint": "d"}, candidates=["a", "d"])["label"] == "d"


def test_the_cost_filter_tree_judges_new_actions_by_their_features():
    rng, model = random.Random(0), Model({"task": "cost_sensitive", "reduction": "filter_tree"})

    def offer(prices):
        return [{"id": name, "features": {"price": price}} for name, price in prices.items()]

    for number in range(500):
        prices = {f"{number}{each}": rng.random() for each in "abc"}
        model.learn({}, actions=offer(prices), costs=prices)
    assert model.predict({}, actions=offer({"x": 0.9, "y": 0.1, "z": 0.6}))["label"] == "y"
