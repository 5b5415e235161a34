"""Renaming, retiring and restoring a model's labels. Each is an entry in its log."""

from regretless.errors import LabelTakenError, UnknownLabelError
from regretless.inputs.label_change import Rename, Restore, Retire
from regretless_service.errors import ServiceError
from regretless_service.loop.admin import Amendment, amend
from regretless_service.loop.models import Loop
from regretless_service.loop.records import Change, ModelRecord
from regretless_service.loop.served import ServedModel


class LabelNotFoundError(ServiceError):
    """The model has learned no label of that name."""

    status, code = 404, UnknownLabelError.code


class LabelConflictError(ServiceError):
    """A label's new name belongs to another."""

    status, code = 409, LabelTakenError.code


async def change_label(loop: Loop, name: str, change: Rename | Retire | Restore) -> None:
    """Log the change, if it can be made to the labels that the whole log has brought so far."""

    async def work(model: ServedModel) -> None:
        def plan(record: ModelRecord) -> Amendment:
            model.follower.replica.pipeline.check_label_change(change)
            return Amendment(b"label", Change(record.spec, label=change))

        await model.follower.sync()
        await amend(loop, model, plan)
        # An example may have taken the new name just before the entry, which then did nothing.
        model.follower.replica.pipeline.check_label_change(change)

    try:
        await loop.using(name, work)
    except UnknownLabelError as error:
        raise LabelNotFoundError(error.detail, error.pointer) from None
    except LabelTakenError as error:
        raise LabelConflictError(error.detail, error.pointer) from None
