"""Renaming, retiring and restoring a model's labels. Each is an entry in its log."""

from regretless.assembly.label_edits import check_label_change
from regretless.errors import LabelTakenError, UnknownLabelError
from regretless.inputs.label_change import Rename, Restore, Retire
from regretless_service.admin.models import Amendment, amend
from regretless_service.errors import ServiceError
from regretless_service.log.records import Change, ModelRecord
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker


class LabelNotFoundError(ServiceError):
    """The model has learned no label of that name."""

    status, code = 404, UnknownLabelError.code


class LabelConflictError(ServiceError):
    """A label's new name belongs to another."""

    status, code = 409, LabelTakenError.code


async def change_label(worker: Worker, name: str, change: Rename | Retire | Restore) -> None:
    """Log the change, if it can be made to the labels that the whole log has brought so far."""

    async def work(model: ServedModel) -> None:
        def plan(record: ModelRecord) -> Amendment:
            check_label_change(model.follower.replica.pipeline, change)
            return Amendment(b"label", Change(record.spec, label=change))

        await model.follower.sync()
        await amend(worker, model, plan)
        # An example may have taken the new name just before the entry, which then did nothing.
        check_label_change(model.follower.replica.pipeline, change)

    try:
        await worker.using(name, work)
    except UnknownLabelError as error:
        raise LabelNotFoundError(error.detail, error.pointer) from None
    except LabelTakenError as error:
        raise LabelConflictError(error.detail, error.pointer) from None
