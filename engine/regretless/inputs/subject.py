"""Whose request it is, and what it asks of a catalogue. No pipeline ever reads these fields."""

from typing import Annotated, Any

from msgspec import Meta

from regretless.inputs.requests import Id, LearnRequest, PredictRequest

Subject = Annotated[str, Meta(min_length=1, max_length=1024)] | int


class PredictAbout(PredictRequest, kw_only=True):
    """A question that may name its subject."""

    subject: Subject | None = None
    filter: dict[str, Any] | None = None
    baseline: list[Id] | None = None


class LearnAbout(LearnRequest, kw_only=True):
    """An example that may name its subject."""

    subject: Subject | None = None
    filter: dict[str, Any] | None = None
    baseline: list[Id] | None = None
