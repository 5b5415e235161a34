"""Personalizer's routes under its three families of URL, for `default` or `/loops/{name}`."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from regretless.errors import RegretlessError
from regretless_service.api.access import Right
from regretless_service.api.bodies import SPEC_BYTES, Admission, Ticket, clarify, read_json
from regretless_service.personalizer import configuration, events
from regretless_service.personalizer.call import Call
from regretless_service.personalizer.errors import UnservedError, error_response
from regretless_service.serving.worker import DEFAULT, Worker

KEY_HEADER = "Ocp-Apim-Subscription-Key"
VERSION = re.compile(r"(?:v1\.0|v1\.1-preview\.[123])/")
"""The dated family has its version in the query instead."""


class Operation(NamedTuple):
    """How a route is served."""

    serve: Callable[[Call], Awaitable[Any]]
    status: int
    right: Right
    invalid: str = "BadRequest"
    """Personalizer's code for a request that is at fault."""
    largest_body: int | None = None


_EVENT = "events/(.+)"

OPERATIONS = {
    "POST rank": Operation(events.rank, 201, "decide", "InvalidRankRequest"),
    f"POST {_EVENT}/reward": Operation(events.reward, 204, "decide", "InvalidRewardRequest"),
    f"POST (?:multislot/)?{_EVENT}/activate": Operation(
        events.activate, 204, "decide", "InvalidEventIdToActivate"
    ),
    "POST multislot/rank": Operation(events.rank_multi_slot, 201, "decide", "InvalidRankRequest"),
    f"POST multislot/{_EVENT}/reward": Operation(
        events.reward_multi_slot, 204, "decide", "InvalidRewardRequest"
    ),
    "GET configurations/service": Operation(configuration.get_configuration, 200, "teach"),
    "PUT configurations/service": Operation(
        configuration.put_configuration, 200, "admin", "InvalidServiceConfiguration", SPEC_BYTES
    ),
    "GET model/properties": Operation(configuration.model_properties, 200, "teach"),
    "DELETE model": Operation(configuration.reset_model, 204, "admin"),
}

INSTEAD = {
    "configurations": "a model's spec takes the place of a policy: see PUT /models/{name}",
    "model": "download or upload a model with GET or PUT /models/{name}/file",
    "logs": "GET /models/{name}/log exports the log, which the server's --retention-seconds and "
    "--retention-bytes bound",
    "evaluations": "GET /models/{name} compares the model with your baseline, and "
    "POST /models/{name}/evaluations tries other specs",
    "featureImportances": "the dashboard at / explains each decision by its features",
}
"""What to use for the routes that are not served, by their first segment."""

_patterns = [(re.compile(pattern).fullmatch, each) for pattern, each in OPERATIONS.items()]


class Personalizer:
    """Serves every request under a Personalizer prefix."""

    def __init__(self) -> None:
        self._admission = Admission()

    def routes(self) -> list[Route]:
        """What an application adds to its router."""
        methods = ["GET", "POST", "PUT", "PATCH", "DELETE"]
        return [
            Route(prefix + "/personalizer/{path:path}", self._serve, methods=methods)
            for prefix in ("", "/loops/{name}")
        ]

    async def _serve(self, request: Request) -> Response:
        path: str = request.path_params["path"].removesuffix("/")
        if version := VERSION.match(path):
            path = path[version.end() :]
        operation, event_id = _find(f"{request.method} {path}")
        if operation is None:
            instead = INSTEAD.get(path.partition("/")[0], "/docs lists the routes that it has")
            detail = f"Regretless does not serve {request.method} /{path}; {instead}"
            return error_response(UnservedError(detail))
        worker: Worker = request.state.worker
        settings = worker.context.settings
        most = settings.max_in_flight, settings.max_in_flight_bytes
        model = request.path_params.get("name", DEFAULT)
        request_id = request.headers.get("x-ms-client-request-id")
        body = b""
        try:
            key = request.headers.get(KEY_HEADER)
            request.app.state.keys.require(key, operation.right).require(model)
            with Ticket(self._admission, request.receive, *most) as counted:
                body = await read_json(request.scope, counted, operation.largest_body)
                answer = await operation.serve(Call(worker, model, body, event_id, request_id))
        except RegretlessError as error:
            return error_response(clarify(error, request.scope, body), operation.invalid)
        if answer is None:
            return Response(status_code=operation.status)
        body = msgspec.json.encode(answer)
        return Response(body, operation.status, media_type="application/json")


def _find(call: str) -> tuple[Operation | None, str]:
    """The operation for a method and a path, and the event id in that path."""
    for matches, operation in _patterns:
        if match := matches(call):
            return operation, "".join(match.groups())
    return None, ""
