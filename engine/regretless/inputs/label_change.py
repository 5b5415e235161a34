"""Changes to a model's set of labels, as the library takes them and as a log keeps them."""

from msgspec import Struct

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
