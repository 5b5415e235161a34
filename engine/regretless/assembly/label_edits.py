"""Describing, renaming, retiring and restoring the labels of a pipeline."""

from regretless.assembly.pipeline import Pipeline
from regretless.embedding.bodies import MOST_CHARACTERS
from regretless.errors import ExampleError, LimitError, pointer_to
from regretless.inputs.label_change import Describe, Descriptions, LabelChange, Rename, Retire
from regretless.inputs.requests import id_of
from regretless.tasks.labels import Labels


def check_descriptions(pipeline: Pipeline, descriptions: Descriptions) -> None:
    """Raise an `ExampleError` unless they can be embedded for this model."""
    if pipeline.task_name not in ("multiclass", "multilabel"):
        hint = ": put an action's description among its features" * (pipeline.task_name == "bandit")
        raise ExampleError(f"a {pipeline.task_name} model has no labels to describe{hint}")
    if not pipeline.embeds:
        raise ExampleError(
            "the model reads no text by meaning, so descriptions would say nothing to it: "
            "name the field with the text in its spec's `features.embed`"
        )
    longest = pipeline.limits.id_length
    for label, text in descriptions.labels.items():
        if len(label) > longest:
            raise LimitError(f"a label may have at most {longest} characters", "/labels")
        if text.isspace():
            raise ExampleError("a description needs some words", pointer_to("labels", label))
    if sum(map(len, descriptions.labels.values())) > MOST_CHARACTERS:
        detail = f"one call's descriptions may have at most {MOST_CHARACTERS} characters: split it"
        raise LimitError(detail, "/labels")


def check_label_change(pipeline: Pipeline, change: LabelChange | Describe) -> None:
    """Raise an `ExampleError` unless the change can be made to the labels as they are now."""
    if isinstance(change, Describe):
        return _check_room(pipeline, change)
    labels, longest = _labels_of(pipeline), pipeline.limits.id_length
    name, new_name = _names_in(change)
    for pointer, each in (("/label", name), ("/to", new_name or "")):
        if len(each) > longest:
            raise LimitError(f"a label may have at most {longest} characters", pointer)
    labels.check_change(name, new_name)


def change_label(pipeline: Pipeline, change: LabelChange | Describe) -> bool:
    """Make the change. What cannot be done gives False, not an error."""
    if isinstance(change, Describe):
        if fits := change.digest == pipeline.spec["features"].get("embedding_digest"):
            pipeline.describe(change.vectors)
        return fits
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


def _check_room(pipeline: Pipeline, change: Describe) -> None:
    labels = _labels_of(pipeline)
    most, known = pipeline.most_described(max(map(len, change.vectors.values()))), labels.namer()
    if labels.count + sum(known(name) is None for name in change.vectors) > most:
        raise LimitError(f"a model can tell at most {most} labels by their meaning", "/labels")


def _names_in(change: LabelChange) -> tuple[str, str | None]:
    return id_of(change.label), id_of(change.to) if isinstance(change, Rename) else None


def _labels_of(pipeline: Pipeline) -> Labels:
    if pipeline.labels is None:
        raise ExampleError(f"a {pipeline.task_name} model has no set of labels to change")
    return pipeline.labels
