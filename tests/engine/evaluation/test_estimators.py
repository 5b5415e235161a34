"""The estimators against plain formulas, and the intervals against known truths."""

import msgspec
import numpy as np
import pytest

from regretless.evaluation import betting
from regretless.evaluation.estimators import Game, PolicyValue, Rounds
from regretless.evaluation.scoreboard import MOST_POINTS, Scoreboard


def logged(seed, size, rates, chances, policy, scale=1.0, shift=0.0):
    random, chances = np.random.default_rng(seed), np.array(chances)
    actions = random.choice(len(rates), size, p=chances)
    rewards = shift + scale * (random.random(size) < np.take(rates, actions))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.nan_to_num(np.divide(policy, chances), posinf=np.inf)
    missing = np.sum(policy, where=chances == 0)
    return Rounds(rewards, ratios[actions], np.full(size, ratios.max()), np.full(size, missing))


def valued(rounds):
    value = PolicyValue.with_lead()
    value.add(rounds)
    return value


def test_point_estimates_follow_their_formulas():
    random = np.random.default_rng(0)
    rewards, weights, expected, fitted = random.random((4, 100))
    value = valued(Rounds(rewards, weights, np.ones(100), np.zeros(100), expected, fitted))
    assert value.ips == pytest.approx(np.mean(weights * rewards))
    assert value.snips == pytest.approx(np.average(rewards, weights=weights))
    assert value.doubly_robust == pytest.approx(np.mean(expected + weights * (rewards - fitted)))
    assert value.effective_sample_size == pytest.approx(weights.sum() ** 2 / (weights @ weights))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (250, 0), (-40, -3), (1e9, 0)])
def test_intervals_cover_the_truth_and_close_in(scale, shift):
    value = valued(logged(1, 40_000, [0.2, 0.5], [0.2, 0.8], [1, 0], scale, shift))
    for bounds, truth in ((value.value(), shift + 0.2 * scale), (value.lead(), -0.24 * scale)):
        assert bounds["lower"] < truth < bounds["upper"]
        assert bounds["upper"] - bounds["lower"] < 0.04 * abs(scale)


def test_looking_all_the_time_rarely_finds_a_gain_that_is_not_there():
    wrong = 0
    for seed in range(100):
        rounds, game = logged(seed, 2000, [0.01, 0.01], [0.05, 0.95], [1, 0]), Game(lead=True)
        looks = []
        for start in range(0, 2000, 100):
            game.add(Rounds(*(each[start : start + 100] for each in rounds[:4])))
            looks.append(game.around(None))
        wrong += any(not look["lower"] <= 0 <= look["upper"] for look in looks)
    assert wrong <= 5


@pytest.mark.parametrize("lead", [False, True])
@pytest.mark.parametrize("chance", [0.5, 0.01, 1e-6])
def test_no_stake_expects_to_gain_or_can_be_ruined(lead, chance):
    start = betting.new_game()
    betting.play(start, *logged(2, 300, [0.3, 0.6], [0.5, 0.5], [1, 0])[:3], lead)
    rates, units = (0.9, 0.2), 2.0 ** np.arange(betting.BETS)
    truth = rates[0] - lead * (chance * rates[0] + (1 - chance) * rates[1])

    def log_wealth(game):
        sums, products = game[betting.SIDES :].reshape(2, 2, -1).transpose(1, 0, 2)
        return sums / units + np.log(products)

    mean = 0.0
    for weight, share, rate in zip((1 / chance, 0.0), (chance, 1 - chance), rates):
        for reward, odds in ((1.0, rate), (0.0, 1 - rate)):
            game = start.copy()
            betting.play(game, *np.array([[reward], [weight], [1 / chance]]), lead)
            gained = log_wealth(game) - log_wealth(start) - np.array([[truth], [-truth]]) / units
            mean += share * odds * np.exp(gained)
    assert np.all(mean <= 1 + 1e-9)


def test_what_had_no_chance_gets_no_estimate_and_the_widest_bounds():
    value = valued(logged(3, 20_000, [0.9, 0.4], [0, 1], [0.5, 0.5]))
    assert (value.ips, value.snips, value.doubly_robust, value.unsupported) == (*[None] * 3, 0.5)
    assert value.value() == pytest.approx({"estimate": None, "lower": 0.2, "upper": 0.7}, abs=0.02)


def test_extreme_weights_and_rewards_leave_the_state_finite():
    rewards, weights = np.array([1e15, -1e15, 0.0]), np.array([np.inf, 1e300, 0.0])
    value = valued(Rounds(rewards, weights, weights, np.zeros(3)))
    assert msgspec.json.decode(msgspec.json.encode(value), type=PolicyValue) == value
    assert np.isfinite([*value.value().values(), *value.lead().values()]).all()


def outcomes(size, baseline_rate, other_rate):
    random = np.random.default_rng(4)
    for time, (draw, luck) in enumerate(random.random((size, 2)).tolist()):
        chance, rate = (0.2, baseline_rate) if draw < 0.2 else (0.8, other_rate)
        yield time, float(luck < rate), chance, float(draw < 0.2), 0.2, 2, 2, 0.2


@pytest.mark.parametrize(("rate", "verdict"), [(0.2, "better"), (0.5, "too_early"), (0.8, "worse")])
def test_verdicts(rate, verdict):
    board = Scoreboard()
    for outcome in outcomes(3000, rate, 0.5):
        board.add(outcome)
    report = board.report()
    assert (report["verdict"], report["decisions"]) == (verdict, 3000)
    assert report["random"]["lower"] < (rate + 0.5) / 2 < report["random"]["upper"]
    assert MOST_POINTS / 2 <= len(board.points()) <= MOST_POINTS
    assert board.points()[-1].gain == report["gain"]


def test_storing_a_scoreboard_at_any_point_changes_nothing():
    kept, stored = Scoreboard(), Scoreboard()
    for count, outcome in enumerate(outcomes(2000, 0.3, 0.5)):
        kept.add(outcome)
        stored.add(outcome)
        if count % 171 == 0:
            stored = msgspec.json.decode(msgspec.json.encode(stored), type=Scoreboard)
    assert stored == kept
