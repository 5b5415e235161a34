"""Whose data a request is. A service keeps it for erasure; no model ever reads it."""

from typing import Annotated

from msgspec import Meta

from regretless.inputs.requests import LearnRequest, PredictRequest

Subject = Annotated[str, Meta(min_length=1, max_length=1024)] | int


class PredictAbout(PredictRequest, kw_only=True):
    """A question that may name its subject."""

    subject: Subject | None = None


class LearnAbout(LearnRequest, kw_only=True):
    """An example that may name its subject."""

    subject: Subject | None = None
