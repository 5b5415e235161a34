"""The mathematics of a holdout's comparison, and the signs that it cannot be trusted."""

import msgspec
import numpy as np
import pytest

from regretless_service.stats.lift import roster
from regretless_service.stats.lift.checks import Checks
from regretless_service.stats.lift.comparison import MOST_VALUES, Comparison
from regretless_service.stats.lift.findings import finding
from regretless_service.stats.lift.inference import Difference, Sums

REWARD = {"reward": 1.0}


def normal(random, count, mean, slope=0.0):
    covariate = random.normal(size=count)
    return Sums(np.ones(count), covariate, mean + slope * covariate + random.normal(size=count))


def comparison_of(model, holdout, visits=1):
    comparison = Comparison()
    for name, values in (("model", model), ("holdout", holdout)):
        for number, value in enumerate(values):
            for _ in range(visits):
                comparison.meet(comparison.group(name), f"{name} {number}", 0.0, list)
                comparison.earn(comparison.group(name), f"{name} {number}", "reward", value)
    return comparison


def test_the_deviation_is_that_of_plain_group_means():
    random = np.random.default_rng(0)
    groups = normal(random, 4000, 5.1), normal(random, 1000, 5)
    found = Difference.of(*groups, 0.05)
    error = sum(each.values.var(ddof=1) / len(each.values) for each in groups) ** 0.5
    plain = groups[0].values.mean() - groups[1].values.mean()
    assert (found.deviation, found.estimate) == pytest.approx((error, plain), rel=0.03)
    assert 2.9 < found.reach() < 3.8


def test_a_covariate_takes_out_the_variance_that_it_explains():
    random = np.random.default_rng(0)
    groups = normal(random, 4000, 5.1, slope=3), normal(random, 1000, 5, slope=3)
    blind = [each._replace(covariate=0 * each.covariate) for each in groups]
    adjusted, plain = Difference.of(*groups, 0.05), Difference.of(*blind, 0.05)
    assert adjusted.deviation / plain.deviation == pytest.approx(10**-0.5, rel=0.1)


def test_the_interval_holds_at_every_look():
    missed = 0
    for seed in range(150):
        random = np.random.default_rng(seed)
        groups = normal(random, 2000, 2.2), normal(random, 2000, 2)
        looks = (
            Difference.of(*(Sums(*(part[:count] for part in each)) for each in groups), 0.05)
            for count in range(100, 2001, 100)
        )
        ends = [(each.absolute(), each.relative()) for each in looks]
        missed += not all(a.lower < 0.2 < a.upper and r.lower < 0.1 < r.upper for a, r in ends)
    assert missed <= 7


def test_repeating_every_visit_tells_nothing_more():
    random = np.random.default_rng(0)
    values = random.random(900).tolist(), random.random(300).tolist()
    once, often = (finding(comparison_of(*values, visits), REWARD, 0.05) for visits in (1, 5))
    assert often["relative"] == pytest.approx(once["relative"])
    assert often["groups"]["holdout"]["subjects"] == 300


def test_a_group_that_only_reports_sooner_is_not_better():
    comparison = comparison_of([1, 1, 0, 0] * 500, [1, 0, 0, 0] * 500)
    comparison.last = 10_000
    assert finding(comparison, REWARD, 0.05)["verdict"] == "better"
    for number in range(500):
        comparison.note_delay(comparison.model, "reward", number)
        comparison.note_delay(comparison.holdout, "reward", 3000 + number)
    assert finding(comparison, REWARD, 0.05)["verdict"] == "too_early"


def test_memory_is_bounded_and_counts_stay_right(monkeypatch):
    monkeypatch.setattr(roster, "MOST_SUBJECTS", 4096)
    comparison, sizes = Comparison(), []
    comparison.segment_by(["city"])
    for number in range(60_000):
        for _ in range(1 + number % 2):
            comparison.meet(comparison.model, str(number), 0.0, lambda: [str(number % 500)])  # noqa: B023
        if number % 20_000 == 19_999:
            sizes.append(len(msgspec.msgpack.encode(comparison)))
    assert comparison.model.subjects == pytest.approx(60_000, rel=0.04)
    assert max(sizes) < 1.25 * sizes[0]
    assert len(list(comparison.segments())) == MOST_VALUES


@pytest.mark.parametrize(
    ("held", "visits", "heard", "codes"),
    [
        (200, 3000, "mmmmmmmmmh" * 50, []),
        (400, 3000, "", ["uneven_groups"]),
        (200, 3000, "mmmmmmmmmh" * 50 + "m" * 300, ["group_without_rewards"]),
        (200, 2000, "", ["single_visits"]),
    ],
)
def test_a_comparison_that_cannot_be_trusted_has_a_hint(held, visits, heard, codes):
    checks = Checks(visits=visits)
    for time, letter in enumerate(heard):
        checks.hear("model" if letter == "m" else "holdout", time)
    hints = checks.hints(comparison_of([0] * (2000 - held), [0] * held), 0.1)
    assert [each["code"] for each in hints] == codes
