"""The prices of a model's budgets and caps. They follow from the log, so replicas share them."""

from typing import Any

from msgspec import Struct, field

from regretless.host import Budget, Price, Prices, Quote
from regretless_service.log.changes import Change
from regretless_service.log.decisions import Decision, is_chosen
from regretless_service.log.outcomes import Step
from regretless_service.log.records import Record
from regretless_service.log.specs import Spec
from regretless_service.stats.aggregator import Aggregator
from regretless_service.stats.hints.wording import DAY, HOUR, MINUTE, Hint, hint
from regretless_service.store.interface import Moment
from regretless_service.store.log import Entry

ENOUGH = 100
"""Decisions under a limit before a hint says that it cannot be met."""
_SLACK = 1.05
_LEAST_LEFT = 1e-6
"""Of a daily budget that is used up. A price needs a limit above 0."""
_NO_QUOTE = Quote()


class Day(Struct):
    """The decisions of a UTC day, and what they spent."""

    number: int = 0
    hours: list[int] = field(default_factory=lambda: [0] * 24)
    spent: dict[str, float] = field(default_factory=dict)


class Spending(Aggregator):
    """It counts the decisions that the model chose."""

    budgets: dict[str, Budget] = field(default_factory=dict)
    caps: dict[str, float] = field(default_factory=dict)
    prices: Prices = field(default_factory=Prices)
    limits: dict[str, float] = field(default_factory=dict)
    """For one decision, as of the last."""
    since: int = 0
    """When a limit last changed."""
    began: int = 0
    """The time of the first decision."""
    today: Day = field(default_factory=Day)
    yesterday: Day = field(default_factory=Day)

    def add(self, entry: Entry, record: Record) -> None:
        if type(record) is Change:
            self._changed(record.spec, entry.time)
        elif not (self.budgets or self.caps):
            return
        elif type(record) is Decision and record.is_chosen:
            self._decided(record)
        elif type(record) is Step and is_chosen(record.waiting.mode, record.waiting.group):
            self._corrected(record)

    def quote(self, pending: int) -> Quote:
        return self.prices.quote(self.limits, self.caps, pending)

    def _changed(self, spec: Spec, time: int) -> None:
        budgets = {name: each.budget for name, each in spec.outcomes.items() if each.budget}
        caps = spec.engine.get("max_share", {})
        if (budgets, caps) != (self.budgets, self.caps):
            prices = self.prices
            prices.budgets = _carried(prices.budgets, self.budgets, budgets)
            prices.caps = _carried(prices.caps, self.caps, caps)
            self.budgets, self.caps, self.since = budgets, caps, time
            self.limits = self._limits_at(time)

    def _decided(self, decision: Decision) -> None:
        choice, time = decision.choice, decision.time
        if choice is None:
            return
        self.began = self.began or time
        if time // DAY > self.today.number:
            self.yesterday, self.today = self.today, Day(time // DAY)
        for name, price in self.prices.budgets.items():
            if self.budgets[name].per_day:  # What is left of it has the debt in it already.
                price.debt = 0.0
        self.today.hours[time % DAY // HOUR] += 1
        self.limits = self._limits_at(time)
        self.prices.follow(self.limits, self.caps, choice, decision.quote or _NO_QUOTE)
        for name in self.budgets.keys() & choice.outcomes.keys():
            self._spend(name, sum(choice.estimate_of(name, each.action) for each in choice.picks))

    def _corrected(self, step: Step) -> None:
        waiting = step.waiting
        for lesson in step.lessons:
            for terms, tally in zip(waiting.terms, waiting.slots[lesson.place].tallies):
                price = self.prices.budgets.get(name := terms.name)
                if price and tally.expected is not None:
                    error = lesson.increments.get(name, 0.0)
                    error += lesson.outcomes.get(name, tally.expected) - tally.expected
                    if waiting.time >= self.since:
                        price.correct(self.limits[name], error)
                    if waiting.time // DAY == self.today.number:
                        self._spend(name, error)

    def _spend(self, name: str, amount: float) -> None:
        self.today.spent[name] = self.today.spent.get(name, 0.0) + amount

    def _limits_at(self, time: int) -> dict[str, float]:
        """What is left of a daily budget is shared among the decisions that the day has left."""
        limits = {}
        for name, budget in self.budgets.items():
            if budget.per_day:
                left = max(
                    budget.per_day - self._spent_on(time, name), _LEAST_LEFT * budget.per_day
                )
                limits[name] = left / max(self._decisions_left(time), 1.0)
            else:
                limits[name] = budget.per_decision or 0.0
        return limits

    def _spent_on(self, time: int, name: str) -> float:
        return self.today.spent.get(name, 0.0) if time // DAY <= self.today.number else 0.0

    def _decisions_left(self, time: int) -> float:
        """What yesterday had from now on, scaled as today has been; or else at today's rate."""
        start, so_far = time - time % DAY, sum(self.today.hours)
        if self.yesterday.number == time // DAY - 1 and self.began <= start - DAY:
            hour, hours = time % DAY // HOUR, self.yesterday.hours
            before = sum(hours[:hour]) + hours[hour] * (time % HOUR) / HOUR
            steadying = sum(hours) / 24
            return (sum(hours) - before) * (so_far + steadying) / (before + steadying)
        return so_far * (start + DAY - time) / max(time - max(self.began, start), MINUTE)

    def report(self, spec: Spec, stats: dict[str, Any], now: Moment) -> None:
        for name, budget in self.budgets.items():
            price, limit = self.prices.budgets.get(name, Price()), self.limits[name]
            own = {"per_day": budget.per_day} if budget.per_day else {}
            stats.setdefault("budgets", {})[name] = own | {
                "per_decision": limit,
                "spending": price.spending if price.decisions else None,
                "spent_today": self._spent_on(now.time, name),
                "price": price.price,
            }
            if _cannot_meet(price, limit):
                cause = (
                    f"No choice can meet the budget of `{name}`: the cheapest actions spend "
                    f"{price.least:.3g} a decision, and it allows {limit:.3g}"
                )
                remedy = (
                    "The cheapest are chosen meanwhile. Raise the budget, or offer a cheaper "
                    "action."
                )
                stats["hints"].append(self._hint(cause, remedy) | {"outcome": name})
        for action, cap in self.caps.items():
            price = self.prices.caps.get(action, Price())
            share = price.spending if price.decisions else None
            figures = {"max_share": cap, "share": share, "price": price.price}
            stats.setdefault("caps", {})[action] = figures
            if _cannot_meet(price, cap) or (price.is_hopeless and price.spending > _SLACK * cap):
                cause = (
                    f"No choice can keep `{action}` to its `max_share` of {cap:g}: it has "
                    f"{price.spending:.2g}"
                )
                remedy = "Raise the cap, or offer actions that have none."
                stats["hints"].append(self._hint(cause, remedy))

    def _hint(self, cause: str, remedy: str) -> Hint:
        return hint("over_budget", cause, remedy, max(self.since, self.began))


def _cannot_meet(price: Price, limit: float) -> bool:
    return price.decisions >= ENOUGH and min(price.least, price.spending) > _SLACK * limit


def _carried(
    prices: dict[str, Price], old: dict[str, Any], new: dict[str, Any]
) -> dict[str, Price]:
    kept = {name: price for name, price in prices.items() if name in new}
    for name, price in kept.items():
        if old.get(name) != new[name]:
            price.restart()
    return kept
