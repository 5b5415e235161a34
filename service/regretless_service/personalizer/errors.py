"""Our errors in Personalizer's shape, with its status codes."""

import msgspec
from starlette.responses import Response

from regretless.errors import RegretlessError
from regretless_service.api.problems import LONGEST_TEXT, RETRY_AFTER_SECONDS
from regretless_service.errors import ServiceError

_CODES = {
    401: "Unauthorized",
    403: "InvalidApiAccess",
    404: "ResourceNotFound",
    409: "ModelRankingError",
    413: "PayloadSizeExceeded",
    503: "OperationNotAllowed",
}

_FIELDS = {
    "features": "contextFeatures",
    "exclude": "excludedActions",
    "event_id": "eventId",
    "slot": "slotId",
    "rewards": "rewardWaitTime",
}
"""Their names for our fields."""


class UnservedError(ServiceError):
    """A route that Personalizer had and we do not, or that neither has."""

    status, code = 404, "not_found"


def error_response(error: RegretlessError, invalid: str = "BadRequest") -> Response:
    """The answer for `error`. `invalid` is the route's code for a request that is at fault."""
    status = error.status if isinstance(error, ServiceError) else 400
    code = _CODES.get(status, invalid)
    field = error.pointer.removeprefix("/").partition("/")[0]
    target = _FIELDS.get(field, field)[:LONGEST_TEXT]
    message = error.detail[:LONGEST_TEXT]
    body: dict[str, object] = {"code": code, "message": message}
    if target:
        body |= {"message": f"{target}: {message}", "target": target}
    body["innerError"] = {"code": error.code}
    headers = {"x-ms-error-code": code}
    if status == 503:
        headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
    return Response(
        msgspec.json.encode({"error": body}),
        400 if status in (413, 422) else status,
        headers,
        "application/json",
    )
