"""Which features moved a score most, for any learner: leave each field out, and score again."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from regretless.assembly.pipeline import Pipeline
from regretless.errors import ExampleError
from regretless.inputs.limits import UNLIMITED
from regretless.inputs.requests import PredictRequest, decode, id_of
from regretless.tasks.task import Answer

MOST_FIELDS = 500
MOST_BYTES = 2**21
MOST_WORK = 20_000_000
"""Bounds on the variants of one request. Fields past them are counted, and not tried."""

LABELS_SCORED = 100

_FIELDS = msgspec.json.Decoder(dict[str, Any])
_REQUEST = msgspec.json.Decoder(PredictRequest)


class Field(NamedTuple):
    """A value among the features that is not itself a namespace."""

    of: str
    name: str
    namespace: dict[str, Any]
    key: str


def explain(
    pipeline: Pipeline, body: bytes, target: str | int | None = None, top: int = 10
) -> dict[str, Any]:
    """Explain the score of an action or label, by default the best, for a checked `/predict` body.

    A field's `effect` is the score, minus the score without that field.
    """
    if pipeline.task_name == "sequence":
        raise ExampleError("a sequence model gives no scores to explain")
    asked = decode(_FIELDS, body)
    fields = {key: asked[key] for key in PredictRequest.__struct_fields__ if key in asked}
    fields.pop("threshold", None)
    if pipeline.task_name in ("multiclass", "multilabel", "cost_sensitive"):
        fields["k"] = LABELS_SCORED
    whole = msgspec.json.encode(fields)
    request = decode(_REQUEST, whole)
    (scores,) = _score(pipeline, [whole], request)
    chosen = _choose(pipeline, scores, request, target)

    found = list(_fields("context", fields.get("features") or {}))
    for action in fields.get("actions") or ():
        if isinstance(action, dict) and str(action["id"]) == chosen:
            found = [*_fields("action", action.get("features") or {}), *found]
    _, work = pipeline.parse([whole], limits=UNLIMITED).measure()
    tried = found[: max(1, min(MOST_FIELDS, MOST_BYTES // len(whole), MOST_WORK // work))]
    variants = _score(pipeline, [_without(field, fields) for field in tried], request)
    effects = [
        {
            "name": field.name,
            "of": field.of,
            "value": field.namespace[field.key],
            # A label that has dropped off the list scores no better than the last that is on it.
            "effect": scores[chosen] - variant.get(chosen, [0.0, *variant.values()][-1]),
        }
        for field, variant in zip(tried, variants)
    ]
    effects.sort(key=lambda each: (-abs(each["effect"]), each["name"]))
    untried = len(found) - len(tried)
    return {
        "target": chosen,
        "score": scores[chosen],
        "features": effects[:top],
        "untried": untried,
    }


def _choose(
    pipeline: Pipeline,
    scores: dict[str | None, float],
    request: PredictRequest,
    target: str | int | None,
) -> str | None:
    if target is not None:
        if str(target) not in scores:
            raise ExampleError(f"`{target}` is not among what the model scores here", "/target")
        return str(target)
    if not scores:
        raise ExampleError("the model knows no label yet, so there is nothing to explain")
    if pipeline.task_name != "bandit":
        return next(iter(scores))
    excluded = set(map(id_of, request.exclude or ()))
    return max((each for each in scores if each not in excluded), key=scores.__getitem__)


def _fields(of: str, namespace: dict[str, Any], prefix: str = "") -> Iterator[Field]:
    for key, value in namespace.items():
        if isinstance(value, dict):
            yield from _fields(of, value, f"{prefix}{key}.")
        elif value is not None:
            yield Field(of, prefix + key, namespace, key)


def _without(field: Field, fields: dict[str, Any]) -> bytes:
    value, field.namespace[field.key] = field.namespace[field.key], None
    body = msgspec.json.encode(fields)
    field.namespace[field.key] = value
    return body


def _score(
    pipeline: Pipeline, bodies: list[bytes], request: PredictRequest
) -> list[dict[str | None, float]]:
    batch = pipeline.parse(bodies, [request] * len(bodies), limits=UNLIMITED)
    return [_scores_in(answer) for answer in pipeline.predict(batch)]


def _scores_in(answer: Answer) -> dict[str | None, float]:
    listed = answer.get("ranking", answer.get("labels"))
    if listed is None:
        return {None: answer["value"] if "value" in answer else answer["probability"]}
    return {entry["id"]: entry["score"] for entry in listed}
