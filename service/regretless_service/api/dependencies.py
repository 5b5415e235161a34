"""What FastAPI's routes ask for."""

from typing import Annotated

from fastapi import Depends, Request

from regretless_service.loop.models import Loop


async def _loop(request: Request) -> Loop:
    loop: Loop = request.state.loop
    return loop


TheLoop = Annotated[Loop, Depends(_loop)]
