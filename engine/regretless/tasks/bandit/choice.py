"""What a bandit chose. A service stores these, so the names of their fields are permanent."""

from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace


class Pick(Struct, omit_defaults=True, gc=False):
    """The action of a plain decision, or of one slot."""

    action: str
    probability: float
    """Given the actions of the earlier slots."""
    baseline: str
    """The first eligible action in the request's order, after the earlier slots' baselines."""
    eligible: int
    """The number of actions that could have been chosen."""
    slot: str | None = None
    chances: list[float | None] | None = None
    """A slot's, in the order of `Choice.ranking`; None for an action that was not eligible."""


class Choice(Struct, omit_defaults=True, gc=False):
    """One pick, or one for each slot, and how the first was come by."""

    picks: list[Pick]
    ranking: list[str]
    """Every action, excluded ones too: the one picked first, and the rest by score."""
    probabilities: list[float]
    scores: list[float]
    """Estimated rewards. Like `probabilities`, they are in the order of `ranking`."""
    best: str = ""
    """The eligible action that scored best. Release 0.1.0 kept it only for an apprentice."""
    outcomes: dict[str, list[float]] = field(default_factory=dict)
    """The estimates of each outcome, in the order of `ranking` too."""

    def estimate_of(self, outcome: str, action: str) -> float:
        return self.outcomes[outcome][self.ranking.index(action)]

    def distribution_of(self, pick: Pick) -> dict[str, float]:
        """The chances that a pick was drawn from. An action that is absent had none."""
        chances = zip(self.ranking, pick.chances or self.probabilities)
        return {action: chance for action, chance in chances if chance is not None}

    def with_baselines(self) -> "Choice":
        """The same scores, with each slot's baseline picked for certain."""
        first = self.picks[0].baseline
        order = sorted(
            range(len(self.ranking)), key=lambda at: (self.ranking[at] != first, -self.scores[at])
        )
        ranking, picks = [self.ranking[at] for at in order], []
        for pick in self.picks:
            chances = [1.0 if action == pick.baseline else None for action in ranking]
            picks.append(
                replace(
                    pick, action=pick.baseline, probability=1.0, chances=pick.chances and chances
                )
            )
        probabilities = [float(action == first) for action in ranking]
        outcomes = {name: [each[at] for at in order] for name, each in self.outcomes.items()}
        scores = [self.scores[at] for at in order]
        return Choice(picks, ranking, probabilities, scores, self.best, outcomes)

    def worded(self) -> dict[str, Any]:
        """The fields of a prediction."""
        first = self.picks[0]
        ranking: list[dict[str, Any]] = [
            {"id": action, "probability": probability, "score": score}
            for action, probability, score in zip(self.ranking, self.probabilities, self.scores)
        ]
        for ranked, estimates in zip(ranking, zip(*self.outcomes.values())):
            ranked["outcomes"] = dict(zip(self.outcomes, estimates))
        fields = {"action": first.action, "probability": first.probability, "ranking": ranking}
        if first.slot is not None:
            fields["slots"] = [
                {"id": pick.slot, "action": pick.action, "probability": pick.probability}
                for pick in self.picks
            ]
        return fields
