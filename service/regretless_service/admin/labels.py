"""Describing, renaming, retiring and restoring a model's labels. Each is an entry in its log."""

from regretless.errors import LabelTakenError, UnknownLabelError
from regretless.host import check_descriptions, check_label_change
from regretless.inputs.label_change import AnyChange, Describe, Descriptions
from regretless_service.admin.amendments import Amendment, amend
from regretless_service.errors import ServiceError
from regretless_service.replication.replica import Replica
from regretless_service.runtime.embedding import embed, encoder_of
from regretless_service.serving.model import ServedModel
from regretless_service.serving.worker import Worker


class LabelNotFoundError(ServiceError):
    """The model has learned no label of that name."""

    status, code = 404, UnknownLabelError.code


class LabelConflictError(ServiceError):
    """A label's new name belongs to another."""

    status, code = 409, LabelTakenError.code


async def describe_labels(worker: Worker, name: str, descriptions: Descriptions) -> None:
    """Embed the descriptions, and log their vectors."""

    async def work(model: ServedModel) -> Describe:
        check_descriptions(model.follower.replica.pipeline, descriptions)
        encoder, labels = await encoder_of(model.spec.engine), descriptions.labels
        vectors = await embed(encoder, labels.values())
        return Describe({label: vectors[text] for label, text in labels.items()}, encoder.digest)

    await change_label(worker, name, await worker.using(name, work))


async def change_label(worker: Worker, name: str, change: AnyChange) -> None:
    """Log the change, if it can be made to the labels that the whole log has brought so far."""

    async def work(model: ServedModel) -> None:
        def check(replica: Replica) -> None:
            check_label_change(replica.pipeline, change)

        await model.sync()
        await model.inspect(check)
        await amend(worker, model, lambda record: Amendment(b"label", record, label=change))
        # An example may have taken the new name just before the entry, which then did nothing.
        await model.inspect(check)

    try:
        await worker.using(name, work)
    except UnknownLabelError as error:
        raise LabelNotFoundError(error.detail, error.pointer) from None
    except LabelTakenError as error:
        raise LabelConflictError(error.detail, error.pointer) from None
