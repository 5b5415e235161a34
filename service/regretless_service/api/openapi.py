"""The OpenAPI document: FastAPI's own, with the calls that bypass it and the shape of errors.

The examples run in the order given, once `PUT /models/tags` has.
"""

import functools
import operator
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec
from fastapi import FastAPI
from msgspec import Raw, Struct

from regretless.inputs.catalogue import Interactions, ItemChanges
from regretless_service.api import access, answers, hot_routes
from regretless_service.api.call_shapes import (
    LearnBatch,
    LearnCall,
    PredictBatch,
    PredictCall,
    RewardBatch,
)
from regretless_service.api.problems import MEDIA_TYPE, Problem
from regretless_service.log.spec_fields import OutcomeSpec
from regretless_service.log.specs import ServiceFields
from regretless_service.serving.requests import (
    ActivateCall,
    CancelCall,
    LearnItem,
    PredictItem,
    RewardCall,
)

SCHEMAS = "#/components/schemas/"


class Call(NamedTuple):
    """How one of `hot_routes.ROUTES` is documented."""

    request: type
    answer: type
    examples: dict[str, Any]
    item: type | None = None


_VISIT = {
    "features": {"device": "phone", "age": 31},
    "actions": ["sports", {"id": "politics", "features": {"words": 850}}],
}
_QUESTION = {"features": {"title": "Streams in redis-py"}}
_TAGGED = {**_QUESTION, "labels": ["redis", "python"]}

CALLS = {
    "/predict": Call(
        PredictCall,
        answers.PredictAnswer,
        {
            "bandit": {**_VISIT, "event_id": "visit-1"},
            "multilabel": {"model": "tags", **_QUESTION, "k": 3},
            "slate": {**_VISIT, "slots": 2, "defer": True, "event_id": "page-1"},
        },
    ),
    "/activate": Call(
        ActivateCall, answers.SignalAnswer, {"slot": {"event_id": "page-1", "slot": "0"}}
    ),
    "/cancel": Call(
        CancelCall, answers.SignalAnswer, {"slot": {"event_id": "page-1", "slot": "1"}}
    ),
    "/reward": Call(
        RewardCall,
        answers.RewardAnswer,
        {"click": {"event_id": "visit-1", "reward": 1.0}},
    ),
    "/learn": Call(
        LearnCall,
        answers.LearnAnswer,
        {
            "bandit": {**_VISIT, "action": "sports", "probability": 0.5, "reward": 1.0},
            "multilabel": {"model": "tags", **_TAGGED},
        },
    ),
    "/predict/batch": Call(
        PredictBatch,
        answers.PredictAnswers,
        {"bandit": {"items": [{**_VISIT, "event_id": "visit-2"}, _VISIT]}},
        PredictItem,
    ),
    "/reward/batch": Call(
        RewardBatch,
        answers.RewardAnswers,
        {"no_click": {"items": [{"event_id": "visit-2", "reward": 0.0}]}},
        RewardCall,
    ),
    "/learn/batch": Call(
        LearnBatch,
        answers.LearnAnswers,
        {"multilabel": {"model": "tags", "items": [_TAGGED]}},
        LearnItem,
    ),
}

_KEY = {"type": "http", "scheme": "bearer", "description": "Needed if the server has API keys."}
_LAYER = {"type": ["string", "object"], "description": "A name, or `name` and parameters."}
_ENGINE_FIELDS = {
    "task": {"type": "string", "examples": ["bandit", "multilabel", "multiclass", "regression"]},
    "reduction": _LAYER,
    "learner": _LAYER,
    "explore": _LAYER,
    "optimize": {"enum": ["precision", "recall"]},
    "center": {"type": "boolean"},
    "features": {"type": "object", "description": "`text`, `embed`, `categorical` and others."},
    "catalogue": {"type": "object", "description": "`candidates`, `skip`, `baseline`, `limits`."},
    "outcomes": {"type": "object", "additionalProperties": {"$ref": SCHEMAS + "OutcomeSpec"}},
    "max_share": {"type": "object", "additionalProperties": {"type": "number"}},
    "accuracy": {"type": "number"},
    "seed": {"type": "integer"},
}


def install(app: FastAPI) -> None:
    """Make `app.openapi` give the whole document."""
    of_routes = app.openapi
    app.openapi = lambda: _completed(of_routes())  # type: ignore[method-assign]


def _reference(kind: type) -> dict[str, str]:
    return {"$ref": SCHEMAS + kind.__name__}


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    paths = {path: {"post": _operation(path, call)} for path, call in CALLS.items()}
    paths |= document["paths"]
    paths |= {
        hot_routes.UNDER_MODEL + path: {"post": _under_model(path, call)}
        for path, call in CALLS.items()
    }
    failure = {"content": {MEDIA_TYPE: {"schema": _reference(Problem)}}}
    for path, operations in paths.items():
        for method, operation in operations.items():
            if rights := access.rights_for(method.upper(), path):
                operation["security"] = [{}, *({"key": [right]} for right in rights)]
            responses = operation["responses"]
            responses.pop("422", None)
            responses["4XX"] = {"description": "Refused; nothing was changed.", **failure}
            responses["503"] = {"description": "Retry, with the same `event_id`.", **failure}
    schemas = document["components"]["schemas"] | _schemas()
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    components = document["components"] | {"schemas": schemas, "securitySchemes": {"key": _KEY}}
    completed: dict[str, Any] = _explicit(document | {"paths": paths, "components": components})
    return completed


def _explicit(part: Any) -> Any:
    """Generated types take a bare object to be empty, and a field with a default to be there."""
    if isinstance(part, list):
        return list(map(_explicit, part))
    if not isinstance(part, dict):
        return part
    own = {
        key: each if key.startswith("example") else _explicit(each) for key, each in part.items()
    }
    if own.get("type") in ("object", _LAYER["type"]) and "properties" not in own:
        own.setdefault("additionalProperties", True)
    for field in (
        own["properties"].values() if own.get("type") == "object" and "properties" in own else ()
    ):
        if (default := field.pop("default", None)) not in (None, {}, []):
            shown = msgspec.json.encode(default).decode()
            field["description"] = f"{field.get('description', '')} By default {shown}.".strip()
    return own


@functools.cache
def _decoded(kind: Any) -> Any:
    """`kind` with a JSON object wherever it keeps raw bytes, for which msgspec has no schema."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Raw:
        return dict[str, Any]
    if origin is Annotated:
        return Annotated[_decoded(arguments[0]), *arguments[1:]]
    if origin in (Union, UnionType):
        return functools.reduce(operator.or_, map(_decoded, arguments))
    if origin is list:
        return origin[_decoded(arguments[0])]
    if not (isinstance(kind, type) and issubclass(kind, Struct)):
        return kind
    fields = [(one.name, _decoded(one.type), _default(one)) for one in msgspec.structs.fields(kind)]
    namespace = {"__doc__": kind.__doc__}
    return msgspec.defstruct(
        kind.__name__, fields, namespace=namespace, kw_only=True, forbid_unknown_fields=True
    )


def _default(field: msgspec.structs.FieldInfo) -> Any:
    if callable(field.default_factory):
        return field.default_factory()
    return {} if isinstance(field.default, Raw) else field.default


def _schemas() -> dict[str, Any]:
    requests = [_decoded(kind) for call in CALLS.values() for kind in (call.request, call.item)]
    requests += map(_decoded, (ItemChanges, Interactions))
    kinds = [*filter(None, requests), *(call.answer for call in CALLS.values())]
    either = answers.Decision, answers.LabelAnswer
    _, schemas = msgspec.json.schema_components(
        [*kinds, *either, Problem, ServiceFields, OutcomeSpec], ref_template=SCHEMAS + "{name}"
    )
    schemas["PredictAnswer"] = {
        "description": answers.PredictAnswer.__doc__,
        "anyOf": list(map(_reference, either)),
    }
    for call in CALLS.values():
        if call.item is not None:
            schemas[call.request.__name__]["properties"]["items"]["items"] = _reference(call.item)
    schemas["Spec"] = {
        "type": "object",
        "description": "What a model learns, and how. `task` alone is a complete spec.",
        "properties": _ENGINE_FIELDS | schemas.pop(ServiceFields.__name__)["properties"],
        "required": ["task"],
    }
    return schemas


def _under_model(path: str, call: Call) -> dict[str, Any]:
    """The same operation with the model in its path."""
    operation = _operation(path, call._replace(examples={}))
    name = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
    operation["operationId"] += "_in_model"
    return operation | {"tags": ["calls by model"], "parameters": [name]}


def _operation(path: str, call: Call) -> dict[str, Any]:
    route = hot_routes.ROUTES[path]
    examples = {name: {"value": value} for name, value in call.examples.items()}
    request = {"schema": _reference(call.request), "examples": examples}
    answer = {"application/json": {"schema": _reference(call.answer)}}
    return {
        "tags": ["calls"],
        "operationId": route.__name__,
        "summary": route.__doc__,
        "requestBody": {"required": True, "content": {"application/json": request}},
        "responses": {"200": {"description": "Successful Response", "content": answer}},
    }
