"""Errors as `application/problem+json` (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import Struct
from starlette.exceptions import HTTPException

from regretless.errors import ExampleError, RegretlessError, pointer_to
from regretless_service.errors import ServiceError, UnavailableError
from regretless_service.store.interface import GoneError

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_SECONDS = 1
LONGEST_TEXT = 2000


class Culprit(Struct):
    """A field of the request, as a JSON Pointer, and what is wrong with it."""

    pointer: str
    detail: str


class Problem(Struct):
    """Why a call failed. `code` is stable; the wording is not."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: list[Culprit]


def problem(
    status: int, code: str, detail: str, pointer: str = "", headers: Mapping[str, str] | None = None
) -> Response:
    """The answer for an error."""
    detail, pointer = _printable(detail), _printable(pointer)
    body = Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=f"{pointer}: {detail}" if pointer else detail,
        errors=[Culprit(pointer, detail)],
    )
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers = {"Retry-After": str(RETRY_AFTER_SECONDS), **(headers or {})}
    if status == HTTPStatus.UNAUTHORIZED:
        headers = {"WWW-Authenticate": "Bearer", **(headers or {})}
    return Response(msgspec.json.encode(body), status, headers, MEDIA_TYPE)


def problem_for(error: RegretlessError, *, batch: bool = False) -> Response:
    """The answer for one of our errors. In a batch, it names the item."""
    status = error.status if isinstance(error, ServiceError) else 422
    item = pointer_to("items", error.item) if batch and error.item is not None else ""
    return problem(status, error.code, error.detail, item + error.pointer)


def _printable(text: str) -> str:
    """A message may quote the request, which may be long, or not be Unicode."""
    return text[:LONGEST_TEXT].encode(errors="replace").decode()


def install(app: FastAPI) -> None:
    """Make every error of `app` a problem. `Meter` answers for those that nobody expected."""

    @app.exception_handler(RegretlessError)
    async def ours(request: Request, error: RegretlessError) -> Response:
        return problem_for(error)

    @app.exception_handler(GoneError)
    async def gone(request: Request, error: GoneError) -> Response:
        return problem_for(UnavailableError("the model was deleted during this call; call again"))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        code = HTTPStatus(error.status_code).name.lower()
        return problem(error.status_code, code, error.detail, headers=error.headers)

    @app.exception_handler(RequestValidationError)
    async def validation(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return problem_for(ExampleError(first["msg"], pointer_to(*first["loc"][1:])))
