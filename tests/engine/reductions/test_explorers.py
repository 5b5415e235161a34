"""Each explorer against its formula, and the cost estimates against their claims."""

import json
import random

import numpy as np
import pytest
from scipy import integrate, stats

from regretless import SpecError
from regretless.assembly.spec import complete
from regretless.features.example import Example
from regretless.native import Doubles, Struct
from regretless.reductions.bandit.explore.backlog import share_out
from regretless.reductions.bandit.explore.thompson import chances_of_lowest
from regretless.reductions.bandit.interface import Feedback
from regretless.registry import REGISTRY
from tests.engine.bandits import bandit, column, play, train

K, LEARNED, FLOOR = 5, 40, 0.1


class Table(Struct):
    """Stands below a layer: it answers from a table, and notes what each sub-model is taught."""

    means: Doubles
    deviations: Doubles
    taught: Doubles
    weights: Doubles

    def predict(self, example: Example, instance: int, out: Doubles) -> None:
        for action in range(K):
            out[action] = self.means[instance * K + action]

    def estimate(
        self, example: Example, instance: int, means: Doubles, deviations: Doubles
    ) -> None:
        for action in range(K):
            means[action], deviations[action] = self.means[action], self.deviations[action]


class EstimatorTable(Table):
    def learn(self, example: Example, instance: int, feedback: Feedback, out: Doubles) -> None:
        self.weights[instance] = feedback.weight
        if len(out):
            self.predict(example, instance, out)

    def learn_costs(self, example: Example, instance: int, costs: Doubles, weight: float) -> None:
        for action in range(K):
            self.taught[instance * K + action] = costs[action]


class OracleTable(Table):
    def learn(
        self, example: Example, instance: int, costs: Doubles, weights: Doubles, out: Doubles
    ) -> None:
        for action in range(K):
            self.taught[instance * K + action] = costs[action]
            self.weights[instance * K + action] = weights[action]


def over_table(slot, table, methods, seed=0, **parameters):
    """A bandit's layer, its example, and the table that has taken the place of its base."""
    pipeline = bandit(**{slot: parameters}, learner="linear")._pipeline
    layer = pipeline._stack.levels[1 if slot == "explore" else 2].layer
    rng = np.random.default_rng(seed)
    table = table(
        means=-rng.random(4 * K).round(1),
        deviations=0.3 * rng.random(K),
        taught=np.zeros(4 * K),
        weights=np.zeros(4 * K),
    )
    layer.base.bind(table, methods)
    if hasattr(layer, "learned"):
        layer.learned = LEARNED
    return pipeline, table


def teach(pipeline, action, probability, reward):
    """Teach the action at a place in the engine's own order."""
    batch = pipeline.parse([json.dumps({"actions": list(range(K))}).encode()])
    body = {"actions": list(range(K)), "action": int(batch.positions[1 + action])}
    body |= {"probability": probability, "reward": reward}
    pipeline.train(pipeline.parse([json.dumps(body).encode()]))


def distribution(pipeline):
    batch = pipeline.parse([json.dumps({"actions": list(range(K))}).encode()])
    pipeline._task.run(batch, False, True)
    return pipeline._task.probabilities[1 : 1 + K]


def uniform_over(chosen):
    return chosen / chosen.sum(axis=-1, keepdims=True)


def leaders(costs):
    return uniform_over(costs == costs.min(axis=-1, keepdims=True))


def floored(probabilities, floor):
    return floor / K + (1 - floor) * uniform_over(np.maximum(probabilities - floor / K, 0))


def lowest_by_quadrature(means, deviations):
    cuts = np.unique(means[:, None] + deviations[:, None] * np.linspace(-6, 6, 241))
    z = (cuts - means[:, None]) / deviations[:, None]
    tails = stats.norm.logsf(z)
    density = stats.norm.pdf(z) / deviations[:, None] * np.exp(tails.sum(axis=0) - tails)
    return integrate.trapezoid(density, cuts)


def squarecb(costs, deviations):
    inverse = 1 / (K + 3 * LEARNED**0.5 * (costs[0] - costs[0].min()))
    return inverse + (1 - inverse.sum()) * leaders(costs[0])


WIDTH = np.sqrt(0.3 * np.log(K * (LEARNED + 1)))
FORMULAS = {
    "squarecb": ({"gamma": 3}, squarecb),
    "softmax": ({"gamma": 0.7}, lambda c, d: uniform_over(np.exp(-0.7 * LEARNED**0.5 * c[0]))),
    "thompson": ({"scale": 2}, lambda c, d: lowest_by_quadrature(c[0], 2 * d)),
    "regcb": (
        {"mellowness": 0.3},
        lambda c, d: uniform_over(c[0] - WIDTH * d <= (c[0] + WIDTH * d).min()),
    ),
    "regcb optimistic": (
        {"mellowness": 0.3, "optimistic": True},
        lambda c, d: leaders(c[0] - WIDTH * d),
    ),
    "bag": ({}, lambda c, d: leaders(c).mean(axis=0)),
    "cover": ({"smoothing": 0}, lambda c, d: leaders(c).mean(axis=0)),
}


def explorer(name, seed=0, **parameters):
    methods = ["predict", "estimate", "learn", "learn_costs"]
    return over_table("explore", EstimatorTable, methods, seed, name=name, **parameters)


@pytest.mark.parametrize("name", FORMULAS)
def test_the_distribution_is_the_formula(name):
    parameters, formula = FORMULAS[name]
    for seed in range(8):
        pipeline, table = explorer(name.split()[0], seed, floor=FLOOR, **parameters)
        expected = floored(formula(table.means.reshape(4, K), table.deviations), FLOOR)
        tolerance = 2e-3 if name == "thompson" else 1e-12
        assert distribution(pipeline) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("optimism", [0, 0.8, 3])
def test_ucb_favours_the_highest_bound_of_its_formula(optimism):
    for seed in range(40):
        pipeline, table = explorer("ucb", seed, floor=FLOOR, optimism=optimism, robust=False)
        rng = np.random.default_rng(seed)
        taken = rng.multinomial(LEARNED, rng.dirichlet(np.full(K, 0.5)))
        for action in np.repeat(np.arange(K), taken):
            teach(pipeline, action, 0.5, 1)
        counts = 1 / table.deviations**2
        neglect = np.maximum(LEARNED / K / (1 + taken), counts.mean() / counts)
        widths = optimism * table.deviations * np.sqrt(np.log(2 + neglect))
        expected = floored(leaders(table.means[:K] - widths), FLOOR)
        assert distribution(pipeline) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("growth", [1e-3, 0.1, 1])
def test_a_backlog_is_shared_as_ucb_would_if_it_counted_its_own_choices(growth):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        costs, counts = rng.normal(0, 0.05, K), rng.uniform(10, 1000, K)
        widths, found, tries = counts**-0.5, np.empty(K), np.zeros(K)
        assert share_out(costs, widths, counts, growth, found)
        for _ in range(2000):
            bounds = costs - widths * np.sqrt(counts / (counts + tries))
            tries[bounds.argmin()] += growth * counts.sum() / 2000
        assert found == pytest.approx(tries / tries.sum(), abs=2e-3)


def test_epsilon_greedy_and_the_smoothing_of_cover_are_their_formulas():
    pipeline, table = explorer("epsilon_greedy", epsilon=0.2)
    assert distribution(pipeline) == pytest.approx(0.2 / K + 0.8 * leaders(table.means[:K]))
    pipeline, table = explorer("cover", smoothing=1)
    votes = leaders(table.means.reshape(4, K)).mean(axis=0)
    assert distribution(pipeline) == pytest.approx(floored(votes, (K / (LEARNED + 1)) ** 0.5))


def test_thompsons_integral_holds_for_any_mix_of_deviations():
    rng = np.random.default_rng(0)
    for count in [2, 3, 10, 25] * 4:
        means, deviations = rng.normal(0, 0.3, count), 10 ** rng.uniform(-5, 0.5, count)
        found = np.empty(count)
        chances_of_lowest(means, deviations.copy(), np.empty(2 * count), found)
        assert found == pytest.approx(lowest_by_quadrature(means, deviations), abs=2e-3)
        assert found.sum() == pytest.approx(1, abs=1e-12)
    chances_of_lowest(np.array([1e9, 1e9, 2e9]), np.zeros(3), np.empty(6), found[:3])
    assert found[:3] == pytest.approx([0.5, 0.5, 0])


def test_bag_resamples_with_poisson_weights_but_for_its_first_policy():
    (pipeline, table), weights = explorer("bag"), []
    for _ in range(1000):
        teach(pipeline, 0, 0.5, 1)
        weights.append(table.weights[:4].copy())
    first, *others = np.array(weights).T
    assert (first == 1).all()
    shares = np.bincount(np.ravel(others).astype(int))[:4] / 3000
    assert shares == pytest.approx(stats.poisson.pmf(range(4), 1), abs=0.025)
    assert np.corrcoef(others) == pytest.approx(np.eye(3), abs=0.1)


@pytest.mark.parametrize(("logged", "counted"), [(0.25, 0.25), (0.05, 0.2)])
def test_cover_pays_each_policy_for_what_those_before_it_neglect(logged, counted):
    pipeline, table = explorer("cover", psi=0.5)
    teach(pipeline, 2, logged, 1)
    opinions, least = table.means.reshape(4, K), (K * (LEARNED + 1)) ** -0.5
    estimate = opinions[0] + np.eye(K)[2] * (-1 - opinions[0]) / counted
    for policy, taught in enumerate(table.taught.reshape(4, K)[1:], 1):
        votes = leaders(opinions[:policy]).mean(axis=0)
        assert taught == pytest.approx(estimate - 0.5 * least / np.maximum(votes, least))


@pytest.mark.parametrize("name", ["ips", "dr", "mtr"])
def test_the_estimate_is_unbiased(name):
    """In expectation over the logged action, the oracle's loss is that of the true costs."""
    pipeline, table = over_table("reduction", OracleTable, ["predict", "learn"], name=name)
    chances, rewards = [0.05, 0.1, 0.15, 0.3, 0.4], np.array([0.9, 0.1, 0.5, 1, 0.3])
    for reward in [0, 1] * 20:
        teach(pipeline, 0, 1, reward)
    weight, weighted_cost = np.zeros(K), np.zeros(K)
    for action, chance in enumerate(chances):
        teach(pipeline, action, chance, rewards[action])
        weight += chance * table.weights[:K]
        weighted_cost += chance * table.weights[:K] * table.taught[:K]
    assert weight == pytest.approx(np.full(K, 1 / K if name == "mtr" else 1))
    assert weighted_cost / weight == pytest.approx(-rewards)


@pytest.mark.parametrize("name", sorted(REGISTRY["explore"].keys() - {"epsilon_greedy"}))
def test_the_floor_is_on_by_default_and_can_be_raised_on_a_live_model(name):
    model = bandit(explore=name, learner="linear")
    play(model, 100, lambda action: float(action == "b"))
    assert column(model, "probability").min() >= model.spec["explore"]["floor"] / 3 > 0
    model._pipeline.retune(model.spec | {"explore": model.spec["explore"] | {"floor": 0.6}})
    assert column(model, "probability").min() == pytest.approx(0.2)


@pytest.mark.parametrize(("learner", "count"), [(None, 8000), ("linear", 12_000)])
def test_the_offset_tree_learns_from_skewed_logs_while_actions_come_and_go(learner, count):
    model, rng = bandit(reduction="offset_tree", learner=learner), random.Random(0)
    worth = {"x": dict(zip("abcdef", [0.9, 0.7, 0.5, 0.3, 0.1, 0.0]))}
    worth["y"] = {action: 0.9 - value for action, value in worth["x"].items()}
    bodies = []
    for number in range(count):
        user, offered = rng.choice("xy"), rng.sample("abcdef" if 4 * number > count else "bcde", 3)
        skew = [4 if action in "cd" else 1 for action in offered]
        (place,) = rng.choices(range(3), skew)
        body = {"features": {"user": user}, "actions": offered, "action": offered[place]}
        body["probability"] = skew[place] / sum(skew)
        body["reward"] = 100 + (rng.random() < worth[user][offered[place]])
        bodies.append(body)
    train(model, bodies)
    for user in "xy":
        for offered in ["abcdef", "bcde", "cf", "ace", "bdf"]:
            scores = column(model, "score", {"user": user}, list(offered))
            assert offered[scores.argmax()] == max(offered, key=worth[user].get)
            assert scores == pytest.approx([100 + worth[user][each] for each in offered], abs=0.45)


def test_the_offset_tree_places_a_new_action_by_its_features():
    model, rng = bandit(reduction="offset_tree", learner="linear"), random.Random(0)

    def pair(number):
        kinds = rng.sample(["good", "bad"], 2)
        return [{"id": f"{number}{i}", "features": {"kind": each}} for i, each in enumerate(kinds)]

    for number in range(600):
        taken = (actions := pair(number))[0]
        reward = float(taken["features"]["kind"] == "good")
        model.learn(actions=actions, action=taken["id"], probability=0.5, reward=reward)
    for actions in map(pair, range(600, 620)):
        best = actions[column(model, "score", actions=actions).argmax()]
        assert best["features"]["kind"] == "good"


@pytest.mark.parametrize("name", ["thompson", "regcb", "cover"])
def test_an_explorer_that_needs_more_than_the_offset_tree_offers_is_refused(name):
    with pytest.raises(SpecError, match="does not offer"):
        complete({"task": "bandit", "explore": name, "reduction": "offset_tree"})


def test_linear_gets_an_explorer_that_needs_no_uncertainty():
    assert bandit(learner="linear").stack == ["squarecb", "dm", "regression", "linear"]


@pytest.mark.parametrize("name", REGISTRY["explore"])
def test_naming_an_explorer_keeps_the_default_learner(name):
    assert complete({"task": "bandit", "explore": name})["learner"] == bandit().spec["learner"]
