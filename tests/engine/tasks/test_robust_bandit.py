"""The default bandit with rewards that are rare and large, late, or wrong for a while."""

import random

import numpy as np
import pytest

from regretless import Model
from regretless.assembly.pipeline import Pipeline
from regretless.reductions.bandit.explore.payoffs import Payoffs
from regretless.reductions.bandit.interface import Feedback
from tests.engine.bandits import bandit, column, play
from tests.engine.streams import digest

ACTIONS = ["low", "middle", "high"]


def selling(seed, **offers):
    rng = random.Random(seed)
    return lambda action: offers[action][0] * (rng.random() < offers[action][1])


class Shop:
    """Each third of the ages has its right action, which earns 1 far more often than the others."""

    def __init__(self, seed=0, rates=(0.1, 0.8), **spec):
        self.model, self.rng, self.rates = bandit(**spec), random.Random(seed), rates

    def visit(self, rounds, report=lambda reward: reward, unit=1, turn=0):
        """The share of right choices."""
        right = 0
        for _ in range(rounds):
            third = self.rng.randrange(3)
            asked = {"features": {"age": unit * (20 + 20 * third + 10 * self.rng.random())}}
            choice = self.model.predict(**asked, actions=ACTIONS)
            is_right = choice["action"] == ACTIONS[(third + turn) % 3]
            reward = report(float(self.rng.random() < self.rates[is_right]))
            taught = {key: choice[key] for key in ("action", "probability")}
            assert self.model.learn(**asked, actions=ACTIONS, **taught, reward=reward)["ranking"]
            right += is_right
        return right / rounds

    def scores(self, unit=1):
        return column(self.model, "score", {"age": 25 * unit}, ACTIONS)


def warm(**given):
    shop = Shop(**given)
    shop.visit(1500)
    return shop


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spec", [{}, {"rewards": {"range": [0, 200]}}])
def test_a_rare_large_sale_beats_a_frequent_small_one(spec, seed):
    offers = selling(seed, cheap=(4, 0.25), dear=(200, 0.015))
    chosen = play(bandit(**spec), 5000, offers, actions=["cheap", "dear"])
    assert chosen[4000:].count("dear") > 850


def test_a_lottery_beside_a_sure_gain_has_its_own_noise():
    """Both pay 2 on average, so nearly all the variance comes from the few tries of one."""
    rows = np.array(([0] * 99 + [1]) * 100)
    gains = np.where(rows, 0.0, 2.0)
    gains[99::1000] = 20.0
    payoffs = Payoffs()
    for row, gain in zip(rows, gains):
        payoffs.observe(row, Feedback(cost=-gain))
    deviation = payoffs.adjust(1, 0.0, 0.01)[1]
    assert deviation == pytest.approx(0.01 * gains[rows == 1].std() / gains.std(), rel=0.15)


def test_an_action_that_never_pays_gets_a_share_that_falls_as_a_root():
    model, offers, shares = bandit(), selling(0, good=(5, 0.3), dead=(0, 0)), []
    for rounds in (1000, 3000):
        play(model, rounds, offers, actions=["good", "dead"])
        shares.append(column(model, "probability", actions=["good", "dead"])[1])
    assert shares == pytest.approx(4.5 / np.sqrt([1000, 4000]), rel=0.02)


def test_rewards_with_light_tails_cost_no_search_for_a_jackpot():
    rng, means = random.Random(0), {"a": 100, "b": 103, "c": 106}
    chosen = play(bandit(), 2000, lambda action: rng.gauss(means[action], 3))
    assert chosen[1000:].count("c") > 970


@pytest.mark.parametrize("freak", [1e9, -1e9, 1e4, 300])
def test_a_few_freaks_change_next_to_nothing(freak):
    shop = warm()
    before = shop.scores()
    for _ in range(4):
        shop.visit(1, lambda _: freak)
        shop.visit(5)
    assert shop.scores() == pytest.approx(before, abs=0.05)
    assert shop.visit(500) > 0.95


def test_a_vast_reward_that_keeps_coming_is_believed():
    rng = random.Random(0)

    def reward_of(action):
        return 1e5 if action == "c" and rng.random() < 0.1 else float(rng.random() < 0.5)

    model = bandit()
    play(model, 100, lambda _: float(rng.random() < 0.5))
    play(model, 3000, reward_of)
    assert column(model, "score")[2] > 3000


@pytest.mark.parametrize("times", [100, 3600, 0.01, 1e-6])
def test_a_new_unit_of_reward_keeps_what_was_learned(times):
    shop = warm()
    before = shop.scores()
    assert shop.visit(300, lambda reward: times * reward) > 0.93
    assert shop.scores() / times == pytest.approx(before, abs=0.1)
    shop.visit(700, lambda reward: times * reward, turn=1)
    assert shop.visit(300, lambda reward: times * reward, turn=1) > 0.9


def test_one_price_that_collapses_is_no_new_unit():
    model, actions = bandit(), ["a", "b"]
    play(model, 1000, selling(0, a=(100, 0.5), b=(50, 0.5)), actions=actions)
    chosen = play(model, 1500, selling(1, a=(1, 0.5), b=(50, 0.5)), actions=actions)
    assert chosen[1000:].count("b") > 450


@pytest.mark.parametrize("unit", [100, 0.001])
def test_a_new_unit_of_a_feature_keeps_what_was_learned(unit):
    shop = warm()
    shop.visit(150, unit=unit)
    assert shop.visit(300, unit=unit) > 0.93


def test_an_outage_teaches_nothing_and_spares_most_of_the_traffic():
    shop = warm()
    assert shop.visit(2000, lambda _: 0.0) > 0.85
    assert shop.visit(300) > 0.95


def test_a_favourite_that_dies_is_no_outage():
    model = bandit()
    play(model, 1000, selling(0, a=(1, 0.7), b=(1, 0.2), c=(1, 0.1)))
    chosen = play(model, 1000, selling(1, a=(1, 0), b=(1, 0.2), c=(1, 0.1)))
    assert chosen[500:].count("a") < 25


def test_failures_that_come_all_together_after_the_successes_are_learned():
    model = bandit()
    for _ in range(25):
        for reward in [1] * 10 + [0] * 90:
            model.learn(actions=["a"], action="a", probability=1, reward=reward)
    assert column(model, "score", actions=["a"])[0] < 0.2


@pytest.mark.parametrize("rates", [(0, 1), (0.1, 0.8)])
def test_a_flipped_sign_is_obeyed_and_then_undone(rates):
    shop = warm(rates=rates)
    shop.visit(500, lambda reward: -reward)
    assert shop.visit(500, lambda reward: -reward) < 0.15
    shop.visit(300)
    assert shop.visit(300) > 0.95


def test_a_model_saved_in_the_middle_of_each_fault_goes_on_alike():
    shop = warm()
    for report in (lambda r: 0.0, lambda r: -r, lambda r: r, lambda r: 100 * r):
        for rounds in (8, 60):
            twin = Shop()
            twin.model._adopt(Pipeline.from_bytes(shop.model._pipeline.snapshot().to_bytes()))
            twin.model._unnamed = shop.model._unnamed
            twin.rng.setstate(shop.rng.getstate())
            assert twin.visit(rounds, report) == shop.visit(rounds, report)
            assert digest(twin.model) == digest(shop.model)


def a_day(model, rng, rates, decisions):
    """Decide all day, and learn at night. Gives the day's probabilities."""
    actions = list(rates)
    chances = column(model, "probability", actions=actions)
    for place in rng.choice(len(actions), decisions, p=chances):
        taught = {"action": actions[place], "probability": chances[place]}
        model.learn(actions=actions, **taught, reward=int(rng.random() < rates[actions[place]]))
    return chances


@pytest.mark.parametrize("seed", range(3))
def test_with_rewards_at_night_no_poor_action_gets_most_of_a_day(seed):
    model, rng = Model({"task": "bandit"}), np.random.default_rng(seed)
    rates = dict(zip("abcdefgh", np.linspace(0.02, 0.16, 8)))
    days = np.array([a_day(model, rng, rates, 600) for _ in range(10)])
    assert days[:, :4].max() < 0.5
    assert days[-3:, -2:].sum(axis=1).mean() > 0.8


def test_a_backlog_fades_once_rewards_come_at_once():
    model, rng = bandit(), np.random.default_rng(0)
    backlog, rates = model._pipeline._stack.levels[1].layer.backlog, dict.fromkeys("abc", 0.3)
    play(model, 500, lambda _: int(rng.random() < 0.3))
    assert backlog.size == 0
    for _ in range(2):
        a_day(model, rng, rates, 2000)
    highest = backlog.size
    assert highest > 100
    play(model, 4000, lambda _: int(rng.random() < 0.3))
    assert backlog.size < highest / 2
