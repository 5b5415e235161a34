"""Budgets and caps as prices, which follow the spending.

A cap is a budget too: a decision spends 1 if it shows the action. For a limit B, each decision that
was made at the price u, and is expected to spend s, moves the price λ:

    debt += s/B - 1;    aim = B·(1 - debt/200);    e = (s - aim)/B
    ln(λ + f) += α·(ln(u + f) + κ·e - ln(λ + f)),    λ ≥ 0

The debt is corrected once the true s is known, so the average is met even if the estimates are off.
Logarithms make it the same in any units, and the floor f is a price that changes almost no choice.
Starting from u and not from λ keeps it stable: a thousand decisions that were made at one price,
by a batch or by other workers, move it no further than one step of κ.

A new limit's price may be thousands of times the floor. So in its first 100 decisions, while
spending is far above it, a dear decision raises the price to at least (u + f)·√(s/B).

Source: Balseiro, Lu and Mirrokni, Dual Mirror Descent for Online Allocation Problems (2020), with
the integral term of a PI controller.
"""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from regretless.tasks.bandit.choice import Choice

_PULL, _STEP = 0.06, 0.25
"""α and κ."""
_REPAID_IN, _MOST_CREDIT, _MOST_DEBT = 200.0, 50.0, 2000.0
"""In decisions."""
_LEAST_AIM, _MOST_ERROR = 0.2, 20.0
_FLOOR, _HIGHEST = 0.02, 1e9
"""Prices, as multiples of what the best action gains for each unit that the dearest spends."""
_RECENT = 1000
_SEARCH, _FAR, _LONGEST_LEAP = 100, 1.25, 16.0


class Charge(Struct, frozen=True, array_like=True, gc=False):
    price: float
    limit: float


class Quote(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a decision is made under, beside the model."""

    budgets: dict[str, Charge] = field(default_factory=dict)
    """By outcome. One that is absent is free."""
    caps: dict[str, Charge] = field(default_factory=dict)
    pending: int = 0
    """How many decisions are yet to be learned from."""


class Price(Struct, gc=False):
    """That of one budget or cap."""

    price: float = 0.0
    debt: float = 0.0
    decisions: int = 0
    """Since the limit was set."""
    spending: float = 0.0
    least: float = 0.0
    """With `spending`, a mean over recent decisions: what the cheapest choice would have spent."""
    gain: float = 0.0
    spread: float = 0.0
    """With `gain`, a mean too: how far apart the actions' scores lie, and their spending."""

    @property
    def is_hopeless(self) -> bool:
        """Whether it has overspent by so much that it can ask for no less."""
        return self.debt >= _REPAID_IN

    def follow(
        self, limit: float, used: float, spent: float, options: Sequence[float], gain: float
    ) -> None:
        """Take a decision that spends `spent`, where its actions would have spent `options`."""
        self.decisions += 1
        share, least = 1.0 / min(self.decisions, _RECENT), min(options)
        self.spending += share * (spent - self.spending)
        self.least += share * (least - self.least)
        self.gain += share * (gain - self.gain)
        self.spread += share * (max(options) - least - self.spread)
        self._owe(spent / limit - 1.0)
        error = spent / limit - max(1.0 - self.debt / _REPAID_IN, _LEAST_AIM)
        # No price does better than the cheapest choice.
        error = min(max(error, -_MOST_ERROR), _MOST_ERROR if spent > least else 0.0)
        unit = max(self.gain or 1.0, 1e-100) / max(self.spread, limit)
        floor = _FLOOR * unit
        ratio = (used + floor) / (self.price + floor) * math.exp(_STEP * error)
        price = (self.price + floor) * ratio**_PULL - floor
        is_far = min(spent, self.spending) > _FAR * limit and spent > least
        if is_far and self.decisions <= _SEARCH:
            price = max(price, (used + floor) * min(spent / limit, _LONGEST_LEAP**2) ** 0.5 - floor)
        self.price = min(max(price, 0.0), _HIGHEST * unit)

    def correct(self, limit: float, error: float) -> None:
        """An earlier decision spent this much more than was expected."""
        self._owe(error / limit)
        self.spending += error / min(max(self.decisions, 1), _RECENT)

    def restart(self) -> None:
        """The limit has changed. The price is still the best place to start from."""
        self.debt, self.decisions = 0.0, 0

    def _owe(self, decisions: float) -> None:
        self.debt = min(max(self.debt + decisions, -_MOST_CREDIT), _MOST_DEBT)


class Prices(Struct, gc=False):
    """Those of one model. Its limits are given with each call, as amounts for one decision."""

    budgets: dict[str, Price] = field(default_factory=dict)
    caps: dict[str, Price] = field(default_factory=dict)

    def quote(
        self, budgets: Mapping[str, float], caps: Mapping[str, float], pending: int = 0
    ) -> Quote:
        return Quote(_charges(self.budgets, budgets), _charges(self.caps, caps), pending)

    def follow(
        self, budgets: Mapping[str, float], caps: Mapping[str, float], choice: Choice, used: Quote
    ) -> None:
        """Take a decision."""
        first = choice.picks[0]
        is_open = [True] * first.eligible
        if first.eligible < len(choice.ranking):
            is_open = [chance > 0 for chance in choice.probabilities]
        offered = [place for place, each in enumerate(is_open) if each]
        scores = [choice.scores[place] for place in offered]
        gain, slots = max(scores) - min(scores), len(choice.picks)
        for name, limit in budgets.items():
            if estimates := choice.outcomes.get(name):
                spent = sum(choice.estimate_of(name, pick.action) for pick in choice.picks)
                ordered = sorted(estimates[place] for place in offered)
                options = sum(ordered[:slots]), sum(ordered[-slots:])
                price = self.budgets.setdefault(name, Price())
                price.follow(limit, _price_in(used.budgets, name), spent, options, gain)
        shown = {pick.action for pick in choice.picks}
        for action, limit in caps.items():
            spent = float(action in shown)
            least = spent if first.eligible == slots else 0.0
            price = self.caps.setdefault(action, Price())
            price.follow(limit, _price_in(used.caps, action), spent, (least, 1.0), gain)


def _charges(prices: Mapping[str, Price], limits: Mapping[str, float]) -> dict[str, Charge]:
    return {
        name: Charge(price.price, limits[name])
        for name, price in prices.items()
        if price.price and name in limits
    }


def _price_in(charges: Mapping[str, Charge], name: str) -> float:
    return charges[name].price if name in charges else 0.0
