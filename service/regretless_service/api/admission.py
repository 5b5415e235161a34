"""Sheds overload: a worker holds only so many calls, and only so many bytes of their bodies."""

from starlette.types import Message, Receive

from regretless_service.errors import OverloadedError


class Admission:
    """What one worker holds."""

    calls = 0
    size = 0


class Ticket:
    """One call's share. It is refused at the chunk that passes a limit, with the rest unread."""

    __slots__ = ("_admission", "_most_bytes", "_receive", "_size")

    def __init__(
        self, admission: Admission, receive: Receive, most_calls: int, most_bytes: int
    ) -> None:
        if admission.calls >= most_calls:
            raise OverloadedError("too many calls are in flight")
        self._admission, self._receive, self._most_bytes = admission, receive, most_bytes
        self._size = 0

    def __enter__(self) -> Receive:
        self._admission.calls += 1
        return self._counted

    def __exit__(self, *exception: object) -> None:
        self._admission.calls -= 1
        self._admission.size -= self._size

    async def _counted(self) -> Message:
        message, admission = await self._receive(), self._admission
        size = len(message.get("body", b""))
        self._size += size
        admission.size += size
        # A lone call is bounded by the limit on one body, and must not be refused for ever.
        if admission.size > self._most_bytes and admission.size > self._size:
            raise OverloadedError("too many bytes are in flight")
        return message
