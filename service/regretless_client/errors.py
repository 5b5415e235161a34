"""How a call can fail."""


class ClientError(Exception):
    """A call failed."""


class RefusedError(ClientError):
    """The server answered with an error that a retry would not cure."""

    def __init__(self, status: int, code: str, detail: str, pointer: str = "") -> None:
        super().__init__(status, code, detail, pointer)
        self.status = status
        self.code = code
        """Stable, such as `unknown_model`; empty if the answer was not from Regretless."""
        self.detail = detail
        self.pointer = pointer
        """The field at fault, as a JSON Pointer."""

    def __str__(self) -> str:
        return f"{self.status} {self.code}".strip() + f": {self.detail}"


class UnavailableError(ClientError):
    """Every attempt timed out, could not connect, or was told to retry."""

    def __init__(self, detail: str, may_have_arrived: bool) -> None:
        super().__init__(detail, may_have_arrived)
        self.detail = detail
        self.may_have_arrived = may_have_arrived
        """False if no attempt got as far as a connection."""

    def __str__(self) -> str:
        return self.detail
