"""Each source of candidates does its part, and the ranker improves on them."""

import random

import numpy as np
import pytest

from regretless.catalogue.retrieval import neighbours
from tests.engine.catalogue.shops import best, candidates, like, shop, signals, visit


def bare(number):
    return {}


def test_the_neighbours_scores_are_those_of_ridge_regression():
    rng, model = np.random.default_rng(0), shop(30, bare)
    likes = rng.random((41, 30)) < 0.3
    likes[:, 0] = True
    for subject, row in enumerate(likes):
        like(model, subject, *np.flatnonzero(row).tolist())
    own, others = likes[0], likes[1:].astype(float)
    weights = (1.0 + likes.sum(axis=0)) ** -neighbours.RARITY
    weights *= others.sum() / (others @ weights).sum()
    kernel = others * weights @ others.T + neighbours.RIDGE * np.eye(40)
    shares = np.linalg.solve(kernel, others @ (weights * own))
    found = [signals(model, item, subject=0) for item in np.flatnonzero(~own).tolist()]
    for name, exact in ("precision", shares), ("recall", shares / others.sum(axis=1)):
        exact, scores = (others.T @ exact)[~own], np.array([each[name] for each in found])
        assert scores / scores.max() == pytest.approx(exact / exact.max(), abs=0.005)


def test_recall_favours_what_short_histories_like_and_precision_what_most_do():
    like(model := shop(500, bare), "ada", 0)
    for subject in range(6):
        like(model, f"wide{subject}", 0, 1, *range(100 + 10 * subject, 110 + 10 * subject))
    for subject in range(3):
        like(model, f"narrow{subject}", 0, 2)
    wide, narrow = (signals(model, item, subject="ada") for item in (1, 2))
    assert wide["precision"] > narrow["precision"]
    assert wide["recall"] < narrow["recall"]


def test_before_any_reward_a_subject_gets_what_their_like_liked_and_a_stranger_best_sellers():
    rng, model = random.Random(0), shop(5000, bare, skip="liked")
    for subject in range(600):
        club = 100 * (subject % 20)
        like(model, subject, *rng.sample(range(club, club + 12), 6), *[4999] * (subject % 3 == 0))
    like(model, "ada", 700, 701, 702)
    assert best(model, 6, subject="ada") <= set(range(703, 712))
    assert best(model, subject="stranger") == best(model) == {4999}


def test_items_that_nobody_liked_are_found_by_their_features():
    model = shop(5000, lambda number: {"author": f"a{number % 500}"}, skip="liked")
    like(model, "ada", 417, 917)
    assert {item % 500 for item in best(model, 4, subject="ada")} == {417}


def test_the_context_retrieves_what_was_rewarded_in_it():
    rng, model = random.Random(0), shop(5000, bare, candidates=16)
    for number in range(2000):
        town = rng.randrange(100)
        item = 4000 + town if number % 2 else rng.randrange(50)
        model.learn({"town": f"t{town}"}, action=item, probability=0.5, reward=1)
    assert all(
        4000 + town in candidates(model, features={"town": f"t{town}"}) for town in range(100)
    )


def test_the_ranker_learns_what_retrieval_cannot_know():
    rng, model = random.Random(0), shop(40, lambda number: {"price": number % 10})
    pleased = []
    for _ in range(600):
        budget = rng.choice([-1, 1])

        def suits(item, budget=budget):
            return (item % 10 - 4.5) * budget > 2

        shown = visit(
            model, lambda item: rng.random() < 0.05 + 0.4 * suits(item), features={"budget": budget}
        )
        pleased += map(suits, shown)
    assert np.mean(pleased[-400:]) > 0.9


def test_a_new_item_that_people_like_rises_and_a_dud_does_not():
    rng, model = random.Random(0), shop(2000)
    for subject in range(300):
        like(model, subject, *rng.sample(range(100), 5))

    def page():
        chances = {9001: 0.5, 9002: 0.0}
        subject = rng.randrange(10_000)
        return visit(model, lambda item: rng.random() < chances.get(item, 0.05), subject=subject)

    for _ in range(200):
        page()
    model.catalogue.update([{"id": 9001}, {"id": 9002}])
    pages = [page() for _ in range(700)]
    assert sum(9001 in shown for shown in pages[-100:]) > 80
    assert 0 < sum(9002 in shown for shown in pages) < 100


def test_a_decision_is_learned_after_its_items_have_gone():
    model = shop(20)
    page = model.predict(subject="ada")
    model.catalogue.update(remove=range(20))
    taught = {"action": page["action"], "probability": page["probability"], "reward": 1}
    assert model.learn(subject="ada", actions=page["actions"], **taught)["ranking"]
    assert model.learn(subject="ada", **taught)["action"] == page["action"]
    assert model.version == 2


def test_an_explanation_names_the_signals():
    model = shop(skip="liked")
    for subject in range(5):
        like(model, subject, 1, 2)
    like(model, "ada", 1)
    explained = model.explain(subject="ada")
    assert (explained["target"], explained["features"][0]["name"]) == ("2", "retrieval.score")
    assert model.explain(subject="ada", target=177)["score"] < explained["score"]
