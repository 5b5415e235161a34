"""The errors that the service adds to the library's, each with a stable code and an HTTP status."""

from regretless.errors import RegretlessError


class ServiceError(RegretlessError):
    """A call was refused, or could not be served."""

    status = 422


class UnauthorizedError(ServiceError):
    """A call has no API key, or one that is not known."""

    status, code = 401, "unauthorized"


class ForbiddenError(ServiceError):
    """An API key lacks the scope that a call needs."""

    status, code = 403, "forbidden"


class UnknownModelError(ServiceError):
    """No model has that name."""

    status, code = 404, "unknown_model"


class UnknownEventError(ServiceError):
    """No decision has that id, or it is no longer remembered."""

    status, code = 404, "unknown_event"


class UnknownSnapshotError(ServiceError):
    """The model has no snapshot of that name."""

    status, code = 404, "unknown_snapshot"


class UnknownItemError(ServiceError):
    """The model's catalogue has no item with that id."""

    status, code = 404, "unknown_item"


class ModelExistsError(ServiceError):
    """A restore would discard a model."""

    status, code = 409, "model_exists"


class SnapshotExistsError(ServiceError):
    """A snapshot's name is taken."""

    status, code = 409, "snapshot_exists"


class UnknownEvaluationError(ServiceError):
    """The model has no evaluation of that id."""

    status, code = 404, "unknown_evaluation"


class EvaluationConflictError(ServiceError):
    """An evaluation is not done, or too many are running."""

    status, code = 409, "evaluation_conflict"


class EventConflictError(ServiceError):
    """An event id was used before, for a different request."""

    status, code = 409, "event_conflict"


class SpecConflictError(ServiceError):
    """A change would discard what the model has learned."""

    status, code = 409, "spec_conflict"


class WindowClosedError(ServiceError):
    """A reward came after its decision's window."""

    status, code = 410, "window_closed"


class LogTrimmedError(ServiceError):
    """A part of the log that was asked for is no longer retained."""

    status, code = 410, "log_trimmed"


class TooLargeError(ServiceError):
    """A request's body is past its limit."""

    status, code = 413, "body_too_large"


class UnavailableError(ServiceError):
    """The call may succeed later, and is safe to repeat under the same event id."""

    status, code = 503, "unavailable"


class StoreUnavailableError(UnavailableError):
    """The store did not answer, or could not write."""

    code = "store_unavailable"


class StoreFullError(StoreUnavailableError):
    """The store has no room for a write."""


class StoreSetupError(StoreUnavailableError):
    """The store is set up so that it cannot do what its URL asks. Waiting will not mend it."""


class OverloadedError(UnavailableError):
    """Too many requests are in flight."""

    code = "overloaded"


class PendingLimitError(UnavailableError):
    """Too many decisions are waiting for their rewards."""

    code = "pending_limit"


class ModelBehindError(UnavailableError):
    """The model did not reach `min_model_version` in time."""

    code = "model_behind"


class DamagedError(UnavailableError):
    """What the store holds does not match its checksum, or has a part missing."""

    code = "damaged_state"


class NewerStateError(UnavailableError):
    """What the store holds was written by a later release. It is left untouched."""

    code = "newer_format"

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} was written by a later release; upgrade this server")
