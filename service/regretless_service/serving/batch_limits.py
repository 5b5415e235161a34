"""Bounds the answers of a batch, which can be thousands of times the size of its body."""

from collections.abc import Sequence

from regretless.assembly.pipeline import Pipeline
from regretless.errors import LimitError
from regretless.inputs.requests import LearnRequest, Request
from regretless_service.serving.requests import Sent


def check_scores(items: Sequence[Sent], pipeline: Pipeline, most: int) -> None:
    """Refuse a batch that asks for more than `most` scores. One item has limits of its own."""
    if len(items) < 2:
        return
    requests = [request for _, request in items]
    scores = sum(map(_listed, requests))
    if wanted := [request.k for request in requests if request.k]:
        taught = {label for request in requests for label in _taught(request)}
        labels = pipeline.stats().get("labels", 0) + len(taught)
        scores += sum(min(k, labels) for k in wanted)
    if scores > most:
        raise LimitError(
            f"a batch may ask for at most {most} scores, and this asks for {scores}, counting its "
            "actions (once for each slot), tokens and `k` labels; split it",
            "/items",
        )


def _listed(request: Request) -> int:
    """An example is about one slot of its slate, and a question about them all."""
    slots = None if isinstance(request, LearnRequest) else request.slots
    times = len(slots) if isinstance(slots, list) else slots or 1
    return len(request.actions or ()) * times + len(request.tokens or ())


def _taught(request: Request) -> Sequence[object]:
    if not isinstance(request, LearnRequest):
        return ()
    given = [*(request.labels or ()), *(request.costs or ()), *(request.candidates or ())]
    return given if request.label is None else [*given, request.label]
