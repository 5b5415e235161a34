"""Why a decision showed what it did, from what was recorded with it."""

from typing import Literal

from regretless_service.log.decisions import Decision

Reason = Literal[
    "best", "only", "excluded", "random", "uncertain", "capped", "budget",
    "holdout", "apprentice", "stopped",
]  # fmt: skip


def reason_for(decision: Decision) -> tuple[Reason, str]:
    """Of its first slot, with the action that scored best: for `excluded`, of all on offer."""
    choice, quote = decision.choice, decision.quote
    assert choice is not None
    pick, scores = choice.picks[0], dict(zip(choice.ranking, choice.scores))
    possible = [each for each, chance in zip(choice.ranking, choice.probabilities) if chance]
    best = choice.best or max(possible, key=scores.__getitem__)
    if decision.group == "holdout":
        return "holdout", best
    if not decision.is_chosen:
        return "stopped" if decision.mode == "stopped" else "apprentice", best
    is_best = scores[pick.action] >= scores[best]
    is_tied = sum(scores[each] >= scores[best] for each in possible) > 1
    if is_best and not is_tied:
        if scores[top := max(scores, key=scores.__getitem__)] > scores[best]:
            return "excluded", top
        return "only" if pick.eligible == 1 else "best", best
    if is_best or pick.probability < max(choice.probabilities):
        return "random", best
    if quote and best in quote.caps:
        return "capped", best
    for name in quote.budgets.keys() & choice.outcomes if quote else ():
        if choice.estimate_of(name, best) > choice.estimate_of(name, pick.action):
            return "budget", best
    return "uncertain", best
