"""From the engine's answer to the decision that is logged, and what an apprentice answers."""

from msgspec import Raw
from msgspec.structs import astuple

from regretless.inputs.requests import Request, id_of
from regretless_service.log.records import Choice, Decision, encode
from regretless_service.log.specs import Mode, Rewards
from regretless_service.serving.requests import Answer, PredictItem


def decision_of(
    request: Request, answer: Answer, mode: Mode, version: int, rewards: Rewards
) -> Decision:
    """The record of a decision, but for its time. An apprentice's `answer` becomes the baseline."""
    choices = _choices_of(request, answer)
    preferred = _answer_baselines(request, answer, choices) if mode == "apprentice" else None
    shown_by = request.shown_by if isinstance(request, PredictItem) and request.defer else ()
    given = Raw(encode(answer))
    return Decision(
        str(request.event_id), 0, mode, version, rewards, choices, given, shown_by, preferred
    )


def _choices_of(request: Request, answer: Answer) -> list[Choice]:
    """One choice for each slot, or the only one of a plain decision. A query has none."""
    if request.actions is None:
        return []
    choice = answer.pop("choice")
    return [
        Choice(*[*astuple(pick)[:5], pick.chances and choice.distribution_of(pick)])
        for pick in choice.picks
    ]


def _answer_baselines(request: Request, answer: Answer, choices: list[Choice]) -> str:
    """Make `answer` and `choices` the baselines, and give the action that scored best.

    Of a slate, that is the first slot's.
    """
    first = choices[0]
    eligible = set(first.distribution or _eligible(request))
    ranking = sorted(answer["ranking"], key=lambda entry: -entry["score"])
    preferred: str = next(entry["id"] for entry in ranking if entry["id"] in eligible)
    for entry in ranking:
        entry["probability"] = float(entry["id"] == first.baseline)
    ranking.sort(key=lambda entry: -entry["probability"])
    answer.update(action=first.baseline, probability=1.0, ranking=ranking)
    for choice in choices:
        choice.action, choice.probability = choice.baseline, 1.0
    for choice, slot in zip(choices, answer.get("slots", ())):
        choice.distribution = {choice.baseline: 1.0}
        slot.update(action=choice.baseline, probability=1.0)
    return preferred


def _eligible(request: Request) -> list[str]:
    actions = map(id_of, request.actions or ())
    if not request.exclude:
        return list(actions)
    excluded = set(map(id_of, request.exclude))
    return [action for action in actions if action not in excluded]
