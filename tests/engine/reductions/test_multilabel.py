"""The multilabel reductions against the theory of Menon, Rawat, Reddi and Kumar (2019)."""

import json

import numpy as np
import pytest

from regretless import Model, SpecError
from regretless.assembly.spec import complete

# For each context, its label sets and their chances. In `u`, `a` is the likeliest label and `d`
# adds the most recall.
WORLD = {
    "u": {"abc": 0.45, "a": 0.1, "d": 0.35, "bc": 0.1},
    "v": {"cd": 0.6, "c": 0.1, "b": 0.3},
}
LABELS = "abcd"
FEW = {"name": "pal", "hardest_negatives": 2}


def expectation(context, value):
    sets = WORLD[context].items()
    return np.array([sum(p * value(s) for s, p in sets if label in s) for label in LABELS])


def marginals(context):
    return expectation(context, lambda labels: 1)


def shares(context):
    return marginals(context) / marginals(context).sum()


def recalls(context):
    return expectation(context, lambda labels: 1 / len(labels))


def train(reduction, examples, **spec):
    model = Model({"task": "multilabel", "reduction": reduction, **spec})
    model._pipeline.train(model._pipeline.parse([json.dumps(each).encode() for each in examples]))
    return model


def scores(model, context, labels=LABELS):
    answer = model.predict({"x": context}, k=len(labels))
    found = {each["id"]: each["score"] for each in answer["labels"]}
    return np.array([found[label] for label in labels])


@pytest.fixture(scope="module")
def sample():
    """Shuffled blocks, each of which has the exact proportions of the world."""
    block = [
        {"features": {"x": context}, "labels": list(labels)}
        for context, sets in WORLD.items()
        for labels, chance in sets.items()
        for _ in range(round(20 * chance))
    ]
    generator = np.random.default_rng(0)
    return [block[at] for _ in range(400) for at in generator.permutation(len(block))]


@pytest.mark.parametrize("learner", ["newton", "linear"])
@pytest.mark.parametrize(
    ("reduction", "optimum", "meaning"),
    [
        ("ova", marginals, "marginal_probability"),
        ("plt", marginals, "marginal_probability"),
        ("pal", shares, "share_of_marginals"),
        ({"name": "pal", "loss": "one_versus_all"}, shares, "share_of_marginals"),
        ("ova_n", recalls, "expected_recall"),
        ("pal_n", recalls, "expected_recall"),
        ({"name": "pal_n", "loss": "one_versus_all"}, recalls, "expected_recall"),
        ("pol", recalls, "expected_recall"),
        ({"name": "pol", "loss": "one_versus_all"}, recalls, "expected_recall"),
        ({"name": "plt", "normalized": True}, recalls, "expected_recall"),
    ],
)
def test_corollary_7_scores_converge_to_the_bayes_optimum(
    sample, reduction, optimum, meaning, learner
):
    model = train(reduction, sample, learner=learner)
    for context in WORLD:
        assert scores(model, context) == pytest.approx(optimum(context), abs=0.04)
    assert model.predict({})["score_meaning"] == meaning


def test_the_two_goals_choose_different_labels(sample):
    for goal, best in [("precision", "abc"), ("recall", "d")]:
        model = train(None, sample, optimize=goal)
        assert model.predict({"x": "u"})["labels"][0]["id"] in best


def test_section_5_3_recovers_the_marginals_up_to_scale(sample):
    model = train({"name": "pal", "loss": "sigmoid_share"}, sample)
    for context in WORLD:
        found = scores(model, context)
        assert found / found.sum() == pytest.approx(shares(context), abs=0.03)
    assert model.predict({})["score_meaning"] == "scaled_marginal"


def test_lemma_6_pal_over_one_versus_all_is_ova_with_more_negatives(sample):
    """The extra term Σᵢ (N - 1)·ℓ(0, fᵢ) is an example with no labels and the weight N - 1."""
    padded = [
        each
        for example in sample
        for each in (example, {**example, "labels": [], "weight": len(example["labels"]) - 1})
    ]
    pal = train({"name": "pal", "loss": "one_versus_all"}, sample)
    ova, padded_ova = train("ova", sample), train("ova", padded)
    for context in WORLD:
        assert scores(pal, context) == pytest.approx(scores(padded_ova, context), abs=0.02)
        assert np.abs(scores(pal, context) - scores(ova, context)).max() > 0.2


def test_lemma_11_one_click_optimises_neither_measure_unless_it_is_weighted():
    """Two kinds of query look the same, so the model must give both one ranking."""
    broad, narrow = {"abcdefgh": 0.6, "m": 0.4}, {"z": 0.55, "ay": 0.03, "a": 0.17, "m": 0.25}
    kinds = [(0.5, broad), (0.5, narrow)]
    labels = sorted({label for _, sets in kinds for each in sets for label in each})
    chances = np.array(
        [[sum(p for s, p in sets.items() if label in s) for label in labels] for _, sets in kinds]
    )
    recall = [
        sum(p / len(s) for _, sets in kinds for s, p in sets.items() if label in s)
        for label in labels
    ]
    sizes = chances.sum(axis=1)
    assert (labels[chances.sum(axis=0).argmax()], labels[np.argmax(recall)]) == ("a", "m")

    generator, clicks = np.random.default_rng(0), []
    for kind in generator.integers(2, size=12_000):
        click = labels[generator.choice(len(labels), p=chances[kind] / sizes[kind])]
        clicks.append({"labels": [click], "weight": sizes[kind]})
    plain = train("pal", [{"labels": each["labels"]} for each in clicks])
    assert plain.predict({})["labels"][0]["id"] == "z"
    assert train("pal", clicks).predict({})["labels"][0]["id"] == "a"


@pytest.mark.parametrize(
    ("given", "name", "goal"),
    [
        ({}, "ova", "precision"),
        ({"optimize": "recall"}, "ova_n", "recall"),
        ({"reduction": "pal"}, "pal", "precision"),
        ({"reduction": "pol"}, "pol", "recall"),
        ({"reduction": "plt"}, "plt", "precision"),
        ({"reduction": "plt", "optimize": "recall"}, "plt", "recall"),
        ({"reduction": {"name": "plt", "normalized": True}}, "plt", "recall"),
    ],
)
def test_the_goal_and_the_reduction_follow_from_each_other(given, name, goal):
    spec = complete({"task": "multilabel", **given})
    assert (spec["reduction"]["name"], spec["optimize"]) == (name, goal)
    assert complete(spec) == spec


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"reduction": "pal", "optimize": "recall"}, "ranks for precision"),
        ({"reduction": "ova_n", "optimize": "precision"}, "ranks for recall"),
        (
            {"reduction": {"name": "plt", "normalized": False}, "optimize": "recall"},
            "for precision",
        ),
        ({"optimize": "f1"}, "`precision` or `recall`"),
        ({"optimize": ["recall"]}, "`precision` or `recall`"),
        ({"reduction": FEW | {"sampled_negatives": 1}}, "more negatives than it samples"),
    ],
)
def test_a_contradiction_is_refused_with_its_reason(given, reason):
    with pytest.raises(SpecError, match=reason):
        complete({"task": "multilabel", **given})


@pytest.mark.parametrize("reduction", ["ova", "pal", {"name": "plt", "beam": 1, "arity": 4}])
def test_stats_are_the_measures_of_the_earlier_predictions_whatever_k(reduction):
    generator = np.random.default_rng(0)
    model, curious = (Model({"task": "multilabel", "reduction": reduction}) for _ in "12")
    hits, sizes, weights = [], [], []
    for _ in range(200):
        labels = [str(each) for each in set(generator.integers(40, size=generator.integers(4)))]
        example = {"labels": sorted(labels), "weight": float(generator.integers(3))}
        features = {"x": int(generator.integers(3))}
        expected = curious.predict(features, k=30)
        assert curious.learn(features, **example, k=30) == expected
        best = [each["id"] in labels for each in model.learn(features, **example)["labels"]]
        hits.append([sum(best[:k]) for k in (1, 3, 5)])
        sizes.append(len(labels))
        weights.append(example["weight"])
    stats, hits, sizes, weights = model.stats(), *map(np.array, (hits, sizes, weights))
    assert curious.stats() == stats
    for k, found in zip((1, 3, 5), hits.T):
        recall = np.average(found / np.maximum(sizes, 1), weights=weights * (sizes > 0))
        assert stats[f"progressive_recall_at_{k}"] == pytest.approx(recall)
        precision = np.average(found / k, weights=weights)
        assert stats[f"progressive_precision_at_{k}"] == pytest.approx(precision)


@pytest.mark.parametrize("reduction", ["ova", "ova_n", "plt"])
def test_an_example_with_no_labels_lowers_every_score(reduction):
    examples = [{"features": {"x": "u"}, "labels": labels} for labels in (["a"], [], [], [])]
    assert scores(train(reduction, examples * 500), "u", "a") == pytest.approx([0.25], abs=0.03)


@pytest.mark.parametrize("reduction", ["ova", "ova_n", "pal", "pol", "plt"])
def test_a_label_that_was_not_reviewed_is_not_a_negative(reduction):
    """`b` is always right and `c` always wrong, but `b` is reviewed only one time in ten."""
    whole = {"features": {"x": "u"}, "labels": ["a", "b"], "candidates": ["a", "b", "c"]}
    partial = {"features": {"x": "u"}, "labels": ["a"], "candidates": ["a", "c"]}
    a, b, c = scores(train(reduction, ([whole] + [partial] * 9) * 200), "u", "abc")
    assert b > 0.5 * a > 10 * c
    unlimited = [{**each, "candidates": None} for each in [whole] + [partial] * 9]
    a, b = scores(train(reduction, unlimited * 200), "u", "ab")
    assert b < 0.2 * a


def catalogue(label_count, rounds, seed=0):
    generator = np.random.default_rng(seed)
    return [
        {"features": {"x": str(label), "topic": str(label // 10)}, "labels": [label]}
        for _ in range(rounds)
        for label in generator.permutation(label_count).tolist()
    ]


@pytest.mark.parametrize("name", ["pal", "pal_n", "pol"])
@pytest.mark.parametrize("sampled", [0, 50])
def test_mining_finds_the_labels_from_a_few_negatives(name, sampled):
    reduction = {"name": name, "hardest_negatives": 3, "sampled_negatives": sampled}
    model = train(reduction, catalogue(200, 8))
    answers = [(model.predict(each["features"]), each["labels"]) for each in catalogue(200, 1)]
    assert sum(got["labels"][0]["id"] == str(label) for got, (label,) in answers) >= 190
    assert answers[0][0]["score_meaning"] == "rank_only"


@pytest.mark.parametrize("label_count", [10, 200])
def test_mining_updates_only_the_relevant_label_and_the_hardest_negatives(label_count):
    model = train(FEW | {"loss": "one_versus_all"}, catalogue(label_count, 2))

    def ranking():
        answer = model.predict({"x": "3", "topic": "0"}, k=label_count)
        return {each["id"]: each["score"] for each in answer["labels"]}

    before = ranking()
    *hardest, relevant = [*list(before)[:2], list(before)[-1]]
    model.learn({"x": "3", "topic": "0"}, labels=[relevant])
    changes = {label: np.sign(score - before[label]) for label, score in ranking().items()}
    assert {label: sign for label, sign in changes.items() if sign} == {
        relevant: 1,
        **dict.fromkeys(hardest, -1),
    }


@pytest.fixture(scope="module")
def tree():
    return train({"name": "plt", "arity": 4, "beam": 1000}, catalogue(300, 6))


def test_the_search_of_the_tree_is_exact_and_candidates_keep_their_scores(tree):
    for example in catalogue(300, 1)[:20]:
        every = tree.predict(example["features"], k=300)["labels"]
        assert len({each["id"] for each in every}) == 300
        assert tree.predict(example["features"], k=7)["labels"] == every[:7]
        some = every[3::60]
        candidates = [each["id"] for each in some]
        assert tree.predict(example["features"], candidates=candidates)["labels"] == some


def test_a_narrow_search_of_a_deep_tree_finds_the_labels():
    model = train({"name": "plt", "arity": 4, "beam": 2}, catalogue(300, 6))
    found = [model.predict(each["features"], k=1)["labels"][0]["id"] for each in catalogue(300, 1)]
    wanted = [str(each["labels"][0]) for each in catalogue(300, 1)]
    assert np.mean(np.array(found) == wanted) > 0.95


@pytest.mark.parametrize("normalized", [False, True])
def test_a_deep_tree_converges_to_the_same_optimum(normalized):
    generator, names = np.random.default_rng(0), [str(label) for label in range(30)]
    chances = 0.01 + 0.9 * generator.random(30) ** 3
    relevant = generator.random((8000, 30)) < chances
    examples = [{"features": {"x": "u"}, "labels": np.flatnonzero(r).tolist()} for r in relevant]
    model = train({"name": "plt", "arity": 4, "normalized": normalized}, examples)
    targets = relevant / np.maximum(relevant.sum(axis=1, keepdims=True), 1) ** normalized
    assert scores(model, "u", names) == pytest.approx(targets.mean(axis=0), rel=0.15, abs=0.01)


def test_the_tree_stays_shallow_when_every_label_looks_the_same():
    model = train({"name": "plt", "arity": 8}, [{"labels": [label]} for label in range(4096)])
    shape = model._pipeline._stack.levels[1].layer.tree
    nodes, depth = shape.leaves[:4096], 0
    while len(nodes := (above := shape.parents[nodes // 8])[above >= 0]):
        depth += 1
    assert depth <= np.log(4096) / np.log(8 / 2) + 1
