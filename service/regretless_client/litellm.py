"""Lets a bandit pick the deployment for each request to one of LiteLLM's model groups.

    litellm.callbacks.append(routing := Routing("chat", budget=0.001))

Only this module needs LiteLLM. Nothing that goes wrong here fails a request.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from litellm.integrations.custom_logger import CustomLogger

from regretless_client.answers import Status
from regretless_client.clients import AsyncClient
from regretless_client.errors import ClientError, RefusedError

__all__ = ["Routing"]

logger = logging.getLogger("regretless_client")

_REST_SECONDS = 5.0
_LOG_SECONDS = 2.0
"""How long a score waits to hear of its answer. LiteLLM names a stream only after its end."""
_REMEMBERED, _LONGEST_PROMPT = 100_000, 2000
_EVENT, _FEATURES = "regretless_event_id", "regretless_features"

Json = dict[str, Any]


class Routing(CustomLogger):  # type: ignore[misc]
    """A LiteLLM callback for the asynchronous calls to the model group `group`.

    `budget` is in dollars a call, and `second` is the quality that one second less is worth.
    `spec` has further fields for the model's, such as `features` or `holdout`.
    """

    def __init__(
        self,
        group: str,
        *,
        budget: float | None = None,
        second: float = 0.0,
        spec: Mapping[str, Any] | None = None,
        client: AsyncClient | None = None,
        fallback_after: float = 0.25,
        send_prompt: bool = True,
    ) -> None:
        super().__init__()
        self._group, self._fallback_after, self._send_prompt = group, fallback_after, send_prompt
        self._client = client or AsyncClient(model=group)
        outcomes = {
            "quality": {"default": None, "window_seconds": 86_400},
            "cost": {"default": None, "worth": 0, "budget": budget and {"per_decision": budget}},
            "latency": {"default": None, "worth": -second},
            "failure": {"default": None, "worth": -1},
        }
        self._spec = {"task": "bandit", "outcomes": outcomes, **(spec or {})}
        self._creating: asyncio.Task[None] | None = None
        self._is_created, self._rests_until = False, 0.0
        self._events: OrderedDict[str, str] = OrderedDict()

    async def score(self, response_id: str, quality: float) -> Status:
        """Say how good an answer was, from 0 to 1, within a day."""
        ends = time.monotonic() + _LOG_SECONDS
        while (event_id := self.event_id(response_id)) is None and time.monotonic() < ends:
            await asyncio.sleep(0.01)
        if event_id is None:
            return "unknown"
        return await self._client.reward(event_id, outcomes={"quality": quality})

    def event_id(self, response_id: str) -> str | None:
        """Of one of this process's latest answers. With it, any process can report `quality`."""
        return self._events.get(response_id)

    async def async_filter_deployments(
        self,
        model: str,
        healthy_deployments: list[Json],
        messages: list[Json] | None,
        request_kwargs: Json | None = None,
        parent_otel_span: object = None,
    ) -> list[Json]:
        """The one that is chosen or, with no decision to be had, all of them."""
        if model != self._group or request_kwargs is None or not healthy_deployments:
            return healthy_deployments
        metadata = _metadata_of(request_kwargs)
        metadata.pop(_EVENT, None)  # That of an attempt which failed.
        names = [_name_of(each) for each in healthy_deployments]
        if time.monotonic() < self._rests_until or not await self._exists():
            return healthy_deployments
        try:
            decision = await self._client.decide(
                self._features_of(messages or []) | metadata.get(_FEATURES, {}),
                actions=list(dict.fromkeys(names)),
                subject=request_kwargs.get("user") or None,
                fallback_after=self._fallback_after,
            )
        except (ClientError, TypeError, ValueError) as error:
            logger.warning("LiteLLM routes a request to %s by itself: %s", model, error)
            self._is_created = not (isinstance(error, RefusedError) and error.status == 404)
            return healthy_deployments
        if decision.fallback:
            self._rest("the server did not answer in time")
            return healthy_deployments
        metadata[_EVENT] = {"id": decision.event_id, "group": model}
        return [each for each, name in zip(healthy_deployments, names) if name == decision.action]

    async def async_post_call_success_deployment_hook(
        self, request_data: Json, response: Any, call_type: object
    ) -> None:
        """The log's events come later, and a score may not wait for them."""
        self._remember(self._event_in(request_data), response)

    async def async_log_success_event(
        self, kwargs: Json, response_obj: Any, start_time: datetime, end_time: datetime
    ) -> None:
        event_id = self._event_in(kwargs["litellm_params"])
        self._remember(event_id, response_obj)
        outcomes = {"failure": 0.0, "latency": (end_time - start_time).total_seconds()}
        if (cost := kwargs.get("response_cost")) is not None:
            outcomes["cost"] = cost
        await self._report(event_id, outcomes)

    async def async_log_failure_event(
        self, kwargs: Json, response_obj: object, start_time: datetime, end_time: datetime
    ) -> None:
        await self._report(self._event_in(kwargs.get("litellm_params") or {}), {"failure": 1.0})

    async def _exists(self) -> bool:
        """The first request makes the model, and does not wait long for that."""
        if not self._is_created:
            self._creating = self._creating or asyncio.create_task(self._create())
            await asyncio.wait([self._creating], timeout=self._fallback_after)
        return self._is_created

    async def _create(self) -> None:
        try:
            await self._apply_spec()
            self._is_created = True
        except ClientError as error:
            self._rest(str(error))
        finally:
            self._creating = None

    async def _apply_spec(self) -> None:
        """What an operator has set besides stays."""
        try:
            await self._client.update(self._spec)
        except RefusedError as error:
            if error.status != 404:
                raise
            await self._client.create(self._spec)

    def _rest(self, cause: str) -> None:
        logger.warning("LiteLLM routes %s by itself for a while: %s", self._group, cause)
        self._rests_until = time.monotonic() + _REST_SECONDS

    def _features_of(self, messages: list[Json]) -> Json:
        texts = [_text_of(each) for each in messages]
        features: Json = {"messages": len(texts), "characters": sum(map(len, texts))}
        asked = [text for text, each in zip(texts, messages) if each.get("role") == "user"]
        if asked and self._send_prompt:
            features["prompt"] = asked[-1][:_LONGEST_PROMPT]
        return features

    def _event_in(self, fields: Json) -> str | None:
        """A request that fell back to another group has this group's event no more."""
        metadata = _metadata_of(fields)
        event = metadata.get(_EVENT) or {}
        is_own = event.get("group") == self._group == metadata.get("model_group", self._group)
        return event["id"] if is_own else None

    def _remember(self, event_id: str | None, response: Any) -> None:
        if event_id and (response_id := getattr(response, "id", None)):
            self._events[response_id] = event_id
            if len(self._events) > _REMEMBERED:
                self._events.popitem(last=False)

    async def _report(self, event_id: str | None, outcomes: dict[str, float]) -> None:
        try:
            if event_id:
                await self._client.reward(event_id, outcomes=outcomes)
        except ClientError as error:
            logger.warning("The outcomes of a request to %s are lost: %s", self._group, error)


def _metadata_of(fields: Json) -> Json:
    """Some of LiteLLM's calls have a `metadata` that belongs to the provider."""
    found = fields.get("litellm_metadata") or fields.get("metadata")
    return found if isinstance(found, dict) else {}


def _name_of(deployment: Json) -> str:
    """It outlasts a change of keys, as LiteLLM's own ids do not."""
    own = deployment["litellm_params"]
    host = str(own.get("api_base") or "").split("//")[-1].split("/")[0].split("@")[-1]
    return f"{own['model']} at {host}" if host else str(own["model"])


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else " ".join(p.get("text", "") for p in content)
