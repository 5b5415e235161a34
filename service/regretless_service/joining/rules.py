"""The life of one decision that has outcomes. It knows no store, and takes the time as an age."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import xxhash
from msgspec import json

from regretless.inputs.limits import LARGEST_NUMBER
from regretless_service.log.decisions import Decision, Terms
from regretless_service.log.outcomes import Gain, Lesson, Shown, Step, Tally, Waiting, odds_of
from regretless_service.store.operations import MOST_REWARDS


def waiting_for(decision: Decision, fingerprint: bytes) -> Waiting:
    """That of a decision which has just been made."""
    choice, terms = decision.choice, decision.outcomes
    assert choice is not None
    slots = []
    for pick, waits in zip(choice.picks, decision.waits):
        tallies = [
            Tally(wait, choice.estimate_of(each.name, pick.action) if each.is_budgeted else None)
            for each, wait in zip(terms, waits)
        ]
        is_seen = not decision.shown_by
        slots.append(
            Shown(pick.action, pick.probability, pick.baseline, pick.slot, tallies, is_seen)
        )
    return Waiting(
        event_id=decision.event_id,
        fingerprint=bytes.fromhex(fingerprint.decode()),
        time=decision.time,
        mode=decision.mode,
        model_version=decision.model_version,
        group=decision.group,
        terms=terms,
        remember=decision.rewards.join_settings.remember,
        is_shown_by_reward="reward" in decision.shown_by,
        odds=odds_of(choice),
        slots=slots,
    )


def next_age(waiting: Waiting) -> int:
    """When it next needs attention or, once it is closed, when it is forgotten."""
    if waiting.closed_by:
        return waiting.window + waiting.remember
    return min(
        tally.wait if shown.is_seen and tally.taught is None else terms.window
        for shown in waiting.slots
        for terms, tally in zip(waiting.terms, shown.tallies)
        if not tally.is_final
    )


@dataclass
class Joining:
    """A decision in the hands of one transaction. Give it the news, then `settle` it."""

    waiting: Waiting
    uptime: int
    """When it was made."""
    age: int
    sequence: int = 0
    request: bytes = b""
    owner: str = ""
    gains: list[Gain] = field(default_factory=list)
    has_news: bool = False
    _closing: str = ""

    def place_of(self, slot: str | None) -> int | None:
        places = (at for at, shown in enumerate(self.waiting.slots) if shown.slot == slot)
        return next(places, None)

    def takes(self, place: int, name: str) -> bool:
        """Whether a new report of that outcome would count."""
        return self._judge(place, name, 0) == "accepted"

    def reward(
        self, place: int, values: Mapping[str, float], reward_id: str | None, by_subject: bool
    ) -> dict[str, str]:
        """For each outcome, `accepted`, `duplicate` or `late`."""
        waiting, statuses = self.waiting, {}
        shown = waiting.slots[place]
        for name, value in values.items():
            repeat = xxhash.xxh3_64_intdigest(json.encode([place, name, reward_id])) >> 12
            statuses[name] = self._judge(place, name, repeat if reward_id else 0)
            if statuses[name] == "accepted":
                self._add(Gain(place, name, value, value, by_subject=by_subject))
                waiting.repeats += [repeat] if reward_id else []
        if "accepted" in statuses.values():
            shown.is_seen |= waiting.is_shown_by_reward
            waiting.rewards, self.has_news = waiting.rewards + 1, True
            if waiting.rewards >= MOST_REWARDS:
                self.close("limit")
        return statuses

    def activate(self, place: int | None) -> str:
        shown = [each for each in self._addressed(place) if not each.is_cancelled]
        if shown and all(each.is_seen for each in shown):
            return "duplicate"
        if not (shown and self._is_open()):
            return "late"
        for each in shown:
            each.is_seen = self.has_news = True
        return "accepted"

    def cancel(self, place: int | None) -> str:
        """What it has taught stays learned."""
        shown = [each for each in self._addressed(place) if not each.is_cancelled]
        if not (shown and self._is_open()):
            return "late" if shown else "duplicate"
        for each in shown:
            each.is_cancelled = self.has_news = True
        return "accepted"

    def close(self, cause: str) -> None:
        """End every window now."""
        self._closing, self.has_news = cause, True

    def settle(self) -> Step:
        """Bring it up to its age, and say what that and the news teach."""
        waiting = self.waiting
        step = Step(
            event_id=waiting.event_id,
            sequence=self.sequence,
            uptime=self.uptime,
            waiting=waiting,
            gains=self.gains,
        )
        for place, shown in enumerate(waiting.slots):
            lesson = Lesson(place)
            for terms, tally in zip(waiting.terms, shown.tallies):
                if not tally.is_final:
                    was_awaited = terms.default is not None and tally.taught is None
                    self._settle(shown, terms, tally, lesson)
                    step.ended += was_awaited and (tally.is_final or tally.taught is not None)
            if lesson.outcomes or lesson.increments:
                step.lessons.append(lesson)
        if all(shown.is_cancelled for shown in waiting.slots):
            waiting.closed_by = "cancel"
        elif all(tally.is_final for shown in waiting.slots for tally in shown.tallies):
            waiting.closed_by = (
                "window" if self.age >= waiting.window else self._closing or "reward"
            )
        return step

    def _settle(self, shown: Shown, terms: Terms, tally: Tally, lesson: Lesson) -> None:
        is_answered = tally.value is not None and terms.aggregate == "first" and terms.is_early
        is_over = self.age >= terms.window or bool(self._closing) or shown.is_cancelled
        tally.is_final = is_over or (is_answered and shown.is_seen)
        if not shown.is_seen or shown.is_cancelled:
            return
        if tally.value is not None and (terms.is_early or is_over):
            value: float | None = tally.value
        else:
            value = terms.default if is_over or self.age >= tally.wait else None
        if value is None:
            return
        if tally.taught is None:
            lesson.outcomes[terms.name] = value
        elif value != tally.taught:
            lesson.increments[terms.name] = _bounded(value - tally.taught)
        tally.taught = value

    def _is_open(self) -> bool:
        return not (self.waiting.closed_by or self._closing) and self.age < self.waiting.window

    def _addressed(self, place: int | None) -> list[Shown]:
        return self.waiting.slots if place is None else [self.waiting.slots[place]]

    def _tallies(self, place: int) -> dict[str, tuple[Terms, Tally]]:
        pairs = zip(self.waiting.terms, self.waiting.slots[place].tallies)
        return {pair[0].name: pair for pair in pairs}

    def _judge(self, place: int, name: str, repeat: int) -> str:
        if (found := self._tallies(place).get(name)) is None:  # The spec has gained it since.
            return "late"
        terms, tally = found
        is_second = terms.aggregate == "first" and tally.value is not None
        if is_second or repeat in self.waiting.repeats:
            return "duplicate"
        is_over = tally.is_final or self.age >= terms.window or not self._is_open()
        return "late" if is_over or self.waiting.slots[place].is_cancelled else "accepted"

    def _add(self, gain: Gain) -> None:
        (terms, tally), value = self._tallies(gain.place)[gain.outcome], gain.value
        if tally.value is None:
            tally.value = value
            gain.delay = tally.delay = max(self.age, 0)
        else:
            total = (
                _bounded(tally.value + value)
                if terms.aggregate == "sum"
                else max(tally.value, value)
            )
            gain.change, tally.value = total - tally.value, total
        self.gains.append(gain)


def _bounded(value: float) -> float:
    return max(-LARGEST_NUMBER, min(value, LARGEST_NUMBER))
