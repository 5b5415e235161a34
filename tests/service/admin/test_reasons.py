"""Why a decision showed what it did."""

import pytest

from regretless.host import Choice, Pick, Quote
from regretless.tasks.bandit.prices import Charge
from regretless_service.admin.reasons import reason_for
from regretless_service.log.decisions import Decision
from regretless_service.log.spec_fields import Rewards

CHARGE = Charge(1.0, 0.2)


@pytest.mark.parametrize(
    ("chances", "scores", "fields", "expected"),
    [
        ([0.99, 0.01], [2, 1], {}, ("best", "a")),
        ([1.0, 0.0], [2, 1], {}, ("only", "a")),
        ([1.0, 0.0], [1, 2], {}, ("excluded", "b")),
        ([0.01, 0.99], [1, 2], {}, ("random", "b")),
        ([0.5, 0.5], [0, 0], {}, ("random", "a")),
        ([0.99, 0.01], [1, 2], {}, ("uncertain", "b")),
        ([0.99, 0.01], [1, 2], {"quote": Quote(caps={"b": CHARGE})}, ("capped", "b")),
        ([0.99, 0.01], [1, 2], {"quote": Quote(budgets={"cost": CHARGE})}, ("budget", "b")),
        ([1.0, 0.0], [2, 1], {"group": "holdout"}, ("holdout", "a")),
        ([1.0, 0.0], [2, 1], {"mode": "apprentice"}, ("apprentice", "a")),
        ([1.0, 0.0], [2, 1], {"mode": "stopped"}, ("stopped", "a")),
    ],
)
def test_the_reason(chances, scores, fields, expected):
    pick = Pick("a", chances[0], "a", eligible=sum(map(bool, chances)))
    choice = Choice([pick], ["a", "b"], chances, scores, outcomes={"cost": [1, 5]})
    usual = {"event_id": "e", "time": 0, "uptime": 0, "mode": "online", "model_version": 0}
    assert reason_for(Decision(**usual | fields, rewards=Rewards(), choice=choice)) == expected
