"""Rank, reward and activate, with their multi-slot forms."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct
from msgspec.json import Decoder

from regretless.errors import ExampleError, LimitError
from regretless.host import Choice
from regretless.inputs.requests import MOST_SLOTS, Id, Number, decode
from regretless_service.api.bodies import SMALL_BYTES
from regretless_service.personalizer.call import Call, require_bandit
from regretless_service.personalizer.features import Features, merged
from regretless_service.serving.bandit import Bandit
from regretless_service.serving.model import ServedModel
from regretless_service.serving.requests import (
    ActivateCall,
    PredictItem,
    RewardCall,
    Sent,
    SignalCall,
)
from regretless_service.store.operations import SignalKind

PerSlot = Meta(min_length=1, max_length=MOST_SLOTS)


class Body(Struct, rename="camel", kw_only=True):
    """JSON as Personalizer took it: unknown fields are ignored."""


class Action(Body, kw_only=True):
    """An action to rank."""

    id: Id
    features: Features | None = None


class Slot(Body, kw_only=True):
    """A position to fill."""

    id: Id
    baseline_action: Id
    features: Features | None = None
    excluded_actions: list[Id] | None = None


class Question(Body, kw_only=True):
    """What both kinds of rank request have."""

    actions: Annotated[list[Action], Meta(min_length=1)]
    context_features: Features | None = None
    event_id: str | None = None
    """An empty one is none."""
    defer_activation: bool | None = None


class RankRequest(Question, kw_only=True):
    """The body of `/rank`."""

    excluded_actions: list[Id] | None = None


class MultiSlotRankRequest(Question, kw_only=True):
    """The body of `/multislot/rank`."""

    slots: Annotated[list[Slot], PerSlot]


class RewardRequest(Body, kw_only=True):
    """The body of `/events/{eventId}/reward`."""

    value: Number


class SlotReward(RewardRequest, kw_only=True):
    """The reward of one slot."""

    slot_id: Id


class MultiSlotRewardRequest(Body, kw_only=True):
    """The body of `/multislot/events/{eventId}/reward`."""

    reward: Annotated[list[SlotReward], Meta(min_length=1)]


class RankItem(PredictItem, kw_only=True):
    """In Personalizer, a reward does not stand in for a deferred event's activation."""

    shown_by: ClassVar[tuple[SignalKind, ...]] = ("activate",)
    waits_for_window: ClassVar[bool] = True


_rank, _multi_slot_rank = Decoder(RankRequest), Decoder(MultiSlotRankRequest)
_reward, _multi_slot_reward = Decoder(RewardRequest), Decoder(MultiSlotRewardRequest)
_item = Decoder(RankItem)


async def rank(call: Call) -> dict[str, Any]:
    """Choose one action."""
    event_id, choice = await _decide(call, _read_rank)
    return {
        "ranking": [
            {"id": action, "probability": probability}
            for action, probability in zip(choice.ranking, choice.probabilities)
        ],
        "eventId": event_id,
        "rewardActionId": choice.picks[0].action,
    }


async def rank_multi_slot(call: Call) -> dict[str, Any]:
    """Choose an action for each slot."""
    event_id, choice = await _decide(call, _read_multi_slot_rank)
    return {
        "slots": [{"id": pick.slot, "rewardActionId": pick.action} for pick in choice.picks],
        "eventId": event_id,
    }


async def reward(call: Call) -> None:
    """Report the reward of an event."""
    value = decode(_reward, call.body).value
    item = RewardCall(event_id=call.event_id, reward=value, reward_id=call.retry_token())
    await _signal(call, [item], "this is a multi-slot event: reward it through /multislot/events")


async def reward_multi_slot(call: Call) -> None:
    """Report the rewards of some slots."""
    rewards, token = decode(_multi_slot_reward, call.body).reward, call.retry_token()
    if len(rewards) > (most := call.worker.context.settings.max_batch_items):
        raise ExampleError(f"send at most {most} rewards at once", "/reward")
    items = [
        RewardCall(
            event_id=call.event_id,
            slot=each.slot_id,
            reward=each.value,
            reward_id=token and f"{token}-{position}",
        )
        for position, each in enumerate(rewards)
    ]
    await _signal(call, items, "the event has no slot with such an id")


async def activate(call: Call) -> None:
    """Report that a deferred event was seen, with all its slots."""
    item = ActivateCall(event_id=call.event_id)
    await call.worker.signal(call.model, [item])


def _read_rank(call: Call) -> Sent:
    request = decode(_rank, call.body)
    return _translated(call, request, exclude=request.excluded_actions)


def _read_multi_slot_rank(call: Call) -> Sent:
    request = decode(_multi_slot_rank, call.body)
    _put_baselines_first(request)
    slots = [
        {"id": slot.id, "features": merged(slot.features), "exclude": slot.excluded_actions}
        for slot in request.slots
    ]
    return _translated(call, request, slots=slots)


def _put_baselines_first(request: MultiSlotRankRequest) -> None:
    """Order the actions so that each slot's baseline is the first that no earlier slot has."""
    known = {str(action.id) for action in request.actions}
    places: dict[str, int] = {}
    for place, slot in enumerate(request.slots):
        baseline = str(slot.baseline_action)
        barred = map(str, slot.excluded_actions or ())
        if baseline not in known or baseline in places or baseline in barred:
            raise ExampleError(
                f"the baselineAction of `{slot.id}` must be one of the actions, not excluded, "
                "and no other slot's",
                "/slots",
            )
        places[baseline] = place
    request.actions.sort(key=lambda action: places.get(str(action.id), len(places)))


def _translated(call: Call, question: Question, **fields: object) -> Sent:
    if len(question.actions) > (most := call.worker.context.settings.max_actions):
        raise LimitError(f"`actions` may have at most {most} entries", "/actions")
    ours = {
        "features": merged(question.context_features),
        "actions": [
            {"id": each.id, "features": merged(each.features)} for each in question.actions
        ],
        "event_id": question.event_id or call.retry_token(),
        "defer": question.defer_activation,
        **fields,
    }
    body = msgspec.json.encode({name: value for name, value in ours.items() if value})
    return Sent(body, decode(_item, body))


async def _decide(call: Call, read: Callable[[Call], Sent]) -> tuple[str, Choice]:
    """Personalizer's applications report only clicks, so the decision waits for its window."""
    sent = read(call) if len(call.body) <= SMALL_BYTES else await asyncio.to_thread(read, call)

    async def decide(model: ServedModel) -> tuple[str, Choice]:
        require_bandit(model.spec)
        assert isinstance(model.calls, Bandit)
        decision = (await model.calls.decide(sent)).decision
        assert decision.choice is not None
        return decision.event_id, decision.choice

    return await call.worker.using(call.model, decide)


async def _signal(call: Call, items: Sequence[SignalCall], wrong_slot: str) -> None:
    """Personalizer joined later, so an event that is unknown or closed is no error."""
    answers = await call.worker.signal(call.model, items)
    if all(answer["status"] == "wrong_slot" for answer in answers):
        raise ExampleError(wrong_slot)
