"""The step of resolving that takes a request's `actions` from the model's catalogue.

The candidates are logged with their features and signals, so a decision is learned as it was made,
whatever becomes of its items.
"""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from regretless.errors import ExampleError, LimitError
from regretless_service.errors import UnavailableError
from regretless_service.joining.packing import WAITING, key_for
from regretless_service.joining.transaction import Cells
from regretless_service.log.records import load_decision
from regretless_service.log.versions import encode
from regretless_service.replication.follower import Follower
from regretless_service.runtime.context import Context
from regretless_service.runtime.scheduling import Pace, Slices
from regretless_service.serving.batch_limits import ScoreLimit
from regretless_service.serving.requests import PredictItem, Sent, mint_id
from regretless_service.store.interface import ModelKey

CATCH_UP_SECONDS = 0.1
"""The longest that a call waits to hear what other workers have just logged."""
CANDIDATE_WORK = 20

Repeated = Callable[[Sent], Awaitable[list[str]]]
"""Gives the actions of a sticky decision, if the request has one."""


class _Asked(msgspec.Struct, gc=False):
    actions: list[msgspec.Raw] | None = None
    filter: dict[str, Any] | None = None
    exclude: list[str | int] | None = None


_decode = msgspec.json.Decoder(_Asked).decode


class Candidates:
    """Resolves the items of one model's calls. With no catalogue, they pass unchanged."""

    def __init__(self, context: Context, key: ModelKey, follower: Follower) -> None:
        self._context, self._key, self._follower = context, key, follower
        self._pace, self._cells = Pace(), Cells(context, key)

    async def resolve(
        self, items: Sequence[Sent], required: Sequence[str] = (), repeated: Repeated | None = None
    ) -> Sequence[Sent]:
        """An error names its item. The `required` are candidates if they are listed."""
        if (settings := self._follower.replica.spec.catalogue) is None:
            return items
        if settings["skip"] != "none" and any(sent.request.subject is not None for sent in items):
            await self._catch_up()
        most, resolved = self._context.settings.max_batch_scores, []
        scores, slices = ScoreLimit(self._follower.replica.pipeline, most, len(items)), Slices()
        for position, sent in enumerate(items):
            try:
                resolved.append(await self._resolve_or_recall(sent, required, repeated))
                scores.add(resolved[-1].request)
            except ExampleError as error:
                error.item = position
                raise
            await slices.pause()
        return resolved

    async def with_eligible(self, sent: Sent, ids: Sequence[str]) -> Sent:
        """If its actions were retrieved, a request that offers those of `ids` that are eligible."""
        catalogue = self._follower.replica.catalogue
        if not catalogue or (asked := _decode(sent.body)).actions is not None:
            return sent
        async with self._follower.running:
            actions: list[Any] = catalogue.candidates.eligible(
                ids, asked.filter, asked.exclude or ()
            )
        return sent._replace(request=replace(sent.request, actions=actions))

    def explained(self, error: LimitError, items: Sequence[Sent]) -> LimitError:
        """A request is not to blame for the size of actions that it did not send."""
        is_retrieved = items[error.item or 0].request.actions is None
        is_about_size = error.pointer == "/features" or error.pointer.startswith("/actions")
        if not (self._follower.replica.spec.catalogue and is_retrieved and is_about_size):
            return error
        detail = (
            f"{error.detail}. The catalogue's items count too: shorten them, or lower "
            "`catalogue.candidates`"
        )
        return LimitError(detail, error.pointer, item=error.item)

    async def _resolve_or_recall(
        self, sent: Sent, required: Sequence[str], repeated: Repeated | None
    ) -> Sent:
        try:
            return await self._resolve(sent, required)
        except ExampleError:
            is_question = isinstance(sent.request, PredictItem)
            shown = await self._recall(sent) if is_question else []
            if repeated and sent.request.actions is None and not shown:
                shown = await repeated(sent)
            if shown:  # The items have run out, but it will be answered with an earlier decision.
                request = replace(sent.request, actions=shown, exclude=None, filter=None)
                request.baseline = None
                return Sent(sent.body, request, encode(request))
        await self._catch_up()  # The items may just have come, through another worker.
        return await self._resolve(sent, required)

    async def _resolve(self, sent: Sent, required: Sequence[str]) -> Sent:
        request = replace(sent.request)
        if isinstance(request, PredictItem):
            request.event_id = request.event_id or mint_id()  # Retrieval draws by it too.
        async with self._follower.running:
            if (catalogue := self._follower.replica.catalogue) is None:
                return sent
            resolve = catalogue.candidates.resolve
            step = functools.partial(resolve, sent.input, request, self._context.limits, required)
            count = len(request.actions or ()) or catalogue.settings.candidates
            resolved = await self._pace.run(CANDIDATE_WORK * count, step)
        if resolved is sent.input:
            return sent
        if len(resolved) > (most := self._context.settings.max_item_bytes):
            detail = f"with its candidates, one item may have at most {most} bytes"
            raise LimitError(f"{detail}; have fewer, or raise --max-item-bytes", "/actions")
        return Sent(sent.body, request, resolved)

    async def _recall(self, sent: Sent) -> list[Any]:
        """The candidates of the decision that has the request's id, if there is one."""
        with contextlib.suppress(UnavailableError):
            if event_id := sent.request.event_id:
                (head,) = await self._context.store.heads(self._key, [event_id.encode()])
                if head and (choice := load_decision(head).choice):
                    return choice.ranking
                transaction, key = await self._cells.begin(), key_for(WAITING, event_id)
                await transaction.read([key])
                if joining := await transaction.joining(key):
                    return [shown.action for shown in joining.waiting.slots]
        return []

    async def _catch_up(self) -> None:
        synced = self._follower.sync()
        synced.add_done_callback(asyncio.Future.exception)  # The commit will say what is wrong.
        await asyncio.wait([synced], timeout=CATCH_UP_SECONDS)
