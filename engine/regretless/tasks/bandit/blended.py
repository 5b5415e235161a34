"""A bandit with `outcomes` or `max_share`: its explorer chooses by a blend of sub-models."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from regretless.features.batch import PROBABILITY, TARGET, WEIGHT, Batch
from regretless.features.training import key_of_action
from regretless.inputs.requests import PLAIN, LearnRequest, Request
from regretless.layer import Layer
from regretless.native import Bytes, Doubles, Integers, grown, scratch
from regretless.reductions.bandit.blend import LIMIT, PRICE, WORTH, Blend
from regretless.tasks.bandit.choice import Choice
from regretless.tasks.bandit.outcome import Outcome
from regretless.tasks.bandit.outcome_spec import outcomes_of
from regretless.tasks.bandit.prices import Prices, Quote
from regretless.tasks.bandit.reported import reported_in
from regretless.tasks.bandit.slot_checks import slot_ids
from regretless.tasks.bandit.task import Bandit
from regretless.tasks.progress import blend_reports


class Blended(Bandit):
    prices: Bytes
    """`Prices`, as MessagePack. A service keeps its own."""

    blend: Blend = scratch()
    plain: int = scratch()
    """The outcome that a plain reward teaches, or -1."""
    noted: int = scratch()
    noted_keys: Integers = scratch()
    noted_values: Doubles = scratch()
    """With `noted_keys`, the estimates of each action of the batch, in no fixed order."""
    unnoted: int = scratch()
    """The actions of this item that are yet to be noted. A slate's first slot has them all."""

    _outcomes: dict[str, Outcome]
    _budgets: dict[str, float]
    _caps: dict[str, float]
    _quote: Quote

    def tune(self, spec: Mapping[str, Any], learner: Layer) -> None:
        outcomes = outcomes_of(spec)
        self._ranges = {name: each["range"] for name, each in outcomes.items()}
        self._worths = [each["worth"] for each in outcomes.values()]
        budgets = {name: each["budget"] or {} for name, each in outcomes.items()}
        self._budgets = {
            name: b["per_decision"] for name, b in budgets.items() if "per_decision" in b
        }
        self._caps = spec.get("max_share", {})
        self.plain = list(outcomes).index(PLAIN) if PLAIN in outcomes else -1
        for name, outcome in self._outcomes.items():
            outcome.is_budgeted = bool(budgets[name])
        if hasattr(explorer := self.base._target, "robust") and (
            self._caps or any(budgets.values())
        ):
            explorer.robust = False  # It would take what prices changed for a backlog.
        self.charge_own()

    def charge(self, quote: Quote) -> None:
        """Decide under these prices from now on. What is learned never depends on them."""
        self._quote = quote
        terms = np.zeros((len(self._outcomes), 3))
        terms[:, WORTH] = self._worths
        for row, name in zip(terms, self._outcomes):
            if charge := quote.budgets.get(name):
                row[PRICE], row[LIMIT] = charge.price, charge.limit
        self.blend.terms = terms
        if quote.caps or len(self.blend.capped):
            self.blend.capped = np.fromiter(map(key_of_action, quote.caps), np.int64)
            caps = [(0.0, each.price, each.limit) for each in quote.caps.values()]
            self.blend.caps = np.reshape(caps, (-1, 3))
        if hasattr(explorer := self.base._target, "pending"):
            explorer.pending = quote.pending

    def charge_own(self) -> None:
        self.charge(self._own_prices().quote(self._budgets, self._caps))

    def pace(self, choices: Sequence[Choice], requests: Sequence[Request]) -> None:
        """Move its own prices, as if these examples had been decided as it would decide them now.

        What the logged action really spent corrects the estimate, as far as that is its choice too.
        """
        if not (self._budgets or self._caps):
            return
        prices = self._own_prices()
        for choice, request in zip(choices, requests):
            assert isinstance(request, LearnRequest)
            values = (
                {PLAIN: request.reward} if request.reward is not None else request.outcomes or {}
            )
            action = str(request.action)
            if len(choice.ranking) <= len(slot_ids(request.slots or 1)):
                continue  # It names only what was shown, so it says nothing of a choice.
            if values and not request.earlier:
                budgets = {name: each for name, each in self._budgets.items() if name in values}
                prices.follow(budgets, self._caps, choice, self._quote)
            chance = choice.probabilities[choice.ranking.index(action)]
            weight = min(chance / (request.probability or 1.0), 1.0)
            for name in self._budgets.keys() & prices.budgets.keys():
                error = (request.increments or {}).get(name, 0.0)
                error += values[name] - choice.estimate_of(name, action) if name in values else 0.0
                prices.budgets[name].correct(self._budgets[name], weight * error)
        self.prices = np.frombuffer(bytearray(msgspec.msgpack.encode(prices)), np.uint8)
        self.charge(prices.quote(self._budgets, self._caps))

    def _own_prices(self) -> Prices:
        stored = self.prices.tobytes()
        return msgspec.msgpack.decode(stored, type=Prices) if stored else Prices()

    def stats(self) -> dict[str, Any]:
        reports = [each.progress.report("reward") for each in self._outcomes.values()]
        outcomes = {
            name: {
                "learned": each.learned,
                "mean": own["progressive_reward"],
                "recent": own["recent_reward"],
            }
            for (name, each), own in zip(self._outcomes.items(), reports)
        }
        return (
            super().stats()
            | blend_reports(reports, self._worths, self.learned)
            | {"outcomes": outcomes}
        )

    def annotate(self, batch: Batch, bodies: Sequence[bytes]) -> None:
        table = []
        for reported in map(reported_in, bodies):
            for values in (reported.outcomes or {}, reported.increments or {}):
                table += [values.get(name, math.nan) for name in self._ranges]
        batch.outcomes = np.reshape(table, (len(bodies), 2 * len(self._ranges)))

    def choices(self, batch: Batch, requests: Sequence[Request]) -> list[Choice]:
        choices, names, start = super().choices(batch, requests), list(self._outcomes), 0
        keys = self.noted_keys[: self.noted].tolist()
        table = self.noted_values[: self.noted * len(names)].reshape(-1, len(names))
        for choice in choices:
            end = start + len(choice.ranking)
            places = dict(zip(keys[start:end], range(start, end)))
            ranked = table[[places[key_of_action(action)] for action in choice.ranking]]
            choice.outcomes, start = dict(zip(names, ranked.T.tolist())), end
        return choices

    def _begin_item(self, item: int, actions: int) -> None:
        self.noted, self.unnoted = self.noted if item else 0, actions

    def _predict(self, probabilities: Doubles, costs: Doubles) -> None:
        blend, count, outcomes = self.blend, len(costs), len(self.blend.addresses)
        blend.open(count)
        self.base.predict(self.example, 0, probabilities, costs)
        blend.close(self.example, probabilities, costs)
        if self.unnoted >= count:
            self.noted_keys = grown(self.noted_keys, self.noted + count)
            self.noted_values = grown(self.noted_values, (self.noted + count) * outcomes)
            for action in range(count):
                self.noted_keys[self.noted + action] = self.example.action_id(action)
                for outcome in range(outcomes):
                    at = (self.noted + action) * outcomes + outcome
                    self.noted_values[at] = blend.estimates[outcome * count + action]
            self.noted, self.unnoted = self.noted + count, self.unnoted - count

    def _learn(
        self, batch: Batch, item: int, action: int, probabilities: Doubles, costs: Doubles
    ) -> None:
        if len(probabilities):
            self._predict(probabilities, costs)
        taken, outcomes, is_new = self.feedback, len(self.blend.addresses), False
        taken.action, taken.weight = action, batch.numbers[item, WEIGHT]
        taken.probability = batch.numbers[item, PROBABILITY]
        self.blend.open(self.example.action_count())
        for outcome in range(outcomes):
            value = batch.outcomes[item, outcome] if item < len(batch.outcomes) else math.nan
            if outcome == self.plain and math.isnan(value):
                value = batch.numbers[item, TARGET]
            if not math.isnan(value):
                if not is_new:  # The explorer judges the example by the model from before it.
                    self.exploration.add(1.0 - taken.probability, taken.weight)
                    self.base.learn(self.example, 0, taken, probabilities[:0], costs[:0])
                self.blend.teach(outcome, self.example, taken, value, False)
                is_new = True
        for outcome in range(outcomes if item < len(batch.outcomes) else 0):
            value = batch.outcomes[item, outcomes + outcome]
            if not math.isnan(value):
                self.blend.teach(outcome, self.example, taken, value, True)
