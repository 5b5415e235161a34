"""The Bayesian learner: its mathematics, its invariances and its limits."""

import json
import math
import random

import numpy as np
import pytest

from regretless import Model
from regretless.assembly.pipeline import Pipeline
from regretless.errors import ModelFileError
from regretless.learners.bayesian import triangle
from regretless.learners.bayesian.basis import SIZE, SLOTS, WAVE_POWER
from regretless.learners.bayesian.priors import OWN, field_factor
from regretless.native.state import size_of

REGRESSION = {"task": "regression", "reduction": "direct", "learner": "bayesian"}


def learner_of(model):
    return model._pipeline._stack.levels[-1].layer


def train(model, examples):
    pipeline = model._pipeline
    pipeline.train(pipeline.parse([json.dumps(each).encode() for each in examples]))
    return model


def regress(pairs, spec=REGRESSION):
    return train(Model(spec), ({"features": x, "label": y} for x, y in pairs))


def root_mean_square(model, pairs):
    return math.sqrt(np.mean([(model.predict(x)["value"] - y) ** 2 for x, y in pairs]))


def saddle(count, seed=0):
    """Targets that no linear model can follow."""
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 2)).tolist()
    return [({"a": a, "b": b}, a * b) for a, b in points]


def unpacked(cells):
    rows = [[cells[triangle.cell(i, j)] for j in range(i + 1)] for i in range(SIZE)]
    lower = np.array([row + [0] * (SIZE - len(row)) for row in rows], np.float64)
    return lower + np.tril(lower, -1).T


def test_a_block_is_the_exact_posterior_under_the_priors_that_it_has_adopted():
    points = np.random.default_rng(0).normal(size=(57, 6)).tolist()
    pairs = [({"x": point}, point[0]) for point in points]
    model, vectors = regress(pairs[:2]), []
    learner = learner_of(model)
    start, assumed = unpacked(learner.pool.covariances), learner.pool.assumed[:SIZE].copy()
    earlier = np.linalg.inv(start) - np.diag(1 / assumed)
    for features, label in pairs[2:]:
        model.predict(features)
        vectors.append(learner.basis.vector.astype(np.float64))
        model.learn(features, label=label)
    adopted = learner.pool.assumed[:SIZE]
    assert (adopted != assumed).sum() > 20
    # What the examples added to the precision is a sum of their outer products, and nothing else.
    added = np.linalg.inv(unpacked(learner.pool.covariances)) - np.diag(1 / adopted) - earlier
    outers = np.array([np.outer(each, each).ravel() for each in vectors]).T
    weights = np.linalg.lstsq(outers, added.ravel())[0]
    assert np.abs(outers @ weights - added.ravel()).max() < 1e-3
    assert (weights > 0.2).all()
    assert (weights < 1.01).all()


def test_the_waves_approximate_a_gaussian_kernel():
    model = regress(saddle(200))
    basis, vectors = learner_of(model).basis, []
    for features, _ in saddle(30, seed=1):
        model.predict(features)
        vectors.append(basis.vector.copy())
    waves, points = np.split(np.array(vectors), [SIZE - 2], axis=1)
    angles = points[:, ::-1] @ basis.frequencies[:2] + basis.frequencies[SLOTS]
    exact = math.sqrt(2 * WAVE_POWER) * np.cos(2 * np.pi * angles[:, : SIZE - 2])
    assert np.abs(waves - exact).max() < 1e-5
    kernel = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 2)
    assert np.abs(waves @ waves.T / (WAVE_POWER * (SIZE - 2)) - kernel).mean() < 0.1


def test_it_learns_what_is_not_linear():
    assert root_mean_square(regress(saddle(500)), saddle(100, seed=1)) < 0.03


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1, 1e6), (1e-6, -10)])
def test_the_units_of_numbers_and_targets_change_nothing(scale, shift):
    def convert(pairs):
        return [({k: v * scale + shift for k, v in x.items()}, y * scale + shift) for x, y in pairs]

    plain, converted = regress(saddle(200)), regress(convert(saddle(200)))
    for (x, _), (same, _) in zip(saddle(20, seed=1), convert(saddle(20, seed=1))):
        value = (converted.predict(same)["value"] - shift) / scale
        assert value == pytest.approx(plain.predict(x)["value"], abs=2e-3)


@pytest.mark.parametrize("position", [0, 1, 150])
def test_one_wild_number_is_harmless(position):
    pairs = saddle(700)
    pairs[position][0]["a"] = 1e15
    assert root_mean_square(regress(pairs), saddle(100, seed=1)) < 0.08


def test_a_number_that_never_varies_still_counts_by_being_there():
    model = regress([({"sale": 1} if i % 3 == 0 else {}, float(i % 3 == 0)) for i in range(200)])
    assert model.predict({"sale": 1})["value"] > 0.9
    assert model.predict({})["value"] < 0.1


def test_an_id_that_never_comes_again_changes_nothing():
    plain = regress(saddle(200))
    marked = regress([(x | {"id": f"row{i}"}, y) for i, (x, y) in enumerate(saddle(200))])
    asked = {"a": 0.3, "b": -0.6}
    assert marked.predict(asked | {"id": "new"}) == plain.predict(asked)


def test_a_useless_field_gets_a_narrower_prior_than_a_useful_one():
    rng, pairs = random.Random(0), []
    for _ in range(1500):
        useful, useless = rng.randrange(30), rng.randrange(30)
        pairs.append(({"useful": f"v{useful}", "useless": f"v{useless}"}, rng.gauss(useful % 2, 1)))
    model = regress(pairs)
    learner = learner_of(model)
    terms, factors = learner.context, learner.priors.factors
    priors = {}
    for field in ("useful", "useless"):
        model.predict({field: "v0"})
        priors[field] = factors[field_factor(terms.groups[1], OWN, 0)]
    assert priors["useful"] > 3 * priors["useless"]


def test_a_coordinate_that_falls_out_of_use_goes_to_a_new_feature():
    model = regress(
        [
            ({"day": [f"{i}", f"{-i}"], f"old{i % 50}": "a", f"b{i % 50}": "a"}, 0.0)
            for i in range(200)
        ]
    )
    learner = learner_of(model)
    assert learner.basis.owners.count == SLOTS
    learner.updates += 10_000
    train(model, ({"features": {"plan": "ab"[i % 2]}, "label": i % 2} for i in range(60)))
    assert model.predict({"plan": "a"})["value"] < 0.1
    assert model.predict({"plan": "b"})["value"] > 0.9
    assert learner.basis.slots[1] >= 0
    assert np.linalg.eigvalsh(unpacked(learner.pool.covariances)).min() > 0


def test_memory_stays_under_the_cap_and_what_is_common_is_still_learned():
    model, rng = (
        Model({"task": "bandit", "learner": {"name": "bayesian", "memory_mb": 2}}),
        random.Random(0),
    )

    def flood():
        for i in range(1500):
            features = {f"n{i}_{j}": rng.random() for j in range(10)} | {"x": rng.random()}
            features["tags"] = [f"t{i}_{j}" for j in range(20)]
            actions = ["good", "bad", f"new{i}"]
            action = rng.choice(actions)
            taught = {"action": action, "probability": 1 / 3, "reward": float(action == "good")}
            yield {"features": features, "actions": actions} | taught

    learner = learner_of(train(model, flood()))
    assert learner.tail.index.evicted
    assert learner.context.census.index.evicted
    assert learner.pool.count == learner.pool.capacity
    assert size_of(learner) < 2 * 2**20
    ranking = model.predict({"x": 0.5}, actions=["good", "bad"])["ranking"]
    scores = {each["id"]: each["score"] for each in ranking}
    assert scores == pytest.approx({"good": 1, "bad": 0}, abs=0.15)


def test_single_precision_lasts_through_a_long_noiseless_run():
    pairs = [({"plan": "abc"[i % 3], "x": i % 7}, i % 3 + i % 7) for i in range(21)]
    model = regress(pairs * 1500)
    assert root_mean_square(model, pairs) < 0.01
    assert np.isfinite(learner_of(model).pool.covariances).all()


def test_it_fits_under_one_against_all():
    examples = [{"features": x, "label": "odd" if y < 0 else "even"} for x, y in saddle(400)]
    model = train(
        Model({"task": "multiclass", "reduction": "oaa", "learner": "bayesian"}), examples[:300]
    )
    right = [model.predict(each["features"])["label"] == each["label"] for each in examples[300:]]
    assert sum(right) >= 90


def test_rare_clicks_at_a_steady_rate_are_not_taken_for_a_change():
    clicks = np.random.default_rng(0).random(15_000) < 0.03
    model = regress(({}, float(click)) for click in clicks)
    assert learner_of(model).tail.evidence[::2].max() > 0.9 * len(clicks)
    assert model.predict()["value"] == pytest.approx(clicks.mean(), abs=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_a_rate_that_chance_put_below_zero_comes_back(seed):
    draws = np.random.default_rng(seed).random(4000)
    clicks = [({"type": "ab"[i % 2]}, float(draw < 0.03)) for i, draw in enumerate(draws)]
    model = regress([({"type": "a"}, 1.0), *clicks])
    for kind in "ab":
        assert model.predict({"type": kind})["value"] == pytest.approx(0.03, abs=0.015)


def clicked(count):
    """A bandit over 14 categories and 6 numbers, with 10 actions of 5 features."""
    model, rng = Model({"task": "bandit"}), random.Random(0)
    sizes = [3, 5, 8, 50, 200, 1000, 20, 30, 4, 12, 7, 4, 100, 2]
    articles = [
        {"topic": f"t{i % 6}", "author": f"w{i}", "format": f"f{i % 3}", "words": i, "stars": i % 4}
        for i in range(10)
    ]
    actions = [{"id": i, "features": each} for i, each in enumerate(articles)]
    for _ in range(count):
        features = {f"c{i}": f"v{int(size * rng.random() ** 2)}" for i, size in enumerate(sizes)}
        features |= {f"n{i}": rng.random() for i in range(6)}
        choice = model.predict(features, actions=actions)
        taught = {key: choice[key] for key in ("action", "probability")}
        model.learn(features, actions=actions, **taught, reward=int(rng.random() < 0.15))
    return model


def test_a_bandit_that_has_learned_a_hundred_examples_is_a_small_file():
    assert len(clicked(100)._pipeline.snapshot().to_bytes()) < 90_000


@pytest.mark.parametrize(("count", "is_closed"), [(0, False), (500, False), (3500, True)])
def test_a_file_gives_back_every_bit_with_the_journal_or_without(count, is_closed):
    model = clicked(count)
    assert learner_of(model).pool.journal.is_closed == is_closed
    saved = model._pipeline.snapshot()
    assert Pipeline.from_bytes(saved.to_bytes()).snapshot().digest() == saved.digest()


def test_a_journal_that_names_a_block_before_it_is_made_is_refused():
    saved = regress(saddle(20))._pipeline.snapshot()
    next(each for name, each in saved.state.items() if name.endswith("codes"))[5] += 1 << 16
    with pytest.raises(ModelFileError, match="pool"):
        Pipeline.from_bytes(saved.to_bytes())
