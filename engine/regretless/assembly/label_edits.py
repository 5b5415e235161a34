"""Renaming, retiring and restoring the labels of a pipeline."""

from regretless.assembly.pipeline import Pipeline
from regretless.errors import ExampleError, LimitError
from regretless.inputs.label_change import LabelChange, Rename, Retire
from regretless.inputs.requests import id_of
from regretless.tasks.labels import Labels


def check_label_change(pipeline: Pipeline, change: LabelChange) -> None:
    """Raise an `ExampleError` unless the change can be made to the labels as they are now."""
    labels, longest = _labels_of(pipeline), pipeline.limits.id_length
    name, new_name = _names_in(change)
    for pointer, each in (("/label", name), ("/to", new_name or "")):
        if len(each) > longest:
            raise LimitError(f"a label may have at most {longest} characters", pointer)
    labels.check_change(name, new_name)


def change_label(pipeline: Pipeline, change: LabelChange) -> bool:
    """Make the change. What cannot be done gives False, not an error."""
    name, new_name = _names_in(change)
    try:
        labels = _labels_of(pipeline)
        labels.check_change(name, new_name)
    except ExampleError:
        return False
    if new_name is None:
        labels.set_retired(name, isinstance(change, Retire))
    else:
        labels.rename(name, new_name)
    return True


def _names_in(change: LabelChange) -> tuple[str, str | None]:
    return id_of(change.label), id_of(change.to) if isinstance(change, Rename) else None


def _labels_of(pipeline: Pipeline) -> Labels:
    if pipeline.labels is None:
        raise ExampleError(f"a {pipeline.task_name} model has no set of labels to change")
    return pipeline.labels
