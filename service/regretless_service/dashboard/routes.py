"""Serves the page's files. They hold no data, so they need no key; the page asks for one."""

import functools
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

router = APIRouter(include_in_schema=False)

TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
"""Nothing is loaded from elsewhere, and the browser refuses to turn any string into markup."""

HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@functools.cache
def _contents() -> dict[str, tuple[bytes, str]]:
    return {
        file.name: (file.read_bytes(), media_type)
        for file in files("regretless_service.dashboard").joinpath("static").iterdir()
        if (media_type := TYPES.get(file.name.rpartition(".")[2]))
    }


@router.get("/")
async def page() -> Response:
    """The dashboard."""
    return await part("index.html")


@router.get("/dashboard/{name}")
async def part(name: str) -> Response:
    """One of its files."""
    if name not in _contents():
        raise HTTPException(404)
    content, media_type = _contents()[name]
    return Response(content, headers=HEADERS, media_type=media_type)
