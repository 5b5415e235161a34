"""Changes to a model's set of labels, as the library takes them and as a log keeps them."""

from typing import Annotated

from msgspec import Meta, Struct

from regretless.inputs.requests import Id


class LabelChange(Struct, forbid_unknown_fields=True, tag_field="change"):
    """A change to one label, which any of its names may stand for."""

    label: Id


class Rename(LabelChange, tag="rename"):
    """Answer with the name `to`. Earlier names go on meaning this label."""

    to: Id


class Retire(LabelChange, tag="retire"):
    """Never answer with the label, and pass over it in examples."""


class Restore(LabelChange, tag="restore"):
    """Undo `Retire`."""


MOST_DESCRIBED = 1000
"""In one call."""
_Text = Annotated[str, Meta(min_length=1)]


class Descriptions(Struct, forbid_unknown_fields=True):
    """What some labels mean, in words. A label that is new is added."""

    labels: Annotated[dict[_Text, _Text], Meta(min_length=1, max_length=MOST_DESCRIBED)]


class Describe(Struct, forbid_unknown_fields=True, tag_field="change", tag="describe"):
    """`Descriptions`, embedded."""

    vectors: dict[str, bytes]
    digest: str
    """Of the embedding model."""


AnyChange = Rename | Retire | Restore | Describe
